#pragma once

#include "judge/elements/compare.h"
#include "judge/elements/padding.h"
#include "model/part.h"

// Outputs for which ONNX allows several answers.
namespace parity {

struct RightAnswer {
  HostValues want;
  // For each output, one flag for each element, or none where no element is at padding.
  std::vector<std::vector<bool>> at_padding;
};

// `want`, changed into the right answer that `got` comes nearest to. It covers the graph outputs
// that an unsorted TopK, a seeded Dropout in training or a nearest-neighbour Resize makes, and
// padding: an attention's own, and a mask's if `of_mask` is not null.
RightAnswer nearest_right_answer(const Part& part, const HostValues& got, HostValues want,
                                 const Padding* of_mask, bool must_be_finite);

// The same for a node in the middle of a model, whose inputs nobody chose. It also covers any
// Dropout, whose rule it then mends, and the elements of a Cast that ONNX leaves undefined.
HostValues leaving_open(const Part& part, const HostValues& got, HostValues want,
                        std::vector<OutputRule>& rules);

// Whether nearest_right_answer() can judge this graph output, though a random op makes it.
bool is_judged_by_its_definition(const Model& model, const Feeds& feeds, const std::string& output);

// Whether ONNX leaves the order of the node's results to the backend.
bool has_open_order(const onnx::NodeProto& node);
// Whether it takes the number of tokens in each row, and so all padding to be on the right.
bool counts_tokens(const onnx::NodeProto& node);
// The positions of the outputs that later nodes make from such results.
std::vector<size_t> outputs_in_open_order(const onnx::GraphProto& graph);
// Each tensor's elements, ascending.
HostValue in_order(const HostValue& value);

}  // namespace parity
