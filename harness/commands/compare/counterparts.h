#pragma once

#include <map>

#include "commands/compare/layer.h"

namespace parity::conversion {

// Finds the tensors of A that a tensor of B may stand for. Lists come with the likeliest first.
class Counterparts {
 public:
  using Sighting = ObservedModel::Sighting;

  explicit Counterparts(const Subject& subject);

  // Forgets all but the inputs.
  void start_over();
  void pair(const std::string& in_b, const std::string& in_a);
  // Null for a tensor of B that has none.
  const std::string* of(const std::string& in_b) const;
  bool is_claimed(const std::string& in_a) const { return claimed_.contains(in_a); }

  // Each of these is empty, or names a tensor that can be compared with `real`.
  std::string by_name(const Sighting& seen, const HostValue& real) const;
  Names twins(const Sighting& seen, const HostValue& real) const;
  // The same, where the op may be the plain one for which the node's stands.
  Names kin(const Sighting& seen, const HostValue& real) const;
  // The unclaimed results of any op that reads just these tensors.
  Names in_same_place(const HostValue& real, const Names& inputs) const;
  // For a Cast or the like, its input's counterpart.
  std::string passed_on(const Sighting& seen, const HostValue& real) const;
  // The nearest in value: among all, or among those that closely follow `origin` in A.
  std::string by_value(const HostValue& real, const std::string& origin = "");
  // For a tensor whose value says nothing: the next of its shape that the same ops read.
  std::string by_readers(const Sighting& seen, const HostValue& real, const Names& inputs) const;

 private:
  using OpTest = bool (*)(const std::string&, const std::string&);

  Names made_from_same_inputs(const Sighting& seen, const HostValue& real, OpTest is_alike) const;
  bool fits(const std::string& in_a, const HostValue& real) const;
  Names followers(const Names& origins, size_t most) const;
  const std::vector<double>& probe_of(const std::string& in_a);

  const Subject& subject_;
  // A's tensors that hold equal numbers, as a Reshape's input and output do, share a digest.
  std::unordered_map<std::string, size_t> digests_;
  std::unordered_map<size_t, Names> by_digest_;
  std::map<int64_t, Names> by_size_;
  std::unordered_map<std::string, std::vector<double>> probes_;
  std::unordered_map<std::string, std::string> pairs_;
  std::unordered_set<std::string> claimed_;
};

}  // namespace parity::conversion
