#include "commands/compare/counterparts.h"

#include "judge/bounds/flips.h"
#include "judge/conversion.h"

namespace parity::conversion {
namespace {

// Tensors are first told apart by this many of their elements.
constexpr int64_t kProbedElements = 96;
constexpr size_t kMostFullyCompared = 4;
// A fused op seldom stands for more tensors than this.
constexpr size_t kMostFollowers = 96;

size_t digest_of(const HostValue& value) {
  size_t digest = 0;
  value.for_each_tensor([&](const HostTensor& x) {
    if (x.type() != DType::String) digest ^= bounds::hash_of_bytes(x);
  });
  return digest;
}

std::vector<double> probe(const HostTensor& x) {
  // A step of the golden ratio falls in with no axis.
  constexpr double kStep = 0.6180339887;
  std::vector<double> values;
  for (int64_t i = 0; i < std::min(x.size(), kProbedElements); ++i) {
    const double place =
        std::fmod(static_cast<double>(i) * kStep, 1) * static_cast<double>(x.size());
    values.push_back(
        x.at(x.size() <= kProbedElements ? i : static_cast<int64_t>(place)).as<double>());
  }
  return values;
}

double probe_distance(const std::vector<double>& a, const std::vector<double>& b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    if (are_same_number(a[i], b[i])) continue;
    const double share = std::abs(a[i] - b[i]) / (std::abs(a[i]) + std::abs(b[i]));
    sum += std::isnan(share) ? 1 : share;
  }
  return sum;
}

// The ops that read it, looking past Casts and quantisers.
void add_reading_ops(const ObservedModel& model, const std::string& tensor,
                     std::set<std::string>& ops) {
  for (const Node* reader : model.readers(tensor)) {
    if (is_converter(*reader)) {
      add_reading_ops(model, reader->outputs[0], ops);
    } else if (!reader->traits().reads_shape_alone) {
      ops.insert(reader->ref.op);
    }
  }
}

// QLinearConv and FusedConv are both of Conv's kin.
bool are_kin(const std::string& a, const std::string& b) {
  return a.find(b) != std::string::npos || b.find(a) != std::string::npos;
}

}  // namespace

Counterparts::Counterparts(const Subject& subject) : subject_(subject) {
  const auto add = [&](const std::string& name) {
    const auto found = subject.values_of_a.find(name);
    if (found == subject.values_of_a.end() || !subject.a.is_variable(name)) return;
    const HostValue& value = found->second.value;
    by_digest_[digests_[name] = digest_of(value)].push_back(name);
    if (value.is_tensor() && value.tensor().type() != DType::String)
      by_size_[value.tensor().size()].push_back(name);
  };
  for (const Feed& feed : subject.feeds_of_a) add(feed.name);
  for (const Node& node : subject.a.graph().nodes) std::ranges::for_each(node.outputs, add);
}

void Counterparts::start_over() {
  pairs_.clear();
  claimed_.clear();
  for (const Feed& feed : subject_.feeds_of_b) pair(feed.name, subject_.ports.at(feed.name));
}

void Counterparts::pair(const std::string& in_b, const std::string& in_a) {
  pairs_[in_b] = in_a;
  claimed_.insert(in_a);
}

const std::string* Counterparts::of(const std::string& in_b) const {
  const auto found = pairs_.find(in_b);
  return found != pairs_.end() ? &found->second : nullptr;
}

bool Counterparts::fits(const std::string& in_a, const HostValue& real) const {
  if (!digests_.contains(in_a)) return false;
  const Sample& theirs = subject_.values_of_a.at(in_a);
  if (!theirs.encoding) return are_comparable(real, theirs.value);
  return real.is_tensor() && is_float(real.tensor().type());
}

std::string Counterparts::by_name(const Sighting& seen, const HostValue& real) const {
  // A quantiser adds an ending, such as _quantized.
  for (std::string name = seen.name; !name.empty();) {
    if (fits(name, real)) return name;
    const size_t ending = name.rfind('_');
    name.resize(seen.sample.encoding && !is_converter(seen.node) && ending != std::string::npos
                    ? ending
                    : 0);
  }
  return "";
}

Names Counterparts::twins(const Sighting& seen, const HostValue& real) const {
  return made_from_same_inputs(seen, real,
                               [](const std::string& a, const std::string& b) { return a == b; });
}

Names Counterparts::kin(const Sighting& seen, const HostValue& real) const {
  return made_from_same_inputs(seen, real, are_kin);
}

Names Counterparts::made_from_same_inputs(const Sighting& seen, const HostValue& real,
                                          OpTest is_alike) const {
  std::vector<size_t> inputs;
  for (const std::string& name : subject_.b.variables_of(seen.node)) {
    const auto digest = of(name) != nullptr ? digests_.find(*of(name)) : digests_.end();
    if (digest == digests_.end()) return {};
    inputs.push_back(digest->second);
  }
  if (inputs.empty()) return {};
  const size_t output = std::ranges::find(seen.node.outputs, seen.name) - seen.node.outputs.begin();
  std::set<const Node*> nodes;
  for (const std::string& name : by_digest_.at(inputs.front()))
    nodes.insert(subject_.a.readers(name).begin(), subject_.a.readers(name).end());
  Names found;
  for (const Node* node : nodes) {
    if (!is_alike(node->ref.op, seen.node.ref.op) || output >= node->outputs.size()) continue;
    const auto is_read = [&](size_t digest) {
      return std::ranges::any_of(subject_.a.variables_of(*node), [&](const std::string& name) {
        return digests_.contains(name) && digests_.at(name) == digest;
      });
    };
    if (fits(node->outputs[output], real) && std::ranges::all_of(inputs, is_read))
      found.push_back(node->outputs[output]);
  }
  std::ranges::stable_partition(found, [&](const std::string& name) { return !is_claimed(name); });
  return found;
}

Names Counterparts::in_same_place(const HostValue& real, const Names& inputs) const {
  std::set<std::string> origins;
  for (const std::string& name : inputs) {
    if (of(name) != nullptr) origins.insert(*of(name));
  }
  Names found;
  if (origins.empty()) return found;
  for (const Node* node : subject_.a.readers(*origins.begin())) {
    const Names& read = subject_.a.variables_of(*node);
    const std::string& name = node->outputs[0];
    if (std::set(read.begin(), read.end()) == origins && !is_claimed(name) && fits(name, real))
      found.push_back(name);
  }
  return found;
}

std::string Counterparts::passed_on(const Sighting& seen, const HostValue& real) const {
  if (!is_converter(seen.node) || seen.name != seen.node.outputs[0]) return "";
  const std::string* earlier = of(seen.node.inputs[0]);
  return earlier != nullptr && fits(*earlier, real) ? *earlier : "";
}

Names Counterparts::followers(const Names& origins, size_t most) const {
  Names found = origins;
  std::unordered_set<std::string> seen(origins.begin(), origins.end());
  for (size_t next = 0; next < found.size() && found.size() < most; ++next) {
    for (const Node* reader : subject_.a.readers(found[next])) {
      if (reader->traits().reads_shape_alone) continue;
      for (const std::string& name : reader->outputs) {
        if (digests_.contains(name) && seen.insert(name).second) found.push_back(name);
      }
    }
  }
  found.erase(found.begin(), found.begin() + std::ssize(origins));
  return found;
}

const std::vector<double>& Counterparts::probe_of(const std::string& in_a) {
  const auto [entry, is_new] = probes_.try_emplace(in_a);
  if (is_new) entry->second = probe(subject_.values_of_a.at(in_a).real().tensor());
  return entry->second;
}

std::string Counterparts::by_value(const HostValue& real, const std::string& origin) {
  if (!real.is_tensor() || real.tensor().type() == DType::String) return "";
  const HostTensor& x = real.tensor();
  const std::vector<double> own = probe(x);
  const Names nearby = origin.empty() ? Names() : followers({origin}, kMostFollowers);
  const Names& names = origin.empty() ? by_size_[x.size()] : nearby;
  std::vector<std::tuple<double, bool, bool, size_t>> order;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!fits(names[i], real)) continue;
    const HostTensor& theirs = subject_.values_of_a.at(names[i]).value.tensor();
    // A zero point that happens to equal some dimension is no counterpart of it.
    const bool is_chance = !is_float(x.type()) && x.type() != theirs.type() &&
                           std::min(bit_width(x.type()), bit_width(theirs.type())) < 32;
    if (theirs.size() != x.size() || is_chance) continue;
    order.emplace_back(probe_distance(own, probe_of(names[i])), theirs.shape() != x.shape(),
                       is_claimed(names[i]), i);
  }
  const auto compared = std::span(order).first(std::min(order.size(), kMostFullyCompared));
  std::ranges::partial_sort(order, order.begin() + std::ssize(compared));
  std::string best;
  double best_sqnr = 0;
  for (const auto& entry : compared) {
    const std::string& name = names[std::get<3>(entry)];
    const double sqnr =
        closeness(real, subject_.values_of_a.at(name).real().tensor().with_shape(x.shape())).sqnr;
    if (sqnr > best_sqnr) std::tie(best, best_sqnr) = std::tie(name, sqnr);
  }
  return best;
}

std::string Counterparts::by_readers(const Sighting& seen, const HostValue& real,
                                     const Names& inputs) const {
  if (!real.is_tensor() || !is_float(real.tensor().type())) return "";
  Names origins;
  for (const std::string& name : inputs) {
    if (of(name) != nullptr) origins.push_back(*of(name));
  }
  std::set<std::string> own_ops;
  add_reading_ops(subject_.b, seen.name, own_ops);
  for (const std::string& name : followers(origins, kMostFollowers)) {
    if (is_claimed(name) || !fits(name, real) ||
        subject_.values_of_a.at(name).value.tensor().shape() != real.tensor().shape()) {
      continue;
    }
    std::set<std::string> ops;
    add_reading_ops(subject_.a, name, ops);
    if (std::ranges::find_first_of(ops, own_ops, are_kin) != ops.end()) return name;
  }
  return "";
}

}  // namespace parity::conversion
