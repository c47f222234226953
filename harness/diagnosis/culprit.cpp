#include "diagnosis/culprit.h"

#include <algorithm>

#include "graph/tensor_proto.h"
#include "model/reduce.h"
#include "model/traits.h"
#include "report/sentences.h"
#include "report/telling.h"

namespace parity {
namespace {

// Each is a session, and a piece is small already.
constexpr int kMostTriesOnPiece = 40;

// Whether the piece comes right once the tensors that `is_suspect` picks are half as large.
bool is_cured_by_halving(const Part& piece, const Bench& bench,
                         bool (*is_suspect)(const HostTensor&)) {
  Feeds sources = piece.feeds;
  for (auto& [name, tensor] :
       decode_initializers(piece.graph(), piece.model.folder, piece.model.proto))
    sources.push_back({name, std::move(tensor)});
  Part halved = piece;
  bool has_suspect = false;
  for (const auto& [name, value] : sources) {
    if (!value.is_tensor() || !is_suspect(value.tensor())) continue;
    const HostTensor& x = value.tensor();
    std::vector<int32_t> codes = x.values<int32_t>();
    for (int32_t& code : codes) code /= 2;
    halved.set_source(name, HostTensor::of(x.type(), x.shape(), codes).stored_as(x.type()));
    has_suspect = true;
  }
  const std::optional<Judgement> judgement = has_suspect ? bench.judge_alone(halved) : std::nullopt;
  return judgement && judgement->is_right();
}

// A quantiser stretches the bias of a dead channel to the very end of its type.
bool is_huge_bias(const HostTensor& x) {
  return x.type() == DType::Int32 && x.shape().size() == 1 &&
         std::ranges::any_of(x.values<int64_t>(),
                             [](int64_t code) { return std::abs(code) > INT32_MAX / 2; });
}

// Without VNNI, x86 adds each two products of uint8 by int8 in 16 bits, which saturate.
bool is_int8_weight(const HostTensor& x) {
  return x.type() == DType::Int8 && x.shape().size() >= 2;
}

}  // namespace

std::string known_cause_of(const Part& piece, const Bench& bench) {
  const auto multiplies = [](const onnx::NodeProto& node) { return is_product(node.op_type()); };
  if (std::ranges::none_of(piece.graph().node(), multiplies)) return "";
  if (is_cured_by_halving(piece, bench, is_huge_bias)) {
    return "its int32 sums overflow, for a bias lies near the end of that type, as a channel with "
           "tiny weights makes it; cure: quantise with a MinimumRealRange, or not per channel";
  }
  if (is_cured_by_halving(piece, bench, is_int8_weight)) {
    return "its int8 products saturate, as ONNX Runtime's do on processors with AVX2 and no VNNI, "
           "for it is right once the weights keep to 7 bits; cure: quantise with "
           "reduce_range=True, or with uint8 weights";
  }
  return "";
}

Suspicion smallest_failing(Suspicion whole, const Bench& bench) {
  if (whole.nodes().size() == 1) return whole;
  const Settle settle = [&](Part& part) { run_and_record(part, bench.walk); };
  Part start = whole.part;
  if (!try_edit(start, [](Part&) {}, settle)) return whole;
  Suspicion smallest = std::move(whole);
  const auto fails = [&](Part part) {
    const Answer answer = bench.run(part);
    if (!answer.values) return false;
    Judgement judgement = bench.judge_piece(part, *answer.values, bench.piece_terms());
    if (judgement.values_match()) return false;
    smallest = {{}, std::move(part), std::move(judgement), *answer.values, true};
    return true;
  };
  try {
    reduce_nodes(std::move(start), {settle, fails, kMostTriesOnPiece});
  } catch (const Error&) {
    smallest.fails_alone = true;  // What was found so far stands.
  }
  smallest.node = smallest.nodes().back();
  return smallest;
}

Blame weigh_culprit(Suspicion& suspicion, const Bench& bench, bool fell_back) {
  Judge judge(suspicion.part, bench.access);
  if (bench.panel == nullptr || !suspicion.known_cause.empty() || judge.has_random_outputs())
    return Blame::Stands;
  bench.on_session();
  const Terms terms = bench.piece_terms();
  HostValues got = suspicion.got;
  std::ranges::transform(got, got.begin(), in_own_types);
  Terms in_own_storage = terms;
  in_own_storage.backend.storage = {};
  const Hearing hearing =
      bench.panel->hear(judge, in_own_storage, bench.running,
                        {.values = got, .fell_back = fell_back}, Quorum::Majority);
  if (hearing.outcome == Hearing::Outcome::Convicted) suspicion.witnesses = hearing.witnesses;
  if (hearing.outcome != Hearing::Outcome::Supported || !hearing.judgement.is_right())
    return Blame::Stands;
  suspicion.witnesses = hearing.witnesses;
  return terms.is_cpu ? Blame::IsLifted : Blame::IsDisputed;
}

std::string accusation(const Suspicion& suspicion) {
  const std::vector<NodeRef> nodes = suspicion.nodes();
  std::string subject = label(suspicion.node) +
                        (suspicion.fails_alone ? " fails alone" : " is wrong on its own inputs");
  if (nodes.size() > 1) {
    constexpr size_t kMostListed = 6;
    Names listed;
    for (size_t i = 0; i + 1 < std::min(nodes.size(), kMostListed); ++i)
      listed.push_back(label(nodes[i]));
    subject = str("each node is right alone, and ", nodes.size(), " fail together, ending at ",
                  label(suspicion.node), ", after ", joined(listed, ", "),
                  nodes.size() > kMostListed ? " and others" : "");
  }
  return subject;
}

std::vector<std::string> reasons(const Suspicion& suspicion) {
  std::vector<std::string> lines{accusation(suspicion)};
  if (suspicion.failure) {
    lines.front() += ": " + suspicion.failure->message;
  } else if (!suspicion.judgement.matches()) {
    lines.push_back("there, " + account_of(suspicion.judgement.differences.front()).found);
  }
  if (!suspicion.known_cause.empty()) lines.push_back(suspicion.known_cause);
  return lines;
}

std::string sentence(const Suspicion& suspicion) {
  return str(accusation(suspicion), ": ",
             suspicion.failure ? suspicion.failure->message : sentence(suspicion.judgement),
             suspicion.known_cause.empty() ? "" : "; ", suspicion.known_cause);
}

}  // namespace parity
