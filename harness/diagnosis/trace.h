#pragma once

#include "diagnosis/bench.h"
#include "diagnosis/exposure.h"

namespace parity {

// The backend ran, and returned nothing for some exposed tensors, as when it has fused them away.
struct WithheldTensors : Error {
  explicit WithheldTensors(Names absent)
      : Error("the backend returns nothing for " + absent.front()), names(std::move(absent)) {}

  Names names;
};

// One set of inputs, and what the backend gave for the model as it is.
struct ShippedRun {
  Feeds feeds;
  HostValues outputs;
  Feeds inner;  // Tensors that were saved along with them.
  std::shared_ptr<const Padding> padding;
};

// The nodes between known tensors, with the backend's own values for those.
struct TracedPiece {
  Nodes nodes;
  HostValues inputs;  // In the order of Walker::inputs_of().
  Feeds results;
  size_t run = 0;
};

// Runs a model on a backend with inner tensors among its outputs, and hands out the pieces between
// them.
class Tracer {
 public:
  // It gets those of one run of one session, in order, and returns whether to go on.
  using OnPieces = std::function<bool(std::vector<TracedPiece>)>;

  Tracer(const Walker& walker, const Survey& survey, const std::vector<ShippedRun>& runs,
         const Bench& bench)
      : walker_(walker), survey_(survey), runs_(runs), bench_(bench) {}

  // Returns whether each run gave the shipped run's bits. It takes one session, or more where the
  // tensors would not fit memory at once. Throws where the backend fails.
  bool trace(const Exposure& exposure, const OnPieces& on_pieces = {});
  // The pieces between the tensors that the shipped runs came with. Those may be from a traced
  // run, and then hold its outputs too. Returns whether they are the shipped run's bits.
  bool use_shipped(const OnPieces& on_pieces) const;
  // With each counted once for every piece that holds it.
  size_t nodes_in_pieces(const Exposure& exposure) const;

  int64_t sessions() const { return sessions_; }

 private:
  using Known = std::unordered_map<std::string, HostValue>;
  struct Slice {
    std::vector<Nodes> pieces;
    Exposure exposure;
  };

  std::vector<Slice> slices(const Exposure& exposure, int64_t most_bytes) const;
  Known known_from(size_t run, const HostValues& outputs, const Feeds& inner) const;
  std::vector<TracedPiece> pieces_of(const Slice& slice, const Known& known, size_t run) const;

  const Walker& walker_;
  const Survey& survey_;
  const std::vector<ShippedRun>& runs_;
  const Bench& bench_;
  int64_t sessions_ = 0;
};

}  // namespace parity
