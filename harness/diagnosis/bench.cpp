#include "diagnosis/bench.h"

#include "graph/proto_names.h"

namespace parity {

Answer Bench::run(const Part& part) const {
  on_session();
  return answer_of(backend(), part);
}

Judgement Bench::judge_piece(Part& piece, const HostValues& got, const Terms& own_terms) const {
  Judge judge({piece.model, piece.feeds}, access);
  try {
    piece.set_wanted(judge.truth());
    return judge.decide(got, own_terms);
  } catch (const Unsupported&) {
    if (!walk.helper) throw;
  }
  piece.set_wanted(walk.helper().prepare(piece.model)->run(piece.feeds).values);
  return judge.decide(got, piece.wanted(), own_terms);
}

std::optional<Judgement> Bench::judge_alone(Part& piece) const {
  const Answer answer = run(piece);
  try {
    if (answer.values) return judge_piece(piece, *answer.values, piece_terms());
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

std::vector<NodeRef> Suspicion::nodes() const {
  std::vector<NodeRef> refs;
  for (int i = 0; i < part.size(); ++i) {
    const onnx::NodeProto& own = part.graph().node(i);
    if (!traits_of(own).is_constant) refs.push_back(node_ref(own, i));
  }
  return refs;
}

}  // namespace parity
