#pragma once

#include <string>
#include <vector>

#include "ops/attribute.h"

namespace parity {

// The inputs, outputs and attributes of an op for which libonnx has no schema. Nodes are validated
// against it, and get their defaults from it, just as they would from a schema.
struct OpSignature {
  enum class Presence : uint8_t {
    Required,
    Optional,
    Variadic,  // One or more. Only the last input or output can be so.
  };

  struct Port {
    std::string name;
    Presence presence = Presence::Required;
  };

  // A number, a string, a list of either, or a tensor.
  struct AttributeRule {
    AttributeRule(std::string name, Attribute::Content default_value)
        : name(std::move(name)), content(std::move(default_value)) {}
    template <class T>
    static AttributeRule required(std::string name) {
      return without_default(std::move(name), T{}, Presence::Required);
    }
    template <class T>
    static AttributeRule optional(std::string name) {
      return without_default(std::move(name), T{}, Presence::Optional);
    }

    std::string name;
    Attribute::Content content;  // Without a default, only its type counts.
    Presence presence = Presence::Optional;
    bool has_default = true;

   private:
    static AttributeRule without_default(std::string name, Attribute::Content sample,
                                         Presence presence) {
      AttributeRule rule(std::move(name), std::move(sample));
      rule.presence = presence;
      rule.has_default = false;
      return rule;
    }
  };

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<AttributeRule> attributes;
  // The opsets of the op's domain that this holds for. In any other, the op is unknown.
  int first_opset = 1;
  int last_opset = 1;
};

}  // namespace parity
