#include "diagnosis/departure.h"

#include <ranges>

#include "judge/conversion.h"
#include "judge/numbers.h"

namespace parity {
namespace {

// Each costs a run of the model.
constexpr int kMostTrials = 64;
// Of one record: the counterparts that are tried for their likeness, and for coming first.
constexpr size_t kMostAlike = 2;
constexpr size_t kMostEarly = 6;
// Past so many misses in a row, stretches grow too long to be judged.
constexpr size_t kMostMissesInStretch = 3;
constexpr int64_t kProbedElements = 32;

struct Pairing {
  std::string tensor;
  Closeness closeness;

  double error() const { return closeness.relative_error(); }
};

// From a few elements, which spares comparing most pairs in full.
bool may_be_near(const HostTensor& a, const HostTensor& b) {
  constexpr int64_t kStride = 7919;
  double errors = 0;
  double sizes = 0;
  for (int64_t i = 0; i < kProbedElements; ++i) {
    const auto p = a.at(i * kStride % a.size()).as<double>();
    const auto q = b.at(i * kStride % a.size()).as<double>();
    errors += are_same_number(p, q) ? 0 : std::abs(p - q);
    sizes += std::isfinite(p) ? std::abs(p) : 0;
  }
  return errors <= kUnrelatedError * sizes;
}

class DepartureFinder {
 public:
  DepartureFinder(Walker& walker, const Feeds& feeds, const Feeds& recorded, const Terms& terms,
                  const CpuAccess& access)
      : walker_(walker), feeds_(feeds), recorded_(recorded), terms_(terms), access_(access) {
    for (const auto& [name, value] : feeds) values_[name] = value;
    for (size_t record = 0; record < recorded.size(); ++record) {
      const HostValue& value = recorded[record].value;
      if (!value.is_tensor() || !is_float(value.tensor().type()) || value.tensor().size() == 0)
        continue;
      const auto is_it = [&](const Feed& feed) { return are_identical({feed.value}, {value}); };
      if (std::ranges::none_of(feeds, is_it)) unmatched_.insert(record);
    }
  }

  std::optional<Departure> run(bool are_outputs_right) {
    walk(std::bind_front(&DepartureFinder::pair_up, this));
    find_spoiled();
    for (const size_t record : unmatched_) {
      const auto miss = misses_.find(record);
      const double most = are_outputs_right ? kMostErrorOfHiddenMiss : kMostErrorOfNearMiss;
      if (miss != misses_.end() && miss->second.error() <= most)
        return describe(record, miss->second);
      for (const Pairing& pairing :
           are_outputs_right ? std::vector<Pairing>() : candidates(record)) {
        if (++trials_ <= kMostTrials && mends(record, pairing.tensor))
          return describe(record, pairing);
      }
    }
    if (are_outputs_right) return std::nullopt;
    // Nothing follows the last tensors that could be mended.
    for (const size_t record :
         std::ranges::subrange(unmatched_.lower_bound(last_matched_), unmatched_.end())) {
      const std::vector<Pairing> likeliest = candidates(record);
      if (!likeliest.empty()) return describe(record, likeliest.front());
    }
    return std::nullopt;
  }

 private:
  // It may name the record that takes the tensor's place.
  using Visit = std::function<std::optional<size_t>(const std::string&, const HostValue&)>;

  HostTensor as_made(size_t record, const HostTensor& like) const {
    return recorded_[record].value.tensor().with_shape(like.shape()).with_type(like.type());
  }

  void walk(const Visit& visit) {
    access_.on_run();
    walker_.walk(feeds_, [&](const Site& site, const Values&, Values& outputs) {
      for (size_t i = 0; site.outer == nullptr && i < outputs.size(); ++i) {
        if (!is_used(site.node, i)) continue;
        const HostValue own = snapshot(outputs[i]);
        if (const auto record = visit(site.node.outputs[i], own))
          outputs[i] = Tensor(outputs[i].tensor().workspace(), as_made(*record, own.tensor()));
      }
    });
  }

  // The unmatched records that are near it, the nearest first.
  std::vector<std::pair<Closeness, size_t>> records_near(const HostValue& own) const {
    std::vector<std::pair<Closeness, size_t>> near;
    if (!own.is_tensor() || !is_float(own.tensor().type())) return near;
    for (const size_t record : unmatched_) {
      const HostTensor& theirs = recorded_[record].value.tensor();
      if (theirs.size() != own.tensor().size() || !may_be_near(theirs, own.tensor())) continue;
      const Closeness found = closeness_to(record, own);
      if (found.relative_error() <= kMostErrorOfNearMiss) near.emplace_back(found, record);
    }
    std::ranges::stable_sort(near, std::greater(), [](const auto& it) { return it.first.sqnr; });
    return near;
  }

  Closeness closeness_to(size_t record, const HostValue& own) const {
    return closeness(own, as_made(record, own.tensor()));
  }

  Nodes stretch_to(const std::string& tensor) const {
    return walker_.nodes_behind(*walker_.maker(tensor),
                                [&](const std::string& name) { return pairs_.contains(name); });
  }

  bool computes(const Node* node) const {
    return node->traits().data == DataFlow::Computed && !node->traits().reads_shape_alone &&
           !walker_.variables_of(*node).empty();
  }

  Judgement judge(const std::string& tensor, const HostValue& own, size_t record) const {
    const Nodes nodes = stretch_to(tensor);
    HostValues inputs;
    for (const std::string& name : walker_.inputs_of(nodes)) inputs.push_back(values_.at(name));
    return Judge(walker_.cut(nodes, inputs, {{tensor, own}}, true), &access_)
        .decide({own}, {as_made(record, own.tensor())}, terms_);
  }

  std::optional<size_t> pair_up(const std::string& tensor, const HostValue& own) {
    values_[tensor] = own;
    order_.push_back(tensor);
    std::set<size_t>& missed = missed_before_[tensor];
    for (const std::string& name : walker_.variables_of(*walker_.maker(tensor)))
      missed.insert(missed_before_[name].begin(), missed_before_[name].end());
    const auto near = records_near(own);
    if (near.empty()) return std::nullopt;
    const auto& [nearness, record] = near.front();
    const bool is_plain = nearness.relative_error() <= two_last_places(own.tensor().type());
    if (!is_plain && (missed.size() >= kMostMissesInStretch ||
                      std::ranges::none_of(stretch_to(tensor),
                                           [&](const Node* node) { return computes(node); })))
      return std::nullopt;
    const Judgement judgement = is_plain ? Judgement() : judge(tensor, own, record);
    // Bounds that allow anything cannot say that what leads here is right.
    if (judgement.values_match() && judgement.reservation) return std::nullopt;
    if (!judgement.values_match()) {
      for (const auto& [found, other] : near) {
        const auto earlier = misses_.find(other);
        if (earlier == misses_.end() || found.sqnr > earlier->second.closeness.sqnr)
          misses_[other] = {tensor, found};
      }
      missed.insert(record);
      return std::nullopt;
    }
    for (const auto& [found, other] : near) {
      if (found.sqnr < nearness.sqnr) break;
      unmatched_.erase(other);
      last_matched_ = std::max(last_matched_, other);
    }
    missed.clear();
    values_[tensor] = as_made(record, own.tensor());
    return pairs_[tensor] = record;
  }

  // What leads to a tensor that agrees is right.
  void find_spoiled() {
    std::set<std::string> right;
    for (const std::string& tensor : order_ | std::views::reverse) {
      const Node& node = *walker_.maker(tensor);
      if ((!pairs_.contains(tensor) && !right.contains(tensor)) || node.traits().reads_shape_alone)
        continue;
      right.insert(tensor);
      right.insert(walker_.variables_of(node).begin(), walker_.variables_of(node).end());
    }
    for (const std::string& tensor : order_) {
      const HostValue& value = values_.at(tensor);
      if (!right.contains(tensor) && walker_.is_variable(tensor) && value.is_tensor() &&
          is_float(value.tensor().type()))
        spoiled_.push_back(tensor);
    }
  }

  std::vector<Pairing> candidates(size_t record) const {
    std::vector<Pairing> early;
    for (const std::string& tensor : spoiled_) {
      const HostValue& own = values_.at(tensor);
      if (early.size() < kMostTrials &&
          own.tensor().size() == recorded_[record].value.tensor().size())
        early.push_back({tensor, closeness_to(record, own)});
    }
    std::vector<Pairing> chosen = early;
    std::ranges::stable_sort(chosen, std::greater(),
                             [](const Pairing& it) { return it.closeness.cosine; });
    std::erase_if(chosen, [](const Pairing& it) { return it.closeness.cosine < kUnrelatedError; });
    chosen.resize(std::min(chosen.size(), kMostAlike));
    for (const Pairing& pairing : early | std::views::take(kMostEarly)) {
      if (std::ranges::count(chosen, pairing.tensor, &Pairing::tensor) == 0)
        chosen.push_back(pairing);
    }
    return chosen;
  }

  // Whether the record, in that tensor's place, brings a later one into line.
  bool mends(size_t record, const std::string& suspect) {
    bool is_placed = false;
    bool is_mended = false;
    try {
      walk([&](const std::string& tensor, const HostValue& own) -> std::optional<size_t> {
        if (pairs_.contains(tensor)) return pairs_.at(tensor);
        is_placed |= tensor == suspect;
        if (tensor == suspect) return record;
        for (const auto& [found, other] :
             is_placed ? records_near(own) : decltype(records_near(own))()) {
          const double error = found.relative_error();
          const HostValue& before = values_.at(tensor);
          if (other > record &&
              !are_identical({recorded_[other].value}, {recorded_[record].value}) &&
              error <= kPlacesOfMendedTensor * two_last_places(own.tensor().type()) &&
              before.tensor().size() == own.tensor().size() &&
              kLeastMending * error < closeness_to(other, before).relative_error())
            is_mended = true;
        }
        require(!is_mended, "the rest of the walk is not needed");
        return std::nullopt;
      });
    } catch (const Error&) {
      return is_mended;
    }
    return false;
  }

  Departure describe(size_t record, const Pairing& pairing) const {
    Departure found{.tensor = recorded_[record].name,
                    .counterpart = pairing.tensor,
                    .closeness = pairing.closeness};
    const Nodes stretch = stretch_to(pairing.tensor);
    for (const Node* node : stretch) {
      const bool makes_floats = values_.contains(node->outputs[0]) &&
                                values_.at(node->outputs[0]).is_tensor() &&
                                is_float(values_.at(node->outputs[0]).tensor().type());
      if (makes_floats && !walker_.variables_of(*node).empty()) found.nodes.push_back(node->ref);
    }
    for (size_t before = record; before > 0 && unmatched_.contains(before - 1); --before)
      found.skipped.insert(found.skipped.begin(), recorded_[before - 1].name);
    return found;
  }

  Walker& walker_;
  const Feeds& feeds_;
  const Feeds& recorded_;
  const Terms& terms_;
  const CpuAccess& access_;
  std::unordered_map<std::string, HostValue> values_;
  Names order_;
  std::set<size_t> unmatched_;
  size_t last_matched_ = 0;
  std::unordered_map<std::string, size_t> pairs_;
  std::map<size_t, Pairing> misses_;
  std::unordered_map<std::string, std::set<size_t>> missed_before_;  // Since the last pair.
  Names spoiled_;
  int trials_ = 0;
};

}  // namespace

std::optional<Departure> find_departure(Walker& walker, const Feeds& feeds, const Feeds& recorded,
                                        bool are_outputs_right, const Terms& terms,
                                        const CpuAccess& access) {
  return DepartureFinder(walker, feeds, recorded, terms, access).run(are_outputs_right);
}

}  // namespace parity
