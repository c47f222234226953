#include "diagnosis/node_verdict.h"

#include <algorithm>

#include "diagnosis/culprit.h"
#include "diagnosis/harmless_exposure.h"
#include "diagnosis/piece_judge.h"
#include "diagnosis/sensitivity.h"
#include "judge/elements/compare.h"
#include "judge/numbers.h"
#include "report/sentences.h"

namespace parity {
namespace {

// A hidden tensor with several readers is worked out again for each, and this is as much as is
// worth it.
constexpr size_t kMostWorkPerNode = 4;

class NodeJudge {
 public:
  // `is_narrowing` is for a piece that has failed: it shows all of its tensors, and only that.
  NodeJudge(const Model& model, const std::vector<ShippedRun>& runs, const Bench& bench,
            const NodeSearch& search, bool is_narrowing)
      : bench_(bench),
        search_(search),
        runs_(runs),
        is_narrowing_(is_narrowing),
        walker_({model, runs.front().feeds}, bench.walk),
        survey_(walker_, feeds_of(runs), bench.terms.backend.storage, search.wants_errors),
        exposer_(walker_, survey_, is_narrowing),
        tracer_(walker_, survey_, runs, bench),
        pieces_(walker_, survey_, runs, bench,
                search.wants_view ? &verdict_.view.emplace(model) : nullptr) {
    verdict_.outputs_on_cpu = survey_.outputs;
    verdict_.first_non_finite = survey_.first_non_finite;
  }

  NodeVerdict run() && {
    verdict_.has_gap = has_stray_output();
    judge_bodies();
    if (goes_on()) judge_each_node();
    const bool may_fuse = !verdict_.tracing.is_tied || has_left_node_to_group_;
    if (verdict_.is_right() && may_fuse && !is_narrowing_ && !finest_.empty()) judge_fusions();
    verdict_.tracing.sessions += tracer_.sessions();
    verdict_.tracing.nodes += std::ssize(judged_);
    return std::move(verdict_);
  }

 private:
  static std::vector<Feeds> feeds_of(const std::vector<ShippedRun>& runs) {
    std::vector<Feeds> feeds;
    feeds.reserve(runs.size());
    for (const ShippedRun& run : runs) feeds.push_back(run.feeds);
    return feeds;
  }

  bool seeks_faults() const { return !verdict_.wrong || search_.wants_worse(); }
  bool goes_on() const { return search_.wants_errors || seeks_faults(); }

  // An input or a weight that is returned as it is, and an output that is listed twice.
  bool has_stray_output() const {
    const std::vector<Port>& ports = walker_.graph().outputs;
    for (size_t run = 0; run < runs_.size(); ++run) {
      const HostValues& got = runs_[run].outputs;
      for (size_t i = 0; i < ports.size(); ++i) {
        const size_t first = std::ranges::find(ports, ports[i].name, &Port::name) - ports.begin();
        const bool is_made = walker_.maker(ports[i].name) != nullptr;
        if (is_made && first == i) continue;
        if (!are_identical({got[i]}, {is_made ? got[first] : survey_.outputs[run][i]})) return true;
      }
    }
    return false;
  }

  void judge_bodies() {
    for (const Body& body : survey_.bodies) {
      if (verdict_.wrong) return;
      std::vector<ShippedRun> visits;
      try {
        bench_.on_session();
        const std::unique_ptr<Session> session = bench_.backend().prepare(body.part.model);
        for (const Feeds& feeds : body.visits)
          visits.push_back({feeds, session->run(feeds).values});
      } catch (const Error&) {
        continue;
      }
      NodeVerdict inner =
          judge_nodes(body.part.model, visits, bench_, {.on_suspicion = search_.on_suspicion});
      verdict_.tracing.sessions += inner.tracing.sessions + 1;
      if (inner.lack) continue;
      opened_.insert(body.holder);
      verdict_.has_gap |= inner.has_gap;
      verdict_.tracing.nodes += inner.tracing.nodes;
      verdict_.resolution = std::max(verdict_.resolution, inner.resolution);
      for (const auto kind :
           {&NodeVerdict::wrong, &NodeVerdict::disputed, &NodeVerdict::blind, &NodeVerdict::lost,
            &NodeVerdict::ill_conditioned, &NodeVerdict::inaccurate}) {
        if (!(verdict_.*kind)) verdict_.*kind = std::move(inner.*kind);
      }
    }
  }

  void judge_each_node() {
    Exposure exposure = exposer_.every_tensor();
    const bool has_saved_tensors = !runs_.front().inner.empty();
    while (!exposure.empty() && !has_saved_tensors) {
      try {
        verdict_.tracing.is_tied = tracer_.trace(exposure, judging(true));
        verdict_.lack.reset();
        finest_ = exposure;
        return;
      } catch (const WithheldTensors& withheld) {
        verdict_.lack = withheld.what();
        for (const std::string& name : withheld.names) exposure.erase(name);
        continue;
      } catch (const Error& error) {
        verdict_.lack = error.what();
        if (dynamic_cast<const Timeout*>(&error) != nullptr) break;
      }
      // Some backends return nothing but plain floats.
      const auto is_unusual = [&](const std::string& name) {
        const DType type = survey_.tensors.at(name).type;
        return type != DType::Float32 && type != DType::Float16;
      };
      if (std::erase_if(exposure, is_unusual) == 0) break;
    }
    const auto is_inner = [&](const Port& port) { return !walker_.readers(port.name).empty(); };
    if (verdict_.lack && std::ranges::none_of(walker_.graph().outputs, is_inner)) return;
    why_coarse_ = std::exchange(verdict_.lack, std::nullopt).value_or("it was not saved");
    verdict_.tracing.is_tied = tracer_.use_shipped(judging(true));
  }

  // Whether it speaks for the shipped run. Empty where the backend fails on it, or a piece does.
  std::optional<bool> judge_exposure(const Exposure& exposure) {
    has_blind_piece_ = false;
    try {
      const bool is_tied = tracer_.trace(exposure, judging(false));
      return verdict_.is_right() ? std::optional(is_tied && !has_blind_piece_) : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  Exposure within_finest(Exposure exposure) const {
    std::erase_if(exposure, [&](const std::string& name) { return !finest_.contains(name); });
    return exposure;
  }

  void judge_fusions() {
    const Exposure groups = within_finest(exposer_.groups(false));
    const Exposure attentions = within_finest(exposer_.groups(true));
    std::vector<Exposure> plans = exposer_.seams(groups);
    plans.insert(plans.begin(), {groups, attentions});
    std::set<Exposure> tried{finest_};
    bool& is_tied = verdict_.tracing.is_tied;
    for (const Exposure& plan : plans) {
      if (!tried.insert(plan).second) continue;
      is_in_groups_ = plan == groups;
      const std::optional<bool> ties = judge_exposure(plan);
      is_in_groups_ = false;
      if (!verdict_.is_right()) return;
      is_tied |= ties.value_or(false);
      // An attention is a long piece, in which a fault at a seam could be lost.
      if (ties == true && (plan == groups || plan != attentions)) return;
    }
    if (is_tied || search_.outputs_suffice()) return;
    Exposure common;
    std::ranges::set_intersection(groups, attentions, std::inserter(common, common.end()));
    const std::optional<Exposure> harmless = harmless_exposure(
        tracer_, within_finest(exposer_.open_tensors()), exposer_.classes(common));
    if (harmless &&
        tracer_.nodes_in_pieces(*harmless) <= kMostWorkPerNode * walker_.graph().nodes.size())
      is_tied = judge_exposure(*harmless).value_or(false);
  }

  // `is_finest` says that no trace has smaller pieces.
  Tracer::OnPieces judging(bool is_finest) {
    return [this, is_finest](std::vector<TracedPiece> pieces) {
      // Errors are kept for the first run alone.
      if (!pieces.empty() && pieces.front().run > 0 && !seeks_faults()) return goes_on();
      return pieces_.judge(std::move(pieces), is_finest && search_.wants_errors,
                           [&](const TracedPiece& piece, JudgedPiece judged) {
                             return take(piece, std::move(judged), is_finest);
                           });
    };
  }

  // Returns whether to go on.
  bool take(const TracedPiece& piece, JudgedPiece judged, bool is_finest) {
    auto& [suspicion, terms, is_judged, passes_own_rule, error] = judged;
    const Judgement& judgement = suspicion.judgement;
    const Node& last = *piece.nodes.back();
    if (is_finest && piece.run == 0) std::ranges::for_each(piece.results, search_.on_tensor);
    if (!is_judged) {
      has_blind_piece_ = true;
      if (is_finest && !verdict_.blind) verdict_.blind = std::move(suspicion);
      return true;
    }
    if (is_finest) judged_.insert(piece.nodes.begin(), piece.nodes.end());
    (is_finest ? verdict_.has_gap : has_blind_piece_) |= judgement.has_excused_elements;
    if (error) verdict_.errors.push_back(*error);
    if (!judgement.values_match()) {
      if (passes_own_rule) {
        if (!verdict_.inaccurate) verdict_.inaccurate = pieces_.with_weights(piece, suspicion);
      } else if (!verdict_.wrong) {
        look_into(piece, pieces_.with_weights(piece, suspicion), terms);
      } else if (const Suspicion& worst = verdict_.worse ? *verdict_.worse : *verdict_.wrong;
                 judgement.error_ratio > kAllowedGrowth * worst.judgement.error_ratio) {
        verdict_.worse = {.node = last.ref, .judgement = judgement};
      }
      return goes_on();
    }
    if (!passes_own_rule && !verdict_.ill_conditioned)
      verdict_.ill_conditioned = pieces_.with_weights(piece, suspicion);
    if (opened_.contains(&last)) {
      // Its body is right, and whether it ran that body rightly shows only in its own results.
      verdict_.has_gap |= judgement.reservation || judgement.resolution > kCoarsestResolution;
      return goes_on();
    }
    has_blind_piece_ |= judgement.reservation.has_value();
    verdict_.error_ratio = std::max(verdict_.error_ratio, judgement.error_ratio);
    if (is_finest) {
      weigh_match(piece, suspicion, terms);
    } else if (is_in_groups_ && judgement.is_right()) {
      weigh_group(last, judgement.resolution.value_or(0));
    }
    return goes_on();
  }

  void weigh_group(const Node& last, double resolution) {
    if (resolution <= kCoarsestResolution) {
      verdict_.resolution = std::max(verdict_.resolution, resolution);
    } else if (std::ranges::count(verdict_.remarks, Remark::Kind::CoarseFusion, &Remark::kind) ==
               0) {
      verdict_.remarks.push_back({Remark::Kind::CoarseFusion, label(last.ref), "", resolution});
    }
  }

  // Whether the match means something, and down to what size of fault.
  void weigh_match(const TracedPiece& piece, Suspicion& suspicion, const Terms& terms) {
    Judgement& judgement = suspicion.judgement;
    for (const Remark& remark : judgement.remarks) {
      if (remark.kind == Remark::Kind::FixedRule && verdict_.remarks.empty())
        verdict_.remarks.push_back(remark);
    }
    // Fed with its inputs, a piece has no neighbours whose extra bits must be allowed for.
    if (!terms.traced_inputs.empty() &&
        (judgement.reservation || judgement.resolution > kCoarsestResolution)) {
      Suspicion alone = pieces_.with_weights(piece, suspicion);
      ++verdict_.tracing.sessions;
      if (const auto sharper = bench_.judge_alone(alone.part))
        alone.judgement = judgement = *sharper;
      if (!judgement.values_match()) {
        if (!verdict_.wrong && !pieces_.passes_own_rule(alone))
          look_into(piece, std::move(alone), terms);
        return;
      }
    }
    if (!judgement.reservation)
      verdict_.resolution = std::max(verdict_.resolution, judgement.resolution.value_or(0));
    const auto is_major = [&](const Node* node) {
      return node != piece.nodes.back() && node->traits().data == DataFlow::Computed &&
             exposer_.every_tensor().contains(node->outputs[0]) &&
             is_float(survey_.tensors.at(node->outputs[0]).type);
    };
    const auto major = std::ranges::find_if(piece.nodes, is_major);
    const auto hides = [&](const NodeRef& node) {
      judgement.reservation = {
          Doubt::WideBounds,
          {Remark::Kind::Untraced, label(node), why_coarse_, kCoarsestResolution}};
    };
    if (major != piece.nodes.end() && judgement.doubt() == Doubt::WideBounds) {
      hides((*major)->ref);
    } else if (major != piece.nodes.end() && !judgement.reservation && piece.run == 0) {
      Judge judge({suspicion.part.model, suspicion.part.feeds}, bench_.access);
      const Sensitivity found = sensitivity_of(judge, terms, bench_);
      verdict_.resolution = std::max(verdict_.resolution, found.resolution);
      if (found.blind_spot) hides(*found.blind_spot);
    }
    if (!judgement.reservation) return;
    const bool is_lost = judgement.reservation->reason.kind == Remark::Kind::BlindElements;
    std::optional<Suspicion>& first = is_lost ? verdict_.lost : verdict_.blind;
    if (!first) first = pieces_.with_weights(piece, suspicion);
  }

  void look_into(const TracedPiece& piece, Suspicion suspicion, Terms terms) {
    if (is_narrowing_) {
      verdict_.wrong = std::move(suspicion);
      return;
    }
    search_.on_suspicion(suspicion);
    const Answer alone = bench_.run(suspicion.part);
    try {
      suspicion.fails_alone =
          alone.values &&
          !bench_.judge_piece(suspicion.part, *alone.values, bench_.piece_terms()).values_match();
    } catch (const Error&) {
      suspicion.fails_alone = false;
    }
    terms.recomputes_inputs = true;
    if (!suspicion.fails_alone && is_small(suspicion.judgement) && !terms.traced_inputs.empty() &&
        (bench_.judge_piece(suspicion.part, suspicion.got, terms).is_right() ||
         (alone.values && leaves_to_group(terms.traced_inputs))))
      return;
    // Narrowing may fold away the weights that show it.
    std::string cause = suspicion.fails_alone ? known_cause_of(suspicion.part, bench_) : "";
    const bool has_parts = suspicion.nodes().size() > 1 || piece.nodes.back()->op == nullptr;
    if (has_parts && alone.values) suspicion = narrowed(std::move(suspicion), *alone.values);
    suspicion.known_cause = std::move(cause);
    switch (weigh_culprit(suspicion, bench_, alone.fell_back)) {
      case Blame::Stands:
        verdict_.wrong = std::move(suspicion);
        return;
      case Blame::IsDisputed:
        if (!verdict_.disputed) verdict_.disputed = std::move(suspicion);
        return;
      case Blame::IsLifted:
        return;
    }
  }

  // A fused kernel may start from its group's inputs, and ignore the tensors shown in between.
  // Returns whether the piece is part of a larger group, which is then judged in its place.
  bool leaves_to_group(const std::set<std::string>& inputs) {
    if (!runs_.front().inner.empty()) return false;
    const Exposure borders = exposer_.groups(false);
    const auto is_inside = [&](const std::string& name) {
      return !borders.contains(name) && !walker_.is_output(name);
    };
    if (is_in_groups_ || std::ranges::none_of(inputs, is_inside)) return false;
    return has_left_node_to_group_ = true;
  }

  Suspicion narrowed(Suspicion whole, const HostValues& got_alone) const {
    try {
      const std::vector<ShippedRun> runs{{whole.part.feeds, got_alone}};
      const NodeSearch search;
      NodeVerdict inner = NodeJudge(whole.part.model, runs, bench_, search, true).run();
      if (inner.wrong) {
        const std::optional<Judgement> alone = bench_.judge_alone(inner.wrong->part);
        inner.wrong->fails_alone = alone && !alone->values_match();
        if (inner.wrong->fails_alone || !whole.fails_alone) whole = *std::move(inner.wrong);
      }
    } catch (const Error&) {
      return whole;
    }
    return whole.fails_alone ? smallest_failing(std::move(whole), bench_) : whole;
  }

  const Bench& bench_;
  const NodeSearch& search_;
  const std::vector<ShippedRun>& runs_;
  bool is_narrowing_;
  Walker walker_;
  Survey survey_;
  Exposer exposer_;
  Tracer tracer_;
  bool is_in_groups_ = false;
  bool has_blind_piece_ = false;
  bool has_left_node_to_group_ = false;
  Exposure finest_;  // The most that the backend has shown.
  std::string why_coarse_ = "the backend does not return its type";
  std::unordered_set<const Node*> judged_;
  std::unordered_set<const Node*> opened_;  // Those whose bodies were judged.
  NodeVerdict verdict_;
  PieceJudge pieces_;
};

}  // namespace

NodeVerdict judge_nodes(const Model& model, const std::vector<ShippedRun>& runs, const Bench& bench,
                        const NodeSearch& search) {
  try {
    require(bench.access == nullptr || bench.access->is_safe, "it crashed or hung");
    bench.on_session();
    return NodeJudge(model, runs, bench, search, false).run();
  } catch (const std::bad_alloc&) {
    return {.lack = "out of memory"};
  } catch (const Error& error) {
    return {.lack = str("cpu cannot follow the model: ", error.what())};
  }
}

}  // namespace parity
