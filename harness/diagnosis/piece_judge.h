#pragma once

#include "diagnosis/trace.h"
#include "diagnosis/view_builder.h"

namespace parity {

// All that one piece of a trace shows by itself.
struct JudgedPiece {
  Suspicion suspicion;
  Terms terms;
  // False where the work failed, as the judgement's reservation says.
  bool is_judged = false;
  // That of the whole model, which may be a fixed one.
  bool passes_own_rule = false;
  std::optional<NodeError> error;
};

// Holds traced pieces to their definitions. No piece depends on another, so small ones are judged
// side by side.
class PieceJudge {
 public:
  // It returns whether to go on.
  using OnJudged = std::function<bool(const TracedPiece&, JudgedPiece)>;

  // `view` may be null.
  PieceJudge(const Walker& walker, const Survey& survey, const std::vector<ShippedRun>& runs,
             const Bench& bench, ViewBuilder* view)
      : walker_(walker), survey_(survey), runs_(runs), bench_(bench), view_(view) {}

  // Hands out the pieces in order, and returns whether it got to the end. With `wants_errors`,
  // those of the first run are measured for the view.
  bool judge(std::vector<TracedPiece> pieces, bool wants_errors, const OnJudged& on_judged) const;

  // The weights are fed while a piece is judged, and a backend must get them as weights.
  Suspicion with_weights(const TracedPiece& piece, Suspicion suspicion) const;
  bool passes_own_rule(const Suspicion& suspicion) const;

 private:
  int64_t bytes_of(const TracedPiece& piece) const;
  size_t batch_size(std::span<const TracedPiece> pieces) const;
  std::vector<JudgedPiece> side_by_side(std::span<const TracedPiece> pieces,
                                        bool wants_errors) const;
  JudgedPiece alone(const TracedPiece& piece, bool wants_errors, const Bench& bench) const;
  NodeError error_of(const TracedPiece& piece, const Suspicion& suspicion, const Judgement& own,
                     const Bench& bench) const;
  Part cut(const TracedPiece& piece, bool feeds_weights) const;

  const Walker& walker_;
  const Survey& survey_;
  const std::vector<ShippedRun>& runs_;
  const Bench& bench_;
  ViewBuilder* view_;
};

}  // namespace parity
