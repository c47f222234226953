#include "diagnosis/replay.h"

#include <algorithm>
#include <bit>

#include "graph/proto_names.h"
#include "model/reduce.h"
#include "report/sentences.h"

namespace parity {
namespace {

// A node in a loop is replayed this many times, and after that at each power of two.
constexpr uint64_t kEarlyVisits = 16;

// Ends the walk. It is not an Error, which the interpreter would pin on a node.
struct Found : std::exception {};

bool overflows(const HostValue& value, const StorageTypes& storage) {
  bool result = false;
  value.for_each_tensor([&](const HostTensor& x) {
    result = result || (storage.narrows(x.type()) && x.largest_misfit(storage.of(x.type())));
  });
  return result;
}

std::optional<Suspicion> with_symptom(Part part, const Result& symptom, const Bench& bench) {
  const Answer answer = bench.run(part);
  Result result = answer.failure;
  Judgement judgement;
  if (answer.values) {
    // Bounds allow for narrow storage, which is here the fault to find.
    const bool is_narrowing =
        symptom.cause == Cause::Narrowing && !bench.terms.accuracy.is_computed;
    judgement = bench.judge_piece(part, *answer.values,
                                  is_narrowing ? bench.terms.for_piece() : bench.piece_terms());
    result = {.verdict = judgement.values_match() ? Verdict::Pass : Verdict::Mismatch,
              .cause = judgement.cause()};
  }
  if (!has_symptom(result, symptom)) return std::nullopt;
  Suspicion found{
      {}, std::move(part), std::move(judgement), answer.values.value_or(HostValues()), true};
  if (!answer.values) found.failure = answer.failure;
  const std::vector<NodeRef> nodes = found.nodes();
  if (!nodes.empty()) found.node = nodes.back();
  return found;
}

}  // namespace

std::optional<Suspicion> first_failing_alone(const Part& whole, const Result& symptom,
                                             const Bench& bench) {
  const bool is_narrowing = symptom.cause == Cause::Narrowing;
  bool has_reached_start = !is_narrowing || !symptom.node;
  std::map<const Node*, uint64_t> visits;
  std::optional<Suspicion> found;
  const auto is_too_wide = [&](const HostValue& value) {
    return overflows(value, bench.terms.backend.storage);
  };
  try {
    Walker walker(whole, bench.walk);
    walker.walk(whole.feeds, [&](const Site& site, const Values&, Values& outputs) {
      if (!site.node.is_in_model) return;
      has_reached_start |= site.node.ref == symptom.node;
      const uint64_t visit = ++visits[&site.node];
      if (!has_reached_start || !site.reaches_output() ||
          (visit > kEarlyVisits && !std::has_single_bit(visit)))
        return;
      try {
        Part part = walker.alone(site, outputs);
        // Alone, it would be fed values that the whole model keeps on the host, or never needs.
        if (!is_narrowing && (std::ranges::any_of(part.feeds, is_too_wide, &Feed::value) ||
                              std::ranges::any_of(part.wanted(), is_too_wide)))
          return;
        found = with_symptom(std::move(part), symptom, bench);
      } catch (const Error&) {
        return;  // It cannot stand alone, as when it reads an empty optional.
      }
      if (!found) return;
      found->node = site.node.ref;
      throw Found();
    });
  } catch (const Found&) {
    return found;
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

std::optional<Suspicion> failing_together(const Part& whole, const Result& symptom,
                                          const Bench& bench) {
  const Settle settle = [&](Part& part) { run_and_record(part, bench.walk); };
  std::optional<Suspicion> smallest;
  Reduction reduction{settle, [&](const Part& part) {
                        try {
                          std::optional<Suspicion> found = with_symptom(part, symptom, bench);
                          if (found) smallest = found;
                          return found.has_value();
                        } catch (const Error&) {
                          return false;
                        }
                      }};
  if (symptom.verdict == Verdict::Timeout) reduction.most_tries = kMostTriesAtAHang;
  Part start = whole;
  const auto name_nodes = [](Part& part) {
    for (int i = 0; i < part.size(); ++i) part.node(i).set_name(node_ref(part.node(i), i).name);
  };
  if (try_edit(start, name_nodes, settle) && reduction.fails(start))
    reduce_nodes(std::move(start), reduction);
  return smallest;
}

bool has_symptom(const Result& part, const Result& whole) {
  if (part.verdict != (whole.ran_well() ? Verdict::Mismatch : whole.verdict)) {
    // A value that overflows may be wrong long before anything fails on it.
    return whole.cause == Cause::Narrowing && part.verdict == Verdict::Mismatch;
  }
  // A runtime may use any type it likes for a value that it was never going to return.
  return (part.cause == Cause::Dtype) == (whole.cause == Cause::Dtype);
}

}  // namespace parity
