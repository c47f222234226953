#include "judge/draws.h"

#include <algorithm>
#include <iomanip>

#include "cpu/cpu.h"
#include "graph/interpreter.h"
#include "graph/proto_names.h"
#include "judge/numbers.h"

namespace parity {
namespace {

void reseed(NodeList& nodes, int opset, int& seed) {
  constexpr int kFirstOpsetOfSeededDropout = 12;
  for (onnx::NodeProto& node : nodes) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) reseed(*attribute.mutable_g()->mutable_node(), opset, seed);
    }
    const bool is_dropout = qualified_op(node) == "Dropout";
    if (traits_of(node).is_random == nullptr || (is_dropout && opset < kFirstOpsetOfSeededDropout))
      continue;
    remove_attribute(node, "seed");
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name("seed");
    attribute.set_type(is_dropout ? onnx::AttributeProto::INT : onnx::AttributeProto::FLOAT);
    is_dropout ? attribute.set_i(++seed) : attribute.set_f(static_cast<float>(++seed));
  }
}

// The finite ones among the elements that are random.
std::vector<double> random_numbers(const HostValue& value, const OutputRule& rule) {
  std::vector<double> numbers;
  value.for_each_tensor([&](const HostTensor& x) {
    if (x.type() == DType::String) return;
    const std::vector<bool>* is_random = rule.random_elements.get();
    const bool is_all = is_random == nullptr || std::ssize(*is_random) != x.size();
    const std::vector<double> all = x.values<double>();
    for (size_t i = 0; i < all.size(); ++i) {
      if (std::isfinite(all[i]) && (is_all || (*is_random)[i])) numbers.push_back(all[i]);
    }
  });
  return numbers;
}

// Of the most common value.
double largest_share(const std::vector<double>& ascending) {
  int64_t most = 0;
  for (auto first = ascending.begin(); first != ascending.end();) {
    const auto end = std::find_if(first, ascending.end(), [&](double x) { return x != *first; });
    most = std::max(most, end - first);
    first = end;
  }
  return static_cast<double>(most) / static_cast<double>(ascending.size());
}

std::optional<Difference> fault_among(const std::vector<double>& own,
                                      const std::vector<std::vector<double>>& draws) {
  const auto is_flat = [](const std::vector<double>& numbers) {
    return std::ranges::adjacent_find(numbers, std::not_equal_to{}) == numbers.end();
  };
  std::vector<double> pool;
  for (const std::vector<double>& draw : draws) pool.insert(pool.end(), draw.begin(), draw.end());
  if (own.empty() || is_flat(pool)) return std::nullopt;
  const auto [low, high] = std::ranges::minmax(pool);
  const double margin = kRangesBeyondDraws * (high - low);
  const auto is_beyond = [=](double x) { return x < low - margin || x > high + margin; };
  if (2 * std::ranges::count_if(own, is_beyond) > std::ssize(own)) {
    return Difference{.cause = Cause::Value,
                      .aspect = Difference::Aspect::NoSuchDraw,
                      .got = str(std::setprecision(3), *std::ranges::find_if(own, is_beyond)),
                      .want = str(std::setprecision(3), low, " to ", high)};
  }
  // One draw may rightly fill a whole tensor.
  if (!is_flat(own) || std::ranges::any_of(draws, is_flat)) return std::nullopt;
  std::ranges::sort(pool);
  if (std::pow(largest_share(pool), own.size() - 1) >= kLeastChance) return std::nullopt;
  return Difference{
      .cause = Cause::Value, .aspect = Difference::Aspect::Frozen, .got = str(own.front())};
}

}  // namespace

bool Draws::draw(const Part& part, int count, const std::function<void()>& on_run) {
  InterpretedBackend cpu(make_cpu_primitives(), make_cpu_primitives());
  Part seeded{part.model};
  const int opset = opsets_of(part.proto())[""];
  while (!has_failed_ && std::ssize(samples_) < count) {
    constexpr int kSeedsPerDraw = 1 << 12;
    int seed = static_cast<int>(samples_.size()) * kSeedsPerDraw;
    reseed(*seeded.graph().mutable_node(), opset, seed);
    for (onnx::FunctionProto& function : *seeded.proto().mutable_functions())
      reseed(*function.mutable_node(), opset, seed);
    on_run();
    try {
      samples_.push_back(cpu.prepare(seeded.model)->run(part.feeds).values);
    } catch (const Error&) {
      has_failed_ = true;
    }
  }
  return !has_failed_;
}

std::optional<Difference> Draws::find_fault(const Part& part, size_t output, const HostValue& value,
                                            const OutputRule& rule,
                                            const std::function<void()>& on_run) {
  const std::vector<double> own = random_numbers(value, rule);
  const bool may_be_frozen = std::ranges::adjacent_find(own, std::not_equal_to{}) == own.end();
  std::optional<Difference> fault;
  // Most values are plainly like the first two draws.
  for (const int count : {may_be_frozen ? kSampleDraws : 2, kSampleDraws}) {
    if (own.empty() || !draw(part, count, on_run)) return std::nullopt;
    std::vector<std::vector<double>> draws;
    draws.reserve(samples_.size());
    for (const HostValues& sample : samples_) draws.push_back(random_numbers(sample[output], rule));
    fault = fault_among(own, draws);
    if (!fault) return std::nullopt;
  }
  fault->output = rule.name;
  return fault;
}

}  // namespace parity
