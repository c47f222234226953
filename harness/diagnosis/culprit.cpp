#include "diagnosis/culprit.h"

#include <algorithm>

#include "graph/tensor_proto.h"
#include "model/reduce.h"
#include "report/sentences.h"

namespace parity {
namespace {

// Each is a session, and a piece is small already.
constexpr int kMostTriesOnPiece = 40;

// Without VNNI, x86 adds each two products of uint8 by int8 in 16 bits, which saturate.
bool is_cured_by_seven_bits(const Part& piece, const Bench& bench) {
  const auto multiplies = [](const onnx::NodeProto& node) {
    return std::ranges::any_of(
        std::array{"MatMul", "Conv", "Gemm", "LSTM", "Attention"},
        [&](const char* mark) { return node.op_type().find(mark) != std::string::npos; });
  };
  if (std::ranges::none_of(piece.graph().node(), multiplies)) return false;
  Feeds sources = piece.feeds;
  for (auto& [name, tensor] :
       decode_initializers(piece.graph(), piece.model.folder, piece.model.proto))
    sources.push_back({name, std::move(tensor)});
  Part halved = piece;
  bool has_weights = false;
  for (const auto& [name, value] : sources) {
    if (!value.is_tensor() || value.tensor().type() != DType::Int8 ||
        value.tensor().shape().size() < 2)
      continue;
    std::vector<int8_t> codes = value.tensor().values<int8_t>();
    for (int8_t& code : codes) code /= 2;
    halved.set_source(name, HostTensor::of(DType::Int8, value.tensor().shape(), codes));
    has_weights = true;
  }
  const std::optional<Judgement> judgement = has_weights ? bench.judge_alone(halved) : std::nullopt;
  return judgement && judgement->is_right();
}

}  // namespace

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

Blame weigh_culprit(Suspicion& suspicion, const Bench& bench) {
  suspicion.saturates = suspicion.fails_alone && is_cured_by_seven_bits(suspicion.part, bench);
  Judge judge(suspicion.part, bench.access);
  if (bench.panel == nullptr || suspicion.saturates || judge.has_random_outputs())
    return Blame::Stands;
  bench.on_session();
  const Terms terms = bench.piece_terms();
  HostValues got = suspicion.got;
  std::ranges::transform(got, got.begin(), in_own_types);
  Terms in_own_storage = terms;
  in_own_storage.backend.storage = {};
  const Hearing hearing =
      bench.panel->hear(judge, in_own_storage, bench.running, {got}, Quorum::Majority);
  if (hearing.outcome == Hearing::Outcome::Convicted) suspicion.witnesses = hearing.witnesses;
  if (hearing.outcome != Hearing::Outcome::Supported || !hearing.judgement.is_right())
    return Blame::Stands;
  suspicion.witnesses = hearing.witnesses;
  return terms.is_cpu ? Blame::IsLifted : Blame::IsDisputed;
}

std::string sentence(const Suspicion& suspicion) {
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
  return str(subject, ": ",
             suspicion.failure ? suspicion.failure->message : sentence(suspicion.judgement),
             suspicion.saturates
                 ? "; its int8 products saturate, as ONNX Runtime's do on processors with AVX2 and "
                   "no VNNI, for it is right once the weights keep to 7 bits; cure: quantise with "
                   "reduce_range=True, or with uint8 weights"
                 : "");
}

}  // namespace parity
