#include "draw/graphs/patterns.h"

#include <re2/re2.h>

#include <cmath>

#include "cases/discover.h"
#include "cases/model_file.h"
#include "draw/graphs/settle.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

constexpr int64_t kLargestSymbolicSize = 4;
constexpr int64_t kMostElementsOfAnInput = int64_t{1} << 16;
constexpr int kInstancesToTry = 20;

const std::string* property_of(const Pattern& pattern, const std::string& key) {
  for (const auto& entry : pattern.metadata_props()) {
    if (entry.key() == key) return &entry.value();
  }
  return nullptr;
}

Names constants_of(const Pattern& pattern) {
  const std::string* text = property_of(pattern, kConstantsKey);
  std::istringstream words(text != nullptr ? *text : "");
  return {std::istream_iterator<std::string>(words), {}};
}

ValueRule range_of(const Pattern& pattern, const std::string& input) {
  ValueRule range;
  const std::string* text = property_of(pattern, input);
  if (text == nullptr) return range;
  require<Unfit>(RE2::FullMatch(*text, R"(\s*(\S+?)\s*\.\.\s*(\S+)\s*)", &range.low, &range.high) &&
                     range.low <= range.high && std::isfinite(range.high - range.low),
                 "the range of ", input, ", \"", *text, "\", is not LOW..HIGH");
  return range;
}

// ONNX's parser takes all that follows a graph for its functions, so each model is cut out first.
// Blank lines stand for what comes before it, which keeps the line numbers of errors.
std::vector<std::string> model_texts_in(const std::string& text) {
  static const RE2 header(R"((?m)(^<\s*ir_version\b))");
  std::vector<size_t> starts;
  std::string_view rest = text;
  for (std::string_view found; RE2::FindAndConsume(&rest, header, &found);)
    starts.push_back(starts.empty() ? 0 : found.data() - text.data());
  if (starts.empty()) return {text};
  starts.push_back(text.size());
  std::vector<std::string> texts;
  for (size_t i = 0; i + 1 < starts.size(); ++i) {
    const auto lines = std::ranges::count(std::string_view(text).substr(0, starts[i]), '\n');
    texts.push_back(std::string(lines, '\n') + text.substr(starts[i], starts[i + 1] - starts[i]));
  }
  return texts;
}

void read_pattern_file(const fs::path& file, Patterns& patterns) {
  try {
    for (const std::string& text : model_texts_in(read_text(file))) {
      const Pattern& pattern = patterns.emplace_back(*parse_model(text).proto);
      const std::string fault = fault_of(pattern);
      require(fault.empty(), "pattern ", pattern.graph().name(), " cannot be used: ", fault);
    }
  } catch (const Error& error) {
    fail<UsageError>(file.string(), ": ", error.what());
  }
}

int64_t draw_size(const Pattern& pattern, const std::string& symbol, Random& random) {
  if (property_of(pattern, symbol) == nullptr) return random.between(1, kLargestSymbolicSize);
  const ValueRule range = range_of(pattern, symbol);
  require<Unfit>(range.low >= 0 && range.high <= kMostElementsOfAnInput, "the sizes of ", symbol,
                 " are not from 0 to ", kMostElementsOfAnInput);
  return random.between(std::lround(range.low), std::lround(range.high));
}

Shape draw_sizes(const Pattern& pattern, const onnx::ValueInfoProto& port,
                 std::map<std::string, int64_t>& symbols, Random& random) {
  require<Unfit>(port.type().tensor_type().has_shape(), "input ", port.name(),
                 " is no tensor of a known rank");
  Shape shape;
  for (const auto& dim : port.type().tensor_type().shape().dim()) {
    int64_t size =
        dim.has_dim_value() ? dim.dim_value() : draw_size(pattern, dim.dim_param(), random);
    if (dim.has_dim_param()) size = symbols.emplace(dim.dim_param(), size).first->second;
    shape.push_back(size);
  }
  require<Unfit>(element_count(shape) <= kMostElementsOfAnInput, "input ", port.name(),
                 " is past the limit of ", kMostElementsOfAnInput, " elements");
  return shape;
}

}  // namespace

Patterns read_patterns(const fs::path& path) {
  std::set<fs::path> files;
  if (fs::is_directory(path)) {
    for (const fs::path& file : fs::recursive_directory_iterator(path)) {
      if (file.extension() == kTextModelExtension && !file.filename().string().starts_with('.'))
        files.insert(file);
    }
  } else {
    files.insert(path);
  }
  require<UsageError>(!files.empty(), path.string(), " holds no ", kTextModelExtension, " file");
  Patterns patterns;
  for (const fs::path& file : files) read_pattern_file(file, patterns);
  return patterns;
}

Part instance_of(const Pattern& pattern, Random& random) {
  Part draft;
  draft.proto() = pattern;
  draft.proto().clear_metadata_props();
  draft.graph().set_name("generated");
  draft.graph().clear_input();
  std::map<std::string, int64_t> symbols;
  const Names constants = constants_of(pattern);
  for (const std::string& name : constants) {
    require<Unfit>(
        std::ranges::count(pattern.graph().input(), name, &onnx::ValueInfoProto::name) > 0, "\"",
        kConstantsKey, "\" names ", name, ", which is no input");
  }
  const std::set<std::string> given = initializer_names(pattern.graph());
  const bool keeps_symbols = random.chance(0.3);
  for (const onnx::ValueInfoProto& port : pattern.graph().input()) {
    if (given.contains(port.name())) continue;
    const Shape shape = draw_sizes(pattern, port, symbols, random);
    const HostTensor value =
        draw_values(random, dtype_from_onnx(port.type().tensor_type().elem_type()), shape,
                    range_of(pattern, port.name()));
    if (std::ranges::count(constants, port.name()) > 0) {
      draft.set_constant(port.name(), value);
      continue;
    }
    draft.set_fed(port.name(), value);
    if (keeps_symbols) *draft.graph().mutable_input()->rbegin() = port;
  }
  // Fresh names then cannot meet the pattern's own.
  tidy_names(draft);
  return draft;
}

Names free_inputs_of(const Pattern& pattern) {
  const Names constants = constants_of(pattern);
  const std::set<std::string> given = initializer_names(pattern.graph());
  Names names;
  int fed = 0;
  for (const onnx::ValueInfoProto& port : pattern.graph().input()) {
    if (given.contains(port.name()) || std::ranges::count(constants, port.name()) > 0) continue;
    const std::string tidy_name = str("x", fed++);
    if (property_of(pattern, port.name()) == nullptr &&
        is_float(dtype_from_onnx(port.type().tensor_type().elem_type())))
      names.push_back(tidy_name);
  }
  return names;
}

std::string fault_of(const Pattern& pattern) {
  Random random(0, 0);
  std::string fault;
  for (int left = kInstancesToTry; left > 0; --left) {
    try {
      Part draft = instance_of(pattern, random);
      settle(draft);
      return "";
    } catch (const Error& error) {
      fault = error.what();
    }
  }
  return fault;
}

HostTensor draw_values(Random& random, DType type, const Shape& shape, const ValueRule& rule) {
  // Round numbers bring the ties and the zeros that fine ones never do.
  if (!is_float(type) || (rule.high - rule.low >= 2 && random.chance(0.15)))
    return draw_tensor(random, type, shape, rule);
  Floats values(element_count(shape));
  for (double& value : values) value = rule.low + (rule.high - rule.low) * random.fraction();
  return tensor_of(type, shape, values);
}

}  // namespace parity
