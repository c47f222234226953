#include "draw/inputs/rows.h"

#include "cases/input_dims.h"
#include "judge/elements/closeness.h"
#include "judge/numbers.h"

namespace parity {
namespace {

// `rows` copies of the first one.
HostTensor first_row(const HostTensor& x, int64_t rows) {
  const int64_t width = x.size() / x.shape()[0];
  Ints positions = axis_range(0, rows * width);
  for (int64_t& position : positions) position %= width;
  return elements_at(x, positions).with_shape(with_dim(x.shape(), 0, rows));
}

// The largest relative change in the first row of an output, once the other rows are copies of the
// first. Empty where that cannot be tried.
std::optional<double> change_without_other_rows(const onnx::GraphProto& graph,
                                                const std::string& batch, Feeds feeds,
                                                const HostValues& outputs, const RunFeeds& run) {
  int64_t rows = 0;
  for (auto& [name, value] : feeds) {
    const auto& declared = std::ranges::find(graph.input(), name, &onnx::ValueInfoProto::name)
                               ->type()
                               .tensor_type()
                               .shape();
    if (declared.dim_size() == 0 || dim_name(declared, 0) != batch) continue;
    rows = value.tensor().shape()[0];
    if (rows > 1) value = first_row(value.tensor(), rows);
  }
  if (rows < 2) return std::nullopt;
  std::optional<double> change;
  try {
    const HostValues others = run(feeds);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].is_tensor() || !has_same_form(outputs[i], others.at(i))) continue;
      const HostTensor& y = outputs[i].tensor();
      if (y.shape().empty() || y.shape()[0] != rows) continue;
      change =
          std::max(change.value_or(0),
                   closeness(first_row(others[i].tensor(), 1), first_row(y, 1)).relative_error());
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  return change;
}

}  // namespace

bool mixes_rows(const onnx::GraphProto& graph, const std::string& batch, const Feeds& feeds,
                const HostValues& outputs, const RunFeeds& run) {
  return change_without_other_rows(graph, batch, feeds, outputs, run).value_or(0) >
         kLeastMixingOfRows;
}

bool is_right_without_other_rows(const onnx::GraphProto& graph, const std::string& batch,
                                 const Feeds& feeds, const HostValues& expected,
                                 const RunFeeds& run) {
  return change_without_other_rows(graph, batch, feeds, expected, run).value_or(INFINITY) <=
         kLeastMixingOfRows;
}

}  // namespace parity
