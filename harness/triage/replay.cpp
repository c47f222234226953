#include "triage/replay.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "graph/proto_names.h"

namespace parity {
namespace {

// A node in a loop is replayed this many times, and after that at each power of two.
constexpr uint64_t kEarlyVisits = 16;

// Ends the observed run. It is not an Error, which the interpreter would pin on a node.
struct Found : std::exception {};

bool overflows(const HostValue& value, const StorageTypes& storage) {
  bool result = false;
  value.for_each_tensor([&](const HostTensor& x) {
    result = result || (storage.narrows(x.type()) && x.largest_misfit(storage.of(x.type())));
  });
  return result;
}

template <class T>
bool is_large(const BasicValue<T>& value) {
  int64_t bytes = 0;
  value.for_each_tensor([&](const T& x) { bytes += x.size() * byte_width(x.type()); });
  return bytes > kLargestReplayedBytes;
}

// Where the run has computed bounds, it has already taken more.
bool spares_memory(const RunToDiagnose& run, bool stops_at_first) {
  return stops_at_first && !run.rules.accuracy.is_computed;
}

class Replayer final : public Observer {
 public:
  Replayer(const RunToDiagnose& run, const Result& whole, bool stops_at_first, Replay& replay)
      : run_(run),
        whole_(whole),
        stops_at_first_(stops_at_first),
        replay_(replay),
        has_reached_start_(whole.cause != Cause::Narrowing || !whole.node) {}

  void on_source(const std::string& name, Value& /*value*/) override {
    if (std::ranges::count(run_.feeds, name, &Feed::name) == 0) constants_.insert(name);
  }

  void after_node(const Site& site, const Values& /*inputs*/, Values& outputs) override {
    const Node& node = site.node;
    if (spares_memory(run_, stops_at_first_) && std::ranges::any_of(outputs, is_large<Tensor>)) {
      replay_.is_too_large = true;
      throw Found();
    }
    if (!node.is_in_model) return;
    has_reached_start_ |= node.ref == whole_.node;
    const uint64_t visit = ++visits_[&node];
    if (has_reached_start_ && site.reaches_output() &&
        (visit <= kEarlyVisits || std::has_single_bit(visit))) {
      run_.on_part();
      try {
        replay(site, outputs);
      } catch (const Error&) {
        ++replay_.skipped;
      }
    }
    for (const std::string& name : node.outputs) {
      if (node.traits().is_constant) {
        constants_.insert(name);
      } else {
        constants_.erase(name);
      }
    }
    if (site.outer != nullptr) return;
    for (const std::string& name : node.last_uses) replay_.chained_outputs.erase(name);
  }

 private:
  void replay(const Site& site, Values& outputs) {
    const Node& node = site.node;
    std::vector<CutInput> inputs;
    for (const std::string& name : names_read_by(*node.proto)) {
      inputs.push_back({name, snapshot(site.frame.find(name)), constants_.contains(name)});
    }
    Feeds results;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (is_used(node, i)) results.push_back({node.outputs[i], snapshot(outputs[i])});
    }
    Cut cut = make_cut(run_.model, {node.proto}, inputs, results, run_.rules);
    if (run_.reference != nullptr) adopt_reference(cut, node, outputs);
    if (whole_.cause == Cause::NonFinite && !replay_.first_non_finite &&
        std::ranges::all_of(inputs, is_finite, &CutInput::value) &&
        !std::ranges::all_of(cut.want, is_finite)) {
      replay_.first_non_finite = node.ref;
    }
    // Alone, the node would be fed values that the whole model keeps on the host, or never needs.
    const auto is_too_wide = [&](const HostValue& value) {
      return overflows(value, run_.rules.storage);
    };
    if (whole_.cause != Cause::Narrowing &&
        (std::ranges::any_of(inputs, is_too_wide, &CutInput::value) ||
         std::ranges::any_of(cut.want, is_too_wide))) {
      return;
    }

    std::unique_ptr<Session> session;
    const Outcome own = try_cut(run_.backend, cut, session);
    const bool fails_alike = has_symptom(own.result, whole_);
    if (!fails_alike && own.result.verdict != Verdict::Pass) {
      ++replay_.skipped;
      return;
    }
    NodeError error{node.ref, own.result.error_ratio.value_or(INFINITY)};
    if (site.outer == nullptr && whole_.verdict == Verdict::Mismatch)
      error.inherited = chain(cut, own, session);
    replay_.errors.push_back(std::move(error));
    if (replay_.view && site.outer == nullptr) draw(cut, own);
    if (fails_alike && !replay_.wrong)
      return record_failing_part({node.ref, std::move(cut), own.result}, own.got);
    if (whole_.cause == Cause::Value && !cut.rules.accuracy.is_computed && !replay_.wrong &&
        !replay_.inaccurate) {
      Cut computed = as_computed(std::move(cut));
      const Result strict = judge(own.got, computed).result;
      if (!strict.ran_well()) replay_.inaccurate = {node.ref, std::move(computed), strict};
    }
  }

  void draw(const Cut& cut, const Outcome& own) {
    for (size_t i = 0; i < std::min(own.got.size(), cut.want.size()); ++i) {
      const std::string& name = cut.rules.outputs[i].name;
      std::optional<ViewBuilder::Versions> total;
      if (replay_.chained_outputs.contains(name))
        total = {replay_.chained_outputs.at(name), cut.want[i]};
      replay_.view->add(name, {own.got[i], cut.want[i]}, total);
    }
  }

  // Makes the reference's results the ones to match, and the ones that later nodes get.
  void adopt_reference(Cut& cut, const Node& node, Values& outputs) const {
    std::vector<HostValue> values = run_.reference->prepare(cut.model)->run(cut.feeds).values;
    require(values.size() == cut.want.size(), "the reference gave too few outputs");
    cut.want = std::move(values);
    auto next = cut.want.begin();
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!is_used(node, i)) continue;
      const HostValue& value = *next++;
      if (value.is_tensor() && outputs[i].is_tensor() &&
          value.tensor().type() == outputs[i].tensor().type()) {
        outputs[i] = Tensor(outputs[i].tensor().workspace(), value.tensor());
      }
    }
  }

  // Runs the node on the backend's own earlier results, and returns its error.
  std::optional<double> chain(const Cut& cut, const Outcome& own,
                              std::unique_ptr<Session>& session) {
    Cut fed = cut;
    // A node that only moves data still passes on the error that it was given.
    fed.rules.accuracy.is_exact = false;
    // One node's bounds leave no room for the rounding of those before it.
    fed.rules.accuracy.is_computed = false;
    bool has_drifted = false;
    for (Feed& feed : fed.feeds) {
      const auto earlier = replay_.chained_outputs.find(feed.name);
      if (earlier == replay_.chained_outputs.end()) continue;
      feed.value = in_own_types(earlier->second);
      has_drifted = true;
    }
    if (own.got.empty()) return std::nullopt;
    const Outcome outcome = has_drifted ? try_cut(run_.backend, fed, session) : judge(own.got, fed);
    if (outcome.got.size() != cut.want.size()) return std::nullopt;
    for (size_t i = 0; i < outcome.got.size(); ++i) {
      replay_.chained_outputs[cut.rules.outputs[i].name] = outcome.got[i];
    }
    return outcome.result.error_ratio;
  }

  void record_failing_part(FailingPart part, const std::vector<HostValue>& got) {
    const Cut& cut = part.cut;
    if (part.result.cause == Cause::Value && whole_.cause != Cause::Narrowing &&
        !cut.rules.accuracy.is_computed && judge(got, as_computed(cut)).result.ran_well()) {
      if (!replay_.ill_conditioned) replay_.ill_conditioned = std::move(part);
      return;
    }
    replay_.wrong = std::move(part);
    // Each further crash or hang would cost a new process, or a whole timeout.
    if (stops_at_first_ || replay_.wrong->result.verdict != Verdict::Mismatch) throw Found();
  }

  const RunToDiagnose& run_;
  const Result& whole_;
  bool stops_at_first_;
  Replay& replay_;
  bool has_reached_start_;
  std::set<std::string> constants_;
  std::map<const Node*, uint64_t> visits_;
};

}  // namespace

Replay replay_nodes(const RunToDiagnose& run, const Result& whole, bool stops_at_first) {
  Replay replay;
  replay.is_too_large =
      spares_memory(run, stops_at_first) &&
      (std::ranges::any_of(run.feeds, is_large<HostTensor>, &Feed::value) ||
       (run.want != nullptr && std::ranges::any_of(*run.want, is_large<HostTensor>)));
  if (replay.is_too_large) return replay;
  if (!stops_at_first) replay.view.emplace(run.model);
  Replayer replayer(run, whole, stops_at_first, replay);
  try {
    replay.reference_outputs = run.observable()->run(run.feeds, &replayer).values;
  } catch (const Found&) {
    return replay;
  } catch (const Error& error) {
    replay.failure = error.what();
  }
  return replay;
}

}  // namespace parity
