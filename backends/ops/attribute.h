#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "core/host_tensor.h"

namespace parity {

struct Graph;

struct Attribute {
  // A sparse tensor arrives dense. A type arrives as std::monostate: no op needs its content.
  using Content =
      std::variant<std::monostate, int64_t, double, std::string, Ints, std::vector<double>,
                   std::vector<std::string>, HostTensor, std::shared_ptr<const Graph>>;

  std::string name;
  Content content;
  bool is_default = false;  // It comes from the op's schema, and the model does not spell it out.
};

}  // namespace parity
