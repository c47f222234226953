#include "diagnosis/piece_judge.h"

#include <algorithm>
#include <mutex>

#include "cpu/threads.h"

namespace parity {
namespace {

// Of their results and weights. Judging takes about ten times that memory. A larger piece keeps
// every thread busy by itself.
constexpr int64_t kMostBytesOfBatch = int64_t{96} << 20;
constexpr int64_t kMostBytesOfBatchedPiece = int64_t{12} << 20;
// Threads wait for each other at the end of a batch, and what follows a wrong piece is wasted.
constexpr int kMostPiecesPerThread = 64;

Judgement by_own_rule(const Suspicion& suspicion, const Bench& bench) {
  if (bench.terms.accuracy.is_computed) return suspicion.judgement;
  const Part& part = suspicion.part;
  return Judge({part.model, part.feeds}, bench.access)
      .decide(suspicion.got, part.wanted(), bench.terms.for_piece());
}

double ratio_of(const Judgement& judgement) {
  const bool has_size = judgement.values_match() || judgement.error_ratio > 1;
  return has_size ? judgement.error_ratio : INFINITY;
}

}  // namespace

bool PieceJudge::judge(std::vector<TracedPiece> pieces, bool wants_errors,
                       const OnJudged& on_judged) const {
  for (std::span<TracedPiece> left = pieces; !left.empty();) {
    for (JudgedPiece& judged : side_by_side(left.first(batch_size(left)), wants_errors)) {
      const TracedPiece piece = std::move(left.front());
      left = left.subspan(1);
      // By itself it has all of the memory, and a helper for the ops that `cpu` lacks.
      if (!judged.is_judged) judged = alone(piece, wants_errors, bench_);
      if (!on_judged(piece, std::move(judged))) return false;
    }
  }
  return true;
}

int64_t PieceJudge::bytes_of(const TracedPiece& piece) const {
  int64_t bytes = 0;
  for (const Feed& result : piece.results) bytes += result.value.declared_bytes();
  for (const std::string& name : walker_.weights_of(piece.nodes))
    bytes += HostValue(walker_.weights().at(name)).declared_bytes();
  return bytes;
}

size_t PieceJudge::batch_size(std::span<const TracedPiece> pieces) const {
  const int threads = cpu::thread_count();
  const size_t most =
      std::min<size_t>(pieces.size(), threads > 1 ? threads * kMostPiecesPerThread : 1);
  size_t size = 0;
  for (int64_t total = 0; size < most; ++size) {
    const int64_t bytes = bytes_of(pieces[size]);
    total += bytes;
    if (bytes > kMostBytesOfBatchedPiece || total > kMostBytesOfBatch) break;
  }
  return std::max<size_t>(size, 1);
}

std::vector<JudgedPiece> PieceJudge::side_by_side(std::span<const TracedPiece> pieces,
                                                  bool wants_errors) const {
  std::vector<JudgedPiece> judged(pieces.size());
  if (pieces.size() == 1) return judged;
  std::mutex mutex;
  const CpuAccess in_turns{.on_run = [&] {
    const std::scoped_lock lock(mutex);
    if (bench_.access != nullptr) bench_.access->on_run();
  }};
  const Bench without_backends{
      .running = bench_.running, .terms = bench_.terms, .access = &in_turns};
  cpu::run_tasks(std::ssize(pieces), [&](int64_t i) {
    try {
      JudgedPiece own = alone(pieces[i], wants_errors, without_backends);
      const auto& reservation = own.suspicion.judgement.reservation;
      if (!reservation || reservation->reason.kind != Remark::Kind::NoBounds)
        judged[i] = std::move(own);
    } catch (const std::exception&) {
      judged[i].is_judged = false;
    }
  });
  return judged;
}

JudgedPiece PieceJudge::alone(const TracedPiece& piece, bool wants_errors,
                              const Bench& bench) const {
  JudgedPiece judged{{.node = piece.nodes.back()->ref}, bench.piece_terms()};
  Suspicion& suspicion = judged.suspicion;
  for (const Feed& result : piece.results) suspicion.got.push_back(result.value);
  judged.terms.padding = runs_[piece.run].padding;
  for (const std::string& name : walker_.inputs_of(piece.nodes)) {
    if (walker_.maker(name) != nullptr) judged.terms.traced_inputs.insert(name);
  }
  try {
    suspicion.part = cut(piece, true);
    suspicion.judgement = bench.judge_piece(suspicion.part, suspicion.got, judged.terms);
  } catch (const std::exception& error) {
    const bool is_short = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    suspicion.judgement.reserve(
        Doubt::WideBounds, {Remark::Kind::NoBounds, "", is_short ? "out of memory" : error.what()});
    return judged;
  }
  const Judgement own = by_own_rule(suspicion, bench);
  judged.passes_own_rule = own.values_match();
  if (wants_errors && piece.run == 0) judged.error = error_of(piece, suspicion, own, bench);
  judged.is_judged = true;
  return judged;
}

NodeError PieceJudge::error_of(const TracedPiece& piece, const Suspicion& suspicion,
                               const Judgement& own, const Bench& bench) const {
  const HostValues want = suspicion.part.wanted();
  HostValues on_cpu;
  for (size_t i = 0; i < want.size(); ++i) {
    const auto& [name, got] = piece.results[i];
    const auto kept = survey_.values.find(name);
    if (kept != survey_.values.end()) on_cpu.push_back(kept->second);
    if (view_ == nullptr) continue;
    const Padding* padding = runs_[piece.run].padding.get();
    std::optional<ViewBuilder::Versions> total;
    if (kept != survey_.values.end()) total.emplace(got, kept->second, padding, name);
    view_->add(name, {got, want[i], padding, name}, total);
  }
  NodeError error{suspicion.node, ratio_of(own)};
  if (on_cpu.size() < want.size()) return error;
  // A node that only moves data still passes on the error that it was given.
  Terms inherited = bench.terms.for_piece();
  inherited.accuracy.is_computed = false;
  inherited.has_inherited_error = true;
  Judge judge({suspicion.part.model, suspicion.part.feeds}, bench.access);
  error.inherited = ratio_of(judge.decide(suspicion.got, on_cpu, inherited));
  return error;
}

Part PieceJudge::cut(const TracedPiece& piece, bool feeds_weights) const {
  HostValues inputs = piece.inputs;
  std::ranges::transform(inputs, inputs.begin(), in_own_types);
  // A result of another kind or type than the model's must not be declared as that.
  Feeds declared = piece.results;
  for (Feed& result : declared) {
    const auto facts = survey_.tensors.find(result.name);
    if (facts == survey_.tensors.end()) continue;
    const auto& [type, shape, bytes, has_one_rank, can_be_shown, is_like_shape] = facts->second;
    if (has_one_rank || !result.value.is_tensor())
      result.value = HostTensor(type, type, Shape(shape.size(), 1));
  }
  return walker_.cut(piece.nodes, inputs, declared, feeds_weights);
}

Suspicion PieceJudge::with_weights(const TracedPiece& piece, Suspicion suspicion) const {
  const HostValues want = suspicion.part.wanted();
  suspicion.part = cut(piece, false);
  suspicion.part.set_wanted(want);
  return suspicion;
}

bool PieceJudge::passes_own_rule(const Suspicion& suspicion) const {
  return by_own_rule(suspicion, bench_).values_match();
}

}  // namespace parity
