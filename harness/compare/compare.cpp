#include "compare/compare.h"

#include <algorithm>
#include <iomanip>

#include "compare/chunks.h"

namespace parity {
namespace {

constexpr double kNotableWidth = 0.05;
// Of the elements of a sequence, as within one tensor.
constexpr double kMostSpoiltShare = 0.1;
constexpr size_t kMostNotes = 3;

std::string type_and_storage(const HostTensor& tensor) {
  if (tensor.storage() == tensor.type()) return str(tensor.type());
  return str(tensor.type(), ", stored as ", short_name_of(tensor.storage()));
}

// A tensor as messages call it. The values of a map have its keys.
struct Subject {
  const std::string& name;
  const HostTensor* keys = nullptr;

  std::string element(const Ints& index) const {
    if (keys != nullptr) return str(name, "[", keys->text_at(index.front()), "]");
    return index.empty() ? name : str(name, index);
  }
};

// Empty where two maps have the same keys. Those of each ascend.
std::string describe_keys(const HostTensor& got, const HostTensor& want) {
  if (const auto repeat = find_repeat(got))
    return str("key ", got.text_at(*repeat), " is repeated");
  for (int64_t i = 0; i < std::max(got.size(), want.size()); ++i) {
    const bool has_both = i < std::min(got.size(), want.size());
    const auto order = has_both ? compare_keys(got, i, want, i) : want.size() - got.size();
    if (order > 0) return str("key ", want.text_at(i), " is missing");
    if (order < 0) return str("key ", got.text_at(i), " is not expected");
  }
  return "";
}

std::string describe(const Subject& subject, const HostTensor& got, const ElementErrors& errors) {
  const WrongElement& worst = errors.worst.front();
  std::string text =
      str(subject.element(worst.index), ": got ", worst.got, ", want ", worst.want, " (",
          type_and_storage(got), "); ", errors.wrong, " of ", errors.count, " wrong");
  if (is_float(got.type()) && std::isfinite(worst.absolute_error)) {
    text += str(std::setprecision(3), "; error ", worst.absolute_error);
    // Against a zero, the other two measures say nothing.
    if (std::isfinite(worst.relative_error))
      text += str(std::setprecision(3), ", relative ", worst.relative_error, ", ", worst.ulp_error,
                  " ULP");
  }
  return text;
}

// The element that a message quotes need not be the one with the largest error of either kind.
std::string describe_largest(const Subject& subject, const ElementErrors& errors) {
  if (errors.wrong == 1 || !errors.largest_absolute) return "";
  std::string text =
      str("; that element is the furthest past its tolerance, and the largest error is ",
          std::setprecision(3), errors.largest_absolute->absolute_error, " at ",
          subject.element(errors.largest_absolute->index));
  if (const auto& relative = errors.largest_relative) {
    text += str(", the largest relative error ", std::setprecision(3), relative->relative_error,
                " at ", subject.element(relative->index));
  }
  return text;
}

// Whether it is mostly NaN or infinite, and too large for an unlucky draw to explain that.
bool is_lost(const HostTensor& x) {
  constexpr int64_t kFewestElements = 16;
  if (!is_float(x.type()) || x.size() < kFewestElements) return false;
  int64_t finite = 0;
  for_each_chunk<double>(x, [&](int64_t /*start*/, std::span<const double> chunk) {
    finite += std::ranges::count_if(chunk, [](double value) { return std::isfinite(value); });
  });
  return 2 * finite < x.size();
}

// Hands out an output's bounds, one tensor at a time.
class BoundsReader {
 public:
  BoundsReader(const OutputRule& output, const Accuracy& accuracy)
      : output_(output), accuracy_(accuracy) {
    if (!output.bounds) return;
    output.bounds->for_each_tensor([&](const TensorBounds& own) { bounds_.push_back(&own); });
  }

  bool has_unstable_shape() const {
    return std::ranges::any_of(bounds_, &TensorBounds::has_unstable_shape);
  }

  // Where `cpu` gave another shape than `want` has, its runs say nothing about it.
  ElementRule next(const HostTensor& want) {
    ElementRule rule(accuracy_);
    if (next_ < bounds_.size() && bounds_[next_]->shape == want.shape())
      rule.bounds = bounds_[next_];
    ++next_;
    const std::vector<bool>* random = output_.random_elements.get();
    if (random != nullptr && std::ssize(*random) == want.size()) rule.ignored = random;
    return rule;
  }

 private:
  const OutputRule& output_;
  const Accuracy& accuracy_;
  std::vector<const TensorBounds*> bounds_;
  size_t next_ = 0;
};

// Compares one output.
class Comparer {
 public:
  Comparer(const Rules& rules, const OutputRule& output, Comparison& result)
      : rules_(rules),
        bounds_(output, rules.accuracy),
        knowable_(output.knowable),
        result_(result) {
    if (!bounds_.has_unstable_shape() || knowable_ != Knowable::Everything) return;
    knowable_ = Knowable::Type;
    result_.unverifiable.push_back(str(output.name, ": rounding alone can change its shape"));
  }

  void compare_output(const std::string& name, const HostValue& got, const HostValue& want) {
    compare(name, got, want);
    int64_t elements = 0;
    want.for_each_tensor([&](const HostTensor& x) { elements += x.size(); });
    // A classifier gives a map for each row, and one row on a threshold does not spoil the rest.
    const bool is_spoilt =
        static_cast<double>(spoilt_elements_) > kMostSpoiltShare * static_cast<double>(elements);
    std::vector<std::string>& list = is_spoilt ? result_.unverifiable : notes_;
    list.insert(list.end(), spoilt_.begin(), spoilt_.end());
    result_.partly_checked.insert(result_.partly_checked.end(), notes_.begin(), notes_.end());
  }

 private:
  void compare(const std::string& name, const HostValue& got, const HostValue& want) {
    if (got.which() != want.which()) {
      return add(Cause::Dtype, name, str("got ", got.kind(), ", want ", want.kind()));
    }
    switch (want.which()) {
      case ValueKind::Nothing:
        return;
      case ValueKind::Tensor:
        return compare_tensors({name}, got.tensor(), want.tensor());
      case ValueKind::Sequence:
        return compare_sequences(name, got.sequence(), want.sequence());
      case ValueKind::Map:
        return compare_maps(name, got.entries(), want.entries());
    }
  }

  void compare_sequences(const std::string& name, const HostValue::Sequence& gots,
                         const HostValue::Sequence& wants) {
    if (gots.size() != wants.size() && knowable_ != Knowable::Type) {
      return add(Cause::Shape, name, str("got ", gots.size(), " items, want ", wants.size()));
    }
    for (size_t i = 0; i < std::min(gots.size(), wants.size()); ++i) {
      compare(str(name, "[", i, "]"), gots[i], wants[i]);
    }
  }

  void compare_maps(const std::string& name, const HostValue::Map& got,
                    const HostValue::Map& want) {
    if (got.keys.type() != want.keys.type()) {
      add(Cause::Dtype, name, str("got keys of ", got.keys.type(), ", want ", want.keys.type()));
    } else if (const std::string fault = describe_keys(got.keys, want.keys); !fault.empty()) {
      add(Cause::Shape, name, fault);
    } else {
      return compare_tensors({name, &want.keys}, got.values, want.values);
    }
    bounds_.next(want.values);
  }

  void add(Cause cause, const std::string& name, const std::string& text) {
    result_.differences.push_back({cause, name, str(name, ": ", text)});
  }

  void compare_tensors(const Subject& subject, const HostTensor& got, const HostTensor& want) {
    const std::string& name = subject.name;
    const size_t before = result_.differences.size();
    const ElementRule rule = bounds_.next(want);
    const bool has_known_values = knowable_ == Knowable::Everything ||
                                  (knowable_ == Knowable::ShapeAndType && rule.ignored != nullptr);
    if (got.shape() != want.shape() && knowable_ != Knowable::Type) {
      add(Cause::Shape, name, str("got shape ", got.shape(), ", want ", want.shape()));
    } else if (got.type() != want.type()) {
      add(Cause::Dtype, name, str("got type ", got.type(), ", want ", want.type()));
    } else if ((got.storage() == DType::String) != (want.storage() == DType::String)) {
      add(Cause::Dtype, name, str(got.type(), " cannot be stored as ", got.storage()));
    } else if (knowable_ == Knowable::ShapeAndType && is_lost(got) && is_finite(HostValue(want))) {
      add(Cause::NonFinite, name, "most elements are not finite, and every expected one is");
    } else if (!has_known_values || values_match(subject, got, want, rule)) {
      check_storage(name, got);
    }
    if (result_.differences.size() > before) {
      result_.differences.back().type = got.type();
      result_.differences.back().storage = got.storage();
    }
  }

  bool values_match(const Subject& subject, const HostTensor& got, const HostTensor& want,
                    const ElementRule& rule) {
    const std::string& name = subject.name;
    const ElementErrors errors = compare_elements(got, want, rule);
    result_.worst_ratio = std::max(result_.worst_ratio, errors.worst_ratio);
    const auto bits = rule.ignored == nullptr ? correct_bits(got, want) : std::nullopt;
    result_.bits = fewer(result_.bits, bits);
    if (errors.wrong == 0) {
      if (rule.bounds != nullptr) note_blind_spots(name, *rule.bounds, want);
      return true;
    }
    std::string message = describe(subject, got, errors);
    if (rule.bounds != nullptr && std::isfinite(errors.worst_ratio) &&
        std::isfinite(errors.worst.front().relative_error)) {
      message += str(", ", std::setprecision(3), errors.worst_ratio, " times what rounding allows");
    }
    message += describe_largest(subject, errors);
    if (bits && errors.non_finite == 0) {
      const std::string likeness = describe_bits(*bits, rules_.precision);
      if (!likeness.empty()) message += "; " + likeness;
    }
    result_.differences.push_back({.cause = errors.non_finite > 0 ? Cause::NonFinite : Cause::Value,
                                   .output = name,
                                   .message = message,
                                   .elements = errors});
    return false;
  }

  void note_blind_spots(const std::string& name, const TensorBounds& bounds,
                        const HostTensor& want) {
    const BlindSpots blind = blind_spots(bounds, want);
    if (!blind.spoil_output && blind.width > kNotableWidth) {
      notes_.push_back(str(name, ": rounding alone can move it by about ",
                           std::lround(100 * blind.width),
                           "% of its size, so smaller faults pass"));
    }
    if (blind.count == 0) return;
    if (blind.spoil_output) spoilt_elements_ += want.size();
    (blind.spoil_output ? spoilt_ : notes_)
        .push_back(str(name, ": the bound on rounding is as large as the signal at ", blind.count,
                       " of ", want.size(), " elements"));
  }

  void check_storage(const std::string& name, const HostTensor& got) {
    const DType declared = rules_.storage.of(got.type());
    if (got.storage() == declared && (!rules_.strict_dtypes || declared == got.type())) return;
    std::string text = str(got.type(), " stored as ", short_name_of(got.storage()));
    if (got.storage() != declared) text += str(", but declared as ", short_name_of(declared));
    add(Cause::StorageDtype, name, text);
  }

  const Rules& rules_;
  BoundsReader bounds_;
  Knowable knowable_;
  Comparison& result_;
  // On the tensors whose bounds are too wide, and on those that only deserve a warning.
  std::vector<std::string> spoilt_;
  std::vector<std::string> notes_;
  int64_t spoilt_elements_ = 0;
};

}  // namespace

bool has_same_form(const HostValue& a, const HostValue& b) {
  return all_tensor_pairs(a, b, [](const HostTensor& x, const HostTensor& y) {
    return x.shape() == y.shape() && x.type() == y.type();
  });
}

bool is_finite(const HostValue& value) {
  bool result = true;
  value.for_each_tensor([&](const HostTensor& x) {
    if (!is_float(x.type())) return;
    for_each_chunk<double>(x, [&](int64_t /*start*/, std::span<const double> chunk) {
      result = result && std::ranges::all_of(chunk, [](double v) { return std::isfinite(v); });
    });
  });
  return result;
}

std::vector<bool> wrong_elements(const HostValue& got, const HostValue& want,
                                 const OutputRule& output, const Accuracy& accuracy) {
  std::vector<bool> flags;
  BoundsReader bounds(output, accuracy);
  all_tensor_pairs(got, want, [&](const HostTensor& x, const HostTensor& wanted) {
    const std::vector<bool> own = wrong_elements(x, wanted, bounds.next(wanted));
    flags.insert(flags.end(), own.begin(), own.end());
    return true;
  });
  return flags;
}

Comparison compare_outputs(const std::vector<HostValue>& got, const std::vector<HostValue>& want,
                           const Rules& rules) {
  Comparison result;
  if (got.size() != want.size()) {
    result.differences.push_back(
        {Cause::Shape, "", str("got ", got.size(), " outputs, want ", want.size())});
    return result;
  }
  for (size_t i = 0; i < want.size(); ++i) {
    const OutputRule& rule = rules.outputs.at(i);
    Comparer(rules, rule, result).compare_output(rule.name, got[i], want[i]);
  }
  if (const size_t count = result.partly_checked.size(); count > kMostNotes) {
    result.partly_checked.resize(kMostNotes - 1);
    result.partly_checked.push_back(str("there are ", count - kMostNotes + 1, " more such notes"));
  }
  std::ranges::stable_sort(result.differences, {}, &Difference::cause);
  return result;
}

}  // namespace parity
