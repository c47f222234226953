#include "diagnosis/trace.h"

#include <algorithm>

namespace parity {
namespace {

// Of the tensors that one session exposes. The backend holds them too.
constexpr int64_t kMostTracedBytes = int64_t{384} << 20;

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

// A runtime may hold a value that it was never going to return in any type, and with or without
// axes of size 1.
HostValue as_declared(const HostValue& value, const Survey::Facts& facts) {
  if (!value.is_tensor() ||
      (value.tensor().type() == DType::String) != (facts.type == DType::String))
    return value;
  HostTensor x = value.tensor();
  if (x.type() != facts.type) x = x.stored_as(facts.type).with_type(facts.type);
  const bool has_other_rank = facts.has_one_rank && x.shape().size() != facts.shape.size();
  return has_other_rank && without_ones(x.shape()) == without_ones(facts.shape)
             ? x.with_shape(facts.shape)
             : x;
}

}  // namespace

std::vector<Tracer::Slice> Tracer::slices(const Exposure& exposure, int64_t most_bytes) const {
  const auto is_known = [&](const std::string& name) {
    return exposure.contains(name) || walker_.is_output(name);
  };
  std::vector<Slice> all(1);
  int64_t bytes = 0;
  for (const Node& node : walker_.graph().nodes) {
    if (std::ranges::none_of(node.outputs, is_known)) continue;
    if (bytes > most_bytes) {
      all.emplace_back();
      bytes = 0;
    }
    Slice& slice = all.back();
    Names names =
        walker_.inputs_of(slice.pieces.emplace_back(walker_.nodes_behind(node, is_known)));
    names.insert(names.end(), node.outputs.begin(), node.outputs.end());
    for (const std::string& name : names) {
      if (exposure.contains(name) && slice.exposure.insert(name).second)
        bytes += survey_.tensors.at(name).bytes;
    }
  }
  return all;
}

Tracer::Known Tracer::known_from(size_t run, const HostValues& outputs, const Feeds& inner) const {
  Known known;
  for (const auto& [name, value] : runs_[run].feeds) known[name] = value;
  for (const auto& [name, value] : inner) {
    if (const auto facts = survey_.tensors.find(name); facts != survey_.tensors.end())
      known[name] = as_declared(value, facts->second);
  }
  for (size_t i = 0; i < outputs.size(); ++i)
    known.try_emplace(walker_.graph().outputs[i].name, outputs[i]);
  return known;
}

std::vector<TracedPiece> Tracer::pieces_of(const Slice& slice, const Known& known,
                                           size_t run) const {
  std::vector<TracedPiece> pieces;
  for (const Nodes& nodes : slice.pieces) {
    TracedPiece& piece = pieces.emplace_back(TracedPiece{.nodes = nodes, .run = run});
    for (const std::string& name : walker_.inputs_of(nodes)) piece.inputs.push_back(known.at(name));
    for (const std::string& name : nodes.back()->outputs) {
      if (const auto found = known.find(name); found != known.end())
        piece.results.push_back({name, found->second});
    }
  }
  return pieces;
}

bool Tracer::trace(const Exposure& exposure, const OnPieces& on_pieces) {
  const size_t own_count = walker_.graph().outputs.size();
  bool is_tied = true;
  for (const Slice& slice : slices(exposure, kMostTracedBytes / std::ssize(runs_))) {
    std::vector<onnx::ValueInfoProto> ports;
    ports.reserve(slice.exposure.size());
    for (const std::string& name : slice.exposure) ports.push_back(survey_.port(name));
    ++sessions_;
    bench_.on_session();
    std::unique_ptr<Session> session = bench_.backend().prepare(exposing(walker_.model(), ports));
    // Judging may start other sessions, and some backends have one at a time.
    std::vector<std::vector<TracedPiece>> found;
    for (size_t run = 0; run < runs_.size(); ++run) {
      bench_.on_session();
      HostValues values = session->run(runs_[run].feeds).values;
      require(values.size() == own_count + ports.size(), "the backend gave ", values.size(),
              " outputs, and the traced model has ", own_count + ports.size());
      Names absent;
      for (size_t i = 0; i < ports.size(); ++i) {
        if (values[own_count + i].is_nothing()) absent.push_back(ports[i].name());
      }
      if (!absent.empty()) throw WithheldTensors(std::move(absent));
      Feeds inner;
      for (size_t i = 0; on_pieces && i < ports.size(); ++i)
        inner.push_back({ports[i].name(), std::move(values[own_count + i])});
      values.resize(own_count);
      if (are_identical(values, runs_[run].outputs)) {
        values = runs_[run].outputs;  // One copy is enough.
      } else {
        is_tied = false;
      }
      if (on_pieces) found.push_back(pieces_of(slice, known_from(run, values, inner), run));
    }
    session.reset();
    if (!on_pieces && !is_tied) return false;
    for (std::vector<TracedPiece>& pieces : found) {
      if (!on_pieces(std::move(pieces))) return false;
    }
  }
  return is_tied;
}

size_t Tracer::nodes_in_pieces(const Exposure& exposure) const {
  const Slice whole = slices(exposure, INT64_MAX).front();
  size_t count = 0;
  for (const Nodes& nodes : whole.pieces) count += nodes.size();
  return count;
}

bool Tracer::use_shipped(const OnPieces& on_pieces) const {
  bool is_tied = true;
  for (size_t run = 0; run < runs_.size(); ++run) {
    const Known known = known_from(run, runs_[run].outputs, runs_[run].inner);
    Exposure exposure;
    for (const Feed& tensor : runs_[run].inner) {
      if (survey_.tensors.contains(tensor.name)) exposure.insert(tensor.name);
    }
    if (!on_pieces(pieces_of(slices(exposure, INT64_MAX).front(), known, run))) return false;
    for (size_t i = 0; i < runs_[run].outputs.size(); ++i)
      is_tied = is_tied &&
                are_identical({known.at(walker_.graph().outputs[i].name)}, {runs_[run].outputs[i]});
  }
  return is_tied;
}

}  // namespace parity
