#include "cases/large_model.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <onnx/onnx_pb.h>

#include <map>

#include "core/pages.h"
#include "cpu/threads.h"

namespace parity {
namespace {

constexpr size_t kSmallestLargeModel = size_t{1} << 20;
constexpr size_t kCopiedAtOnce = size_t{8} << 20;

// Merges `bytes` into `message`, but for each field of that number, whose content goes to `take`.
template <class Take>
bool merge_all_but(int field, std::string_view bytes, google::protobuf::MessageLite& message,
                   const Take& take) {
  using Wire = google::protobuf::internal::WireFormatLite;
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  size_t merged = 0;
  for (size_t start = 0; start < bytes.size(); start = input.CurrentPosition()) {
    const uint32_t tag = input.ReadTag();
    if (tag != Wire::MakeTag(field, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      if (!Wire::SkipField(&input, tag)) return false;
      continue;
    }
    int size = 0;
    if (!input.ReadVarintSizeAsInt(&size) || !input.Skip(size) ||
        !message.MergeFromString(bytes.substr(merged, start - merged))) {
      return false;
    }
    merged = input.CurrentPosition();
    if (!take(bytes.substr(merged - size, size))) return false;
  }
  return message.MergeFromString(bytes.substr(merged));
}

// The place of each raw_data, and its bytes in the file. A later one replaces an earlier one.
using Weights = std::map<std::string*, std::string_view>;

bool merge_graph(std::string_view bytes, onnx::GraphProto& graph, Weights& weights) {
  return merge_all_but(onnx::GraphProto::kInitializerFieldNumber, bytes, graph,
                       [&](std::string_view initializer) {
                         onnx::TensorProto& tensor = *graph.add_initializer();
                         return merge_all_but(onnx::TensorProto::kRawDataFieldNumber, initializer,
                                              tensor, [&](std::string_view raw) {
                                                weights[tensor.mutable_raw_data()] = raw;
                                                return true;
                                              });
                       });
}

// A weight may start at any byte of the file, so it cannot be used where it lies.
void copy_weights(const Weights& weights) {
  const std::vector<Weights::value_type> all(weights.begin(), weights.end());
  for (const auto& [weight, mapped] : all) weight->reserve(mapped.size());
  cpu::run_tasks(std::ssize(all), [&](int64_t task) {
    const auto& [weight, mapped] = all[task];
    prepare_pages(weight->data(), mapped.size());
    while (weight->size() < mapped.size()) {
      const std::string_view part = mapped.substr(weight->size(), kCopiedAtOnce);
      weight->append(part);
      forget_pages(std::as_bytes(std::span(part)));
    }
  });
}

}  // namespace

bool parse_large_model(const fs::path& path, onnx::ModelProto& model) {
  std::error_code problem;
  const uintmax_t size = fs::file_size(path, problem);
  if (problem || size < kSmallestLargeModel || size > INT32_MAX) return false;
  const auto file = map_file(path, 0, static_cast<int64_t>(size));
  Weights weights;
  const bool is_whole =
      file && merge_all_but(onnx::ModelProto::kGraphFieldNumber,
                            {reinterpret_cast<const char*>(file.get()), size}, model,
                            [&](std::string_view graph) {
                              return merge_graph(graph, *model.mutable_graph(), weights);
                            });
  is_whole ? copy_weights(weights) : model.Clear();
  return is_whole;
}

}  // namespace parity
