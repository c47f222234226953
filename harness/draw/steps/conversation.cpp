#include "draw/steps/conversation.h"

#include <numeric>

#include "cases/resized_input.h"
#include "core/map_keys.h"
#include "judge/bounds/scrambled.h"
#include "judge/numbers.h"

namespace parity {
namespace {

// Shared caches are seldom exactly full.
constexpr int64_t kSpareRows = 3;

HostTensor without_first_row(const HostTensor& x, int64_t axis) {
  const int64_t inner = element_count(sub_shape(x.shape(), axis + 1));
  Ints kept;
  for (int64_t i = 0; i < x.size(); ++i) {
    if (i / inner % x.shape()[axis] > 0) kept.push_back(i);
  }
  return elements_at(x, kept).with_shape(with_dim(x.shape(), axis, x.shape()[axis] - 1));
}

int64_t drawn(int64_t seed, int64_t count) {
  return static_cast<int64_t>(bounds::scrambled(static_cast<uint64_t>(seed) + 1) % count);
}

}  // namespace

Conversation::Conversation(const StepPorts& ports, const Script& script)
    : ports_(ports), script_(script) {
  const bool pads = ports.takes_padding() && script.earlier_tokens == 0;
  const auto shortest = std::ssize(std::ranges::min(script.prompts, {}, &Ints::size));
  width_ = fresh_ = ports.fixed_tokens.value_or(pads ? script.longest_prompt() : shortest);
  for (const Ints& prompt : script.prompts) {
    Row& row = rows_.emplace_back(Row{std::ssize(rows_), {}, {prompt.begin(), prompt.end()}});
    while (std::ssize(row.tokens) < (pads ? std::ssize(prompt) : fresh_))
      row.tokens.push_back(next_token(row, std::nullopt));
  }
}

Ints Conversation::rows() const {
  Ints origins;
  for (const Row& row : rows_) origins.push_back(row.origin);
  return origins;
}

// As when one request of a batch has finished. At least two steps follow.
bool Conversation::drops_a_row() const {
  return script_.is_made_up && !ports_.fixed_rows && rows_.size() > 1 &&
         step_ == std::clamp<int64_t>(script_.steps - 2, 1, script_.longest_prompt());
}

int64_t Conversation::next_token(Row& row, const std::optional<HostTensor>& logits) const {
  if (!row.waiting.empty()) {
    const int64_t token = row.waiting.front();
    row.waiting.pop_front();
    return token;
  }
  if (!logits) return drawn(row.origin + (std::ssize(row.tokens) << 16), ports_.vocabulary);
  std::vector<double> scores = logits->values<double>();
  scores.resize(std::min<size_t>(scores.size(), ports_.vocabulary));
  // After a made-up prompt a model may stick at one token, which would hide a misplaced one.
  if (script_.is_made_up && row.tokens.back() < std::ssize(scores))
    scores[row.tokens.back()] = -INFINITY;
  return std::ranges::max_element(scores) - scores.begin();
}

void Conversation::advance(const HostTensor* logits) {
  const int64_t more = ports_.fixed_tokens.value_or(1);
  for (size_t i = 0; i < rows_.size(); ++i) {
    Row& row = rows_[i];
    row.tokens.push_back(
        next_token(row, logits != nullptr ? at_token(*logits, fresh_, i) : std::nullopt));
    for (int64_t rest = 1; rest < more; ++rest) row.tokens.push_back(next_token(row, std::nullopt));
  }
  if (drops_a_row()) rows_.erase(rows_.begin());
  width_ += fresh_ = more;
  ++step_;
}

std::optional<int64_t> Conversation::index_at(const Row& row, int64_t column, int64_t fresh) const {
  const int64_t count = std::ssize(row.tokens);
  const int64_t index = ports_.counts_tokens && fresh == width_ ? column : count - fresh + column;
  return index >= 0 && index < count ? std::optional(index) : std::nullopt;
}

// For a column of the mask, which has the earlier tokens too.
bool Conversation::is_visible(const Row& row, int64_t column) const {
  return column < script_.earlier_tokens || index_at(row, column - script_.earlier_tokens, width_);
}

int64_t Conversation::offset_of(const HostTensor& output, int64_t tokens, size_t row,
                                int64_t from_last) const {
  const int64_t of_row = output.size() / std::ssize(rows_);
  const bool has_tokens = output.shape().size() > 2 && output.shape()[1] == tokens;
  const int64_t last =
      ports_.counts_tokens && tokens == width_ ? std::ssize(rows_[row].tokens) - 1 : tokens - 1;
  return static_cast<int64_t>(row) * of_row +
         (has_tokens ? (last - from_last) * of_row / tokens : 0);
}

std::optional<HostTensor> Conversation::at_token(const HostTensor& output, int64_t tokens,
                                                 size_t row, int64_t from_last) const {
  const Shape& shape = output.shape();
  if (shape.size() < 2 || shape[0] != std::ssize(rows_) || output.size() == 0) return std::nullopt;
  const bool has_tokens = shape.size() > 2 && shape[1] == tokens;
  if (!has_tokens && (from_last > 0 || (shape.size() > 2 && shape[1] > 1))) return std::nullopt;
  Ints positions(output.size() / shape[0] / (has_tokens ? tokens : 1));
  std::iota(positions.begin(), positions.end(), offset_of(output, tokens, row, from_last));
  return elements_at(output, positions);
}

int64_t Conversation::capacity() const {
  return script_.longest_prompt() + (script_.steps + 1) * ports_.fixed_tokens.value_or(1) +
         kSpareRows;
}

Shape Conversation::shape_of(const StepInput& input, int64_t fresh, int64_t total) const {
  Shape shape = input.first.shape();
  if (input.batch_axis) shape[*input.batch_axis] = std::ssize(rows_);
  if (input.step_axis) shape[*input.step_axis] = fresh;
  if (input.total_axis) shape[*input.total_axis] = total;
  return shape;
}

Feeds Conversation::first_state() const {
  Feeds state;
  for (const StepInput& input : ports_.inputs) {
    if (input.role != StepRole::State) continue;
    const Shape shape = shape_of(
        input, 0, script_.start == Script::Start::Shared ? capacity() : script_.earlier_tokens);
    const DType type = input.first.type();
    HostTensor zeros(type, input.first.storage(), shape);
    if (script_.start != Script::Start::Seeded || input.first.size() == 0) {
      state.push_back({input.name, zeros});
      continue;
    }
    Ints positions(zeros.size());
    for (int64_t i = 0; i < zeros.size(); ++i) positions[i] = drawn(i, input.first.size());
    state.push_back({input.name, elements_at(input.first, positions).with_shape(shape)});
  }
  return state;
}

Feeds Conversation::state_after(const Feeds& state, const OutputLookup& outputs) const {
  Feeds next;
  for (const StepInput& input : ports_.inputs) {
    if (input.role != StepRole::State) continue;
    const HostTensor* made = outputs(input.output);
    require(made != nullptr, "its state has no output \"", input.output, '"');
    // A merged decoder returns its encoder's keys once, and empty tensors from then on.
    const bool is_kept = made->size() == 0 && !input.total_axis;
    HostTensor x = is_kept ? state[next.size()].value.tensor()
                           : made->with_type(input.first.type()).stored_as(input.first.storage());
    if (drops_a_row()) {
      require(std::ssize(x.shape()) > *input.batch_axis &&
                  x.shape()[*input.batch_axis] == std::ssize(rows_),
              "its state \"", input.output, "\" has shape ", x.shape());
      x = without_first_row(x, *input.batch_axis);
    }
    next.push_back({input.name, x});
  }
  return next;
}

// `within` counts the elements of one token.
double Conversation::element_of(const StepInput& input, const Ints& index, int64_t within,
                                int64_t fresh) const {
  const Row& row = input.batch_axis ? rows_[index[*input.batch_axis]] : rows_.back();
  const int64_t column = input.step_axis ? index[*input.step_axis] : fresh - 1;
  const std::optional<int64_t> own = index_at(row, column, fresh);
  const int64_t token = own ? row.tokens[*own] : 0;
  const int64_t earlier = script_.earlier_tokens;
  const int64_t past = earlier + width_ - fresh;
  int64_t number = 0;
  switch (input.role) {
    case StepRole::Features:
      return input.first.at((drawn(token, input.first.size()) + within) % input.first.size())
          .as<double>();
    case StepRole::Ids:
      number = token;
      break;
    case StepRole::Mask:
      number = (input.step_axis ? own.has_value() : is_visible(row, index.back())) ? 1 : 0;
      break;
    case StepRole::Bias: {
      const bool is_seen = is_visible(row, index.back()) && index.back() <= past + column;
      if (is_float(input.first.type())) return is_seen ? 0 : -kLeastMask;
      number = is_seen ? 1 : 0;
      break;
    }
    case StepRole::Positions:
      number =
          script_.first_position + (input.batch_axis ? earlier + own.value_or(0) : past + column);
      break;
    case StepRole::PastLength:
      number = past;
      break;
    case StepRole::LastToken:
    case StepRole::RowLength:
      number = earlier + std::ssize(row.tokens) - (input.role == StepRole::LastToken ? 1 : 0);
      break;
    case StepRole::TotalLength:
      number = past + fresh;
      break;
    case StepRole::HasPast:
      number = past > 0 ? 1 : 0;
      break;
    case StepRole::State:
    case StepRole::Context:
    case StepRole::TokenTypes:
      break;
  }
  return static_cast<double>(number);
}

HostTensor Conversation::context_of(const StepInput& input) const {
  if (!input.batch_axis) return input.first;
  const Shape whole = with_dim(input.first.shape(), *input.batch_axis, std::ssize(script_.prompts));
  const HostTensor x = resized_input(input.first, whole, false);
  return rows_.size() < script_.prompts.size() ? without_first_row(x, *input.batch_axis) : x;
}

// Once a prompt's padding is in a cache it is only copied, unless the cache is kept by count.
std::shared_ptr<const Padding> Conversation::padding_of(int64_t fresh) const {
  const bool is_first = fresh == width_;
  const bool is_shared = script_.start == Script::Start::Shared;
  Padding padding{
      .shape = {std::ssize(rows_), is_shared ? capacity() : script_.earlier_tokens + width_},
      .new_tokens = is_first ? fresh : 0,
      .starts_with_new = is_shared};
  for (const Row& row : rows_) {
    for (int64_t column = 0; column < padding.shape[1]; ++column)
      padding.is_padding.push_back(!is_visible(row, column));
  }
  const bool is_open =
      (is_first || ports_.counts_tokens) && std::ranges::count(padding.is_padding, true) > 0;
  return is_open ? std::make_shared<const Padding>(std::move(padding)) : nullptr;
}

DataSet Conversation::inputs(const Feeds& state, int64_t fresh) const {
  const std::string run = fresh == fresh_ ? str("step ", step_) : "one pass";
  DataSet data{.name = run + (script_.name.empty() ? "" : " " + script_.name),
               .padding = padding_of(fresh)};
  auto next_state = state.begin();
  for (const StepInput& input : ports_.inputs) {
    if (input.role == StepRole::State || input.role == StepRole::Context) {
      data.inputs.push_back(input.role == StepRole::State ? *next_state++
                                                          : Feed{input.name, context_of(input)});
      continue;
    }
    const Shape shape = shape_of(input, fresh, script_.earlier_tokens + width_);
    std::vector<double> values(element_count(shape));
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      const Ints index = unravel(i, shape);
      int64_t within = 0;
      for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
        if (axis != input.batch_axis && axis != input.step_axis)
          within = within * shape[axis] + index[axis];
      }
      values[i] = element_of(input, index, within, fresh);
    }
    const DType type = input.first.type();
    data.inputs.push_back({input.name, HostTensor::of(type, shape, values).stored_as(type)});
  }
  return data;
}

}  // namespace parity
