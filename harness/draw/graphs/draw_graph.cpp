#include "draw/graphs/draw_graph.h"

#include "draw/graphs/mutations.h"
#include "draw/graphs/settle.h"
#include "draw/graphs/splice.h"
#include "draw/nodes/draw.h"
#include "report/report.h"

namespace parity {
namespace {

constexpr int64_t kLargestLinkedValue = 2048;
constexpr int64_t kLargestLargeValue = 150'000;
constexpr int64_t kMostPlainNodes = 6;
constexpr double kShareOfLargeGraphs = 0.03;
constexpr double kShareWithNonFinite = 0.15;

// Optimisers care most for these, so they get half of the draws of a single op.
const Names kCommonOps{"Add",     "Add",     "Cast",      "Clip",      "Concat",     "Conv",
                       "Div",     "Expand",  "Gather",    "Gemm",      "Identity",   "MatMul",
                       "MaxPool", "Mul",     "Mul",       "Pad",       "ReduceMean", "ReduceSum",
                       "Relu",    "Reshape", "Sigmoid",   "Slice",     "Softmax",    "Split",
                       "Squeeze", "Sub",     "Transpose", "Transpose", "Unsqueeze"};

const Names kCommonMicrosoftOps{"com.microsoft.GroupQueryAttention", "com.microsoft.MatMulNBits"};
constexpr double kShareOfMicrosoftOps = 0.08;

// Few are of the newest opsets, which most runtimes lack, so that a hunt wastes few graphs.
const std::vector<int> kPlainOpsets{11, 13, 14, 17, 18, 19, 21, 22, 23, 25, 28, 29};

const Mutations& plain_mutations() {
  static const Mutations all = [] {
    Mutations both = source_mutations();
    for (const Mutation& mutation : node_mutations()) both.push_back(mutation);
    return both;
  }();
  return all;
}

const Names& recipe_ops() {
  static const Names ops = [] {
    Names all = subjects();
    std::erase(all, "Constant");  // It has no input to link.
    return all;
  }();
  return ops;
}

// A recipe's floats are multiples of 1/8. A graph's need not be.
HostTensor with_fine_floats(const HostTensor& x, Random& random) {
  Floats values = x.values<double>();
  for (double& value : values) value *= 1 - 0.1 * random.fraction();
  return tensor_of(x.type(), x.shape(), values);
}

// Past the tiles, vector tails and shares of work for threads that kernels have.
HostTensor large_tensor(Random& random) {
  constexpr int64_t kFewestElements = 4096;
  Shape shape;
  for (int64_t count = 0; count < kFewestElements || count > kLargestLargeValue;) {
    shape.resize(random.between(2, 4));
    count = 1;
    for (int64_t& size : shape) {
      size = random.pick({1, 2, 3, 8, 17, 33, 64, 67, 130, 259, 1031});
      count *= size;
    }
  }
  const DType type = random.pick({DType::Float32, DType::Float32, DType::Float32, DType::Float16});
  return draw_values(random, type, shape, {});
}

void feed_non_finite(Part& draft, Random& random) {
  Names names = draft.fed_names();
  std::erase_if(names, [&](const std::string& name) {
    const HostTensor& x = draft.tensor(name);
    return !is_float(x.type()) || bit_width(x.type()) < 16 || x.size() == 0;
  });
  const std::string name = pick_one(random, names);
  const HostTensor x = draft.tensor(name);
  Floats values = x.values<double>();
  for (int64_t left = random.between(1, 3); left > 0; --left)
    values[random.between(0, x.size() - 1)] = random.pick<double>({NAN, NAN, INFINITY, -INFINITY});
  draft.set_fed(name, tensor_of(x.type(), x.shape(), values));
}

class GraphDrawer {
 public:
  GraphDrawer(const PatternLibrary& library, Random& random) : library_(library), random_(random) {}

  Part draw() && {
    if (has_patterns() && library_.allows_plain_graphs && random_.chance(kShareOfLargeGraphs))
      return std::move(*this).draw_large();
    // A small graph shows a near miss most plainly. A large one shows how passes meet.
    const int64_t wanted =
        has_patterns() ? random_.between(1, random_.pick({1, 6, 6, 12, 24, kMostGraphNodes}))
                       : random_.between(2, kMostPlainNodes);
    const bool starts_plain =
        !has_patterns() || (library_.allows_plain_graphs && random_.chance(0.25));
    draft_ = starts_plain ? single_op(random_.pick(kPlainOpsets), "") : near_miss(any_pattern());
    for (int64_t tries = 2 * wanted; tries > 0 && draft_.size() < wanted; --tries) grow();
    if (random_.chance(0.3)) grow();
    settle(draft_);
    if (has_patterns()) change(wanted > 1);
    if (has_patterns() && random_.chance(kShareWithNonFinite))
      try_edit(draft_, [&](Part& edited) { feed_non_finite(edited, random_); }, settle);
    require<Unfit>(draft_.size() <= kMostGraphNodes, "the graph grew too large");
    tidy_names(draft_);
    return std::move(draft_);
  }

 private:
  Part draw_large() && {
    largest_link_ = kLargestLargeValue;
    draft_.set_fed("large", large_tensor(random_));
    draft_ = single_op(random_.pick(kPlainOpsets), "large");
    for (int64_t left = random_.between(0, 2); left > 0; --left) grow();
    settle(draft_);
    tidy_names(draft_);
    return std::move(draft_);
  }

  bool has_patterns() const { return !library_.bundled.empty() || !library_.own.empty(); }

  void change(bool is_large) {
    for (int left = random_.pick({0, 0, 1, 2}); left > 0 && is_large; --left)
      mutate(draft_, plain_mutations(), random_);
    for (int left = 2; left > 0 && random_.chance(0.15); --left)
      mutate(draft_, nesting_mutations(), random_);
  }

  const Pattern& any_pattern() {
    const bool is_own = library_.bundled.empty() || (!library_.own.empty() && random_.chance());
    const Patterns& patterns = is_own ? library_.own : library_.bundled;
    return patterns[random_.between(0, std::ssize(patterns) - 1)];
  }

  Part near_miss(const Pattern& pattern) {
    Part piece = instance_of(pattern, random_);
    settle(piece);
    for (int left = random_.pick({0, 1, 1, 1, 2, 2, 3}); left > 0; --left)
      mutate(piece, plain_mutations(), random_);
    return piece;
  }

  // A chain keeps to ONNX's own ops, and so does a graph that is aimed at some patterns.
  std::string any_op() {
    if (has_patterns() && library_.allows_plain_graphs && random_.chance(kShareOfMicrosoftOps))
      return random_.pick(random_.chance() ? kCommonMicrosoftOps : microsoft_subjects());
    return random_.pick(random_.chance() ? kCommonOps : recipe_ops());
  }

  // Its first input is like `link`, if that is named and the op's recipe takes one.
  Part single_op(int opset, const std::string& link) {
    const std::string op = any_op();
    std::optional<Link> first;
    if (!link.empty()) first = {link, draft_.tensor(link).type(), draft_.tensor(link).shape()};
    DrawnNode node = draw_node(NodeBuilder(random_, op, opset, first), op);
    // ONNX Runtime refuses it on a cast to any but a float8 type, and could then be no witness.
    node.attributes.erase("saturate");
    const bool is_fine = random_.chance(0.8);
    for (DrawnInput& input : node.inputs) {
      if (is_fine && !input.is_parameter && input.value.is_tensor() &&
          is_float(input.value.tensor().type()))
        input.value = with_fine_floats(input.value.tensor(), random_);
    }
    if (first && node.inputs[0].value.is_nothing())
      node.inputs[0].value = draft_.tensor(link).stored_as(first->type);
    Part piece = model_around(node, opset, random_, random_.chance(0.8));
    for (const std::string& name : piece.fed_names()) {
      const Feed& feed = *std::ranges::find(piece.feeds, name, &Feed::name);
      require<Unfit>(feed.value.is_tensor(), "no tensor is fed");
      // Weights are what optimisers fold.
      if (name != "x0" && random_.chance(0.4))
        piece.set_constant(name, HostTensor(feed.value.tensor()));
    }
    settle(piece);
    return piece;
  }

  // Mostly an output, so that the graph grows longer. Any other value makes it branch.
  std::string any_link() {
    Names names =
        random_.chance(0.7) ? draft_.output_names() : draft_.computed_names(draft_.size());
    if (random_.chance(0.1)) names = draft_.fed_names();
    std::erase_if(
        names, [&](const std::string& name) { return draft_.tensor(name).size() > largest_link_; });
    return pick_one(random_, names);
  }

  // Branches join where a further input is bound to a value that is like it.
  void bind_others(const Part& piece, const Names& inputs, Bindings& bindings) {
    for (const std::string& input : inputs) {
      if (!piece.is_fed(input) || bindings.contains(input)) continue;
      const HostTensor& own = piece.tensor(input);
      Names alike = draft_.computed_names(draft_.size());
      std::erase_if(alike, [&](const std::string& name) {
        return draft_.tensor(name).type() != own.type() ||
               draft_.tensor(name).shape() != own.shape();
      });
      if (is_float(own.type()) && !alike.empty() && random_.chance(0.7))
        bindings[input] = random_.pick(alike);
    }
  }

  void grow() {
    try {
      const std::string link = any_link();
      Part piece;
      Names inputs;
      Bindings bindings;
      if (has_patterns() && random_.chance(0.25)) {
        const Pattern& pattern = any_pattern();
        piece = near_miss(pattern);
        inputs = free_inputs_of(pattern);
        const std::string first = pick_one(random_, inputs);
        require<Unfit>(piece.is_fed(first), "the pattern's input is gone");
        bindings[first] = adapt(draft_, link, piece.tensor(first));
      } else {
        piece = single_op(draft_.opset(), link);
        inputs = piece.fed_names();
        const HostTensor& first = piece.tensor("x0");
        require<Unfit>(first.type() == draft_.tensor(link).type() &&
                           first.shape() == draft_.tensor(link).shape(),
                       "the op does not take the link");
        bindings["x0"] = link;
      }
      bind_others(piece, inputs, bindings);
      require<Unfit>(draft_.size() + piece.size() <= kMostGraphNodes, "the piece is too large");
      splice(draft_, piece, bindings);
      if (random_.chance(0.9)) draft_.hide(link);
    } catch (const Unfit&) {
      return;  // Another piece will be tried.
    }
  }

  const PatternLibrary& library_;
  Random& random_;
  Part draft_;
  int64_t largest_link_ = kLargestLinkedValue;
};

}  // namespace

std::string PatternLibrary::fingerprint() const {
  std::set<std::string> texts{allows_plain_graphs ? "plain" : ""};
  for (const Patterns* patterns : {&bundled, &own}) {
    for (const Pattern& pattern : *patterns)
      texts.insert(str(texts.size(), patterns == &own, pattern.SerializeAsString()));
  }
  return case_list_of(texts).fingerprint;
}

Part draw_graph(const PatternLibrary& library, Random& random) {
  constexpr int kMostDraws = 1000;
  for (int draws = 1;; ++draws) {
    try {
      return GraphDrawer(library, random).draw();
    } catch (const Unfit& error) {
      require<UsageError>(draws < kMostDraws, "no graph can be drawn: ", error.what());
    }
  }
}

}  // namespace parity
