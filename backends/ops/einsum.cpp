#include <algorithm>
#include <cctype>
#include <map>

#include "ops/numeric.h"
#include "ops/registry.h"

namespace parity {
namespace {

// A letter is its character code. The axes of an ellipsis are ..., -2, -1, so that they line up
// from the back, and sort before the letters.
using Labels = Ints;

struct Term {
  Tensor tensor;
  Labels labels;
};

constexpr std::string_view kEllipsis = "...";

bool has_label(const Labels& labels, int64_t label) {
  return std::ranges::count(labels, label) > 0;
}

// The labels in `from` that are in `others`, or else those that are not.
Labels filtered(Labels from, const Labels& others, bool are_in) {
  std::erase_if(from, [&](int64_t label) { return has_label(others, label) != are_in; });
  return from;
}

Axes axes_of(const Labels& wanted, const Labels& labels) {
  Axes axes;
  for (const int64_t label : wanted)
    axes.push_back(std::ranges::find(labels, label) - labels.begin());
  return axes;
}

Labels letters(std::string_view text) {
  for (const unsigned char letter : text) {
    require(std::isalpha(letter) != 0, "subscripts \"", text, "\" are not all letters");
  }
  return {text.begin(), text.end()};
}

Labels parse_labels(std::string_view text, int64_t ellipsis_rank) {
  const size_t dots = text.find(kEllipsis);
  if (dots == std::string_view::npos) return letters(text);
  return join({letters(text.substr(0, dots)), axis_range(-ellipsis_rank, 0),
               letters(text.substr(dots + kEllipsis.size()))});
}

std::vector<Term> parse_terms(std::string_view text, const Tensors& inputs) {
  require(std::ranges::count(text, ',') + 1 == std::ssize(inputs), "\"", text,
          "\" does not describe ", inputs.size(), " inputs");
  std::vector<Term> terms;
  for (const Tensor& x : inputs) {
    const std::string_view subscripts = text.substr(0, text.find(','));
    text.remove_prefix(std::min(subscripts.size() + 1, text.size()));
    Labels labels = parse_labels(subscripts, x.rank() - std::ssize(parse_labels(subscripts, 0)));
    require(std::ssize(labels) == x.rank(), "subscripts \"", subscripts, "\" do not fit ",
            x.shape());
    terms.push_back({x, std::move(labels)});
  }
  return terms;
}

Labels labels_from(const std::vector<Term>& terms, size_t first) {
  Labels all;
  for (size_t i = first; i < terms.size(); ++i) all = join({all, terms[i].labels});
  return all;
}

// Without an arrow: the ellipsis, then the letters that appear once, in alphabetical order.
Labels output_labels(std::optional<std::string_view> text, const Labels& used) {
  const int64_t ellipsis_rank = used.empty() ? 0 : std::max<int64_t>(-std::ranges::min(used), 0);
  if (!text) {
    Labels once = used;
    std::erase_if(once,
                  [&](int64_t label) { return label < 0 || std::ranges::count(used, label) > 1; });
    std::ranges::sort(once);
    return join({axis_range(-ellipsis_rank, 0), once});
  }
  Labels labels = parse_labels(*text, ellipsis_rank);
  for (const int64_t label : labels) {
    require(has_label(used, label) && std::ranges::count(labels, label) == 1, "output subscript ",
            static_cast<char>(label), " must appear once, and in an input");
  }
  return labels;
}

// Stretches axes of size 1, so that each label has one size everywhere.
void broadcast_terms(std::vector<Term>& terms) {
  std::map<int64_t, int64_t> sizes;
  for (const auto& [tensor, labels] : terms) {
    for (const int64_t axis : all_axes(tensor)) {
      int64_t& size = sizes.try_emplace(labels[axis], 1).first->second;
      if (size == 1) size = tensor.dim(axis);
    }
  }
  for (auto& [tensor, labels] : terms) {
    Shape shape;
    for (const int64_t label : labels) shape.push_back(sizes[label]);
    tensor = broadcast_to(tensor, shape);
  }
}

// Takes the diagonal wherever a label repeats.
Term without_repeats(Term term) {
  auto& [x, labels] = term;
  for (int64_t axis = x.rank() - 1; axis > 0; --axis) {
    const int64_t first = axes_of({labels[axis]}, labels).front();
    if (first == axis) continue;
    const int64_t size = x.dim(axis);
    x = slice(merge_axes(move_axis(x, axis, first), first, first + 2), first, {0, size, size + 1});
    labels.erase(labels.begin() + axis);
  }
  return term;
}

Term summed_to(const Term& term, const Labels& needed) {
  const Axes axes = axes_of(filtered(term.labels, needed, false), term.labels);
  return {squeeze(sum(term.tensor, axes), axes), filtered(term.labels, needed, true)};
}

Tensor arranged(const Term& term, const Labels& order) {
  return permute(term.tensor, axes_of(order, term.labels));
}

// One batched matmul that sums over the labels which are not `needed` later.
Term contract(const Term& left, const Term& right, const Labels& needed) {
  const Term a = summed_to(left, join({needed, right.labels}));
  const Term b = summed_to(right, join({needed, left.labels}));
  const Labels shared = filtered(a.labels, b.labels, true);
  const Labels batch = filtered(shared, needed, true);
  const Labels inner = filtered(shared, needed, false);
  const Labels rows = filtered(a.labels, shared, false);
  const Labels columns = filtered(b.labels, shared, false);

  const Tensor x = arranged(a, join({batch, rows, inner}));
  const Tensor y = arranged(b, join({batch, inner, columns}));
  const int64_t rows_end = std::ssize(batch) + std::ssize(rows);
  const int64_t inner_end = std::ssize(batch) + std::ssize(inner);
  const auto as_matrices = [&](const Tensor& operand, int64_t middle) {
    return merge_axes(merge_axes(operand, middle, operand.rank()), std::ssize(batch), middle);
  };
  const Tensor product = matmul(as_matrices(x, rows_end), as_matrices(y, inner_end));
  return {
      reshape(product, join({sub_shape(x.shape(), 0, rows_end), sub_shape(y.shape(), inner_end)})),
      join({batch, rows, columns})};
}

Tensor einsum_op(Call& call) {
  auto equation = call.get<std::string>("equation");
  std::erase(equation, ' ');
  const std::string_view text = equation;
  const size_t arrow = text.find("->");
  std::vector<Term> terms = parse_terms(text.substr(0, arrow), call.inputs());
  const Labels output = output_labels(
      arrow == std::string_view::npos ? std::nullopt : std::optional(text.substr(arrow + 2)),
      labels_from(terms, 0));

  broadcast_terms(terms);
  Term result = without_repeats(terms.front());
  for (size_t i = 1; i < terms.size(); ++i) {
    result = contract(result, without_repeats(terms[i]), join({output, labels_from(terms, i + 1)}));
  }
  return arranged(summed_to(result, output), output);
}

const OpFamily kEinsum{{"Einsum", einsum_op}};

}  // namespace
}  // namespace parity
