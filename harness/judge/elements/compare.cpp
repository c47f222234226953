#include "judge/elements/compare.h"

#include <algorithm>

#include "core/vectors.h"
#include "judge/elements/chunks.h"
#include "judge/numbers.h"

namespace parity {
namespace {

constexpr int64_t kMostNotes = 3;

using Aspect = Difference::Aspect;

struct KeyFault {
  Aspect aspect;
  std::string key;
};

// Empty where two maps have the same keys. Those of each ascend.
std::optional<KeyFault> compare_key_sets(const HostTensor& got, const HostTensor& want) {
  if (const auto repeat = find_repeat(got)) return {{Aspect::RepeatedKey, got.text_at(*repeat)}};
  for (int64_t i = 0; i < std::max(got.size(), want.size()); ++i) {
    const bool has_both = i < std::min(got.size(), want.size());
    const auto order = has_both ? compare_keys(got, i, want, i) : want.size() - got.size();
    if (order > 0) return {{Aspect::MissingKey, want.text_at(i)}};
    if (order < 0) return {{Aspect::StrayKey, got.text_at(i)}};
  }
  return std::nullopt;
}

void name_by_keys(ElementErrors& errors, const HostTensor& keys) {
  const auto name = [&](WrongElement& element) { element.key = keys.text_at(element.index[0]); };
  std::ranges::for_each(errors.worst, name);
  if (errors.largest_absolute) name(*errors.largest_absolute);
  if (errors.largest_relative) name(*errors.largest_relative);
}

int64_t count_finite(std::span<const double> chunk) {
  return in_vectors([=] {
    int64_t count = 0;
    for (const double value : chunk) count += is_number(value) ? 1 : 0;
    return count;
  });
}

// Whether it is mostly NaN or infinite, and too large for an unlucky draw to explain that.
bool is_lost(const HostTensor& x) {
  if (!is_float(x.type()) || x.size() < kFewestTellingElements) return false;
  int64_t finite = 0;
  for_each_chunk<double>(
      x, [&](int64_t /*start*/, std::span<const double> chunk) { finite += count_finite(chunk); });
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
    if (!output_.at_padding.empty()) rule.at_padding = &output_.at_padding;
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
  Comparer(const Rules& rules, const OutputRule& output, Judgement& result)
      : rules_(rules),
        bounds_(output, rules.accuracy),
        knowable_(output.knowable),
        result_(result) {
    if (!bounds_.has_unstable_shape() || knowable_ != Knowable::Everything) return;
    knowable_ = Knowable::Type;
    result_.reserve(Doubt::WideBounds, {Remark::Kind::UnstableShape, output.name});
  }

  void compare_output(const std::string& name, const HostValue& got, const HostValue& want) {
    compare(name, got, want);
    int64_t elements = 0;
    want.for_each_tensor([&](const HostTensor& x) { elements += x.size(); });
    // A classifier gives a map for each row, and one row on a threshold does not spoil the rest.
    if (static_cast<double>(spoilt_elements_) > kMostBlindShare * static_cast<double>(elements)) {
      result_.reserve(Doubt::WideBounds, spoilt_.front());
    } else {
      result_.remarks.insert(result_.remarks.end(), spoilt_.begin(), spoilt_.end());
    }
  }

 private:
  void compare(const std::string& name, const HostValue& got, const HostValue& want) {
    if (got.which() != want.which())
      return add(Cause::Dtype, name, Aspect::Kind, got.kind(), want.kind());
    switch (want.which()) {
      case ValueKind::Nothing:
        return;
      case ValueKind::Tensor:
        return compare_tensors(name, got.tensor(), want.tensor());
      case ValueKind::Sequence:
        return compare_sequences(name, got.sequence(), want.sequence());
      case ValueKind::Map:
        return compare_maps(name, got.entries(), want.entries());
    }
  }

  void compare_sequences(const std::string& name, const HostValue::Sequence& gots,
                         const HostValue::Sequence& wants) {
    if (gots.size() != wants.size() && knowable_ != Knowable::Type)
      return add(Cause::Shape, name, Aspect::Length, str(gots.size()), str(wants.size()));
    for (size_t i = 0; i < std::min(gots.size(), wants.size()); ++i) {
      compare(str(name, "[", i, "]"), gots[i], wants[i]);
    }
  }

  void compare_maps(const std::string& name, const HostValue::Map& got,
                    const HostValue::Map& want) {
    if (got.keys.type() != want.keys.type()) {
      add(Cause::Dtype, name, Aspect::KeyType, str(got.keys.type()), str(want.keys.type()));
    } else if (const auto fault = compare_key_sets(got.keys, want.keys)) {
      add(Cause::Shape, name, fault->aspect, fault->key);
    } else {
      return compare_tensors(name, got.values, want.values, &want.keys);
    }
    bounds_.next(want.values);
  }

  void add(Cause cause, const std::string& name, Aspect aspect, std::string got = "",
           std::string want = "") {
    result_.differences.push_back({.cause = cause,
                                   .output = name,
                                   .aspect = aspect,
                                   .got = std::move(got),
                                   .want = std::move(want)});
  }

  void compare_tensors(const std::string& name, const HostTensor& got, const HostTensor& want,
                       const HostTensor* keys = nullptr) {
    const size_t before = result_.differences.size();
    const ElementRule rule = bounds_.next(want);
    const bool has_known_values = knowable_ == Knowable::Everything ||
                                  (knowable_ == Knowable::ShapeAndType && rule.ignored != nullptr);
    if (got.shape() != want.shape() && knowable_ != Knowable::Type) {
      add(Cause::Shape, name, Aspect::Shape, str(got.shape()), str(want.shape()));
    } else if (got.type() != want.type()) {
      add(Cause::Dtype, name, Aspect::Type, str(got.type()), str(want.type()));
    } else if ((got.storage() == DType::String) != (want.storage() == DType::String)) {
      add(Cause::Dtype, name, Aspect::Unstorable);
    } else if (knowable_ == Knowable::ShapeAndType && is_lost(got) && is_finite(HostValue(want))) {
      add(Cause::NonFinite, name, Aspect::Lost);
    } else if (!has_known_values || values_match(name, got, want, rule)) {
      check_storage(name, got);
    }
    if (result_.differences.size() == before) return;
    Difference& found = result_.differences.back();
    found.type = got.type();
    found.storage = got.storage();
    if (keys != nullptr && found.elements) name_by_keys(*found.elements, *keys);
  }

  bool values_match(const std::string& name, const HostTensor& got, const HostTensor& want,
                    const ElementRule& rule) {
    const ElementErrors errors = compare_elements(got, want, rule);
    const auto bits = rule.ignored == nullptr ? correct_bits(got, want) : std::nullopt;
    const WholeTensor whole = compare_whole(got, want, rule);
    result_.error_ratio = std::max(result_.error_ratio, errors.worst_ratio);
    result_.bits = fewer(result_.bits, bits);
    result_.resolution = std::max(result_.resolution, whole.resolution);
    Difference found{.cause = errors.non_finite > 0 ? Cause::NonFinite : Cause::Value,
                     .output = name,
                     .is_bounded = rule.bounds != nullptr,
                     .bits = bits,
                     .claim = rules_.precision};
    const auto is_lost = [&] {
      return rule.bounds != nullptr && is_float(want.type()) && errors.non_finite == 0 &&
             errors.worst_ratio <= kMostExcessWhereLost &&
             blind_spots(*rule.bounds, want).is_wholly_lost;
    };
    if (errors.wrong > 0 && !is_lost()) {
      found.elements = errors;
    } else if (whole.drift && !blind_spots(*rule.bounds, want).spoil_output) {
      found.aspect = Aspect::Drift;
      found.drift = whole.drift;
      result_.error_ratio = std::max(result_.error_ratio, whole.drift->ratio());
    } else {
      if (rule.bounds != nullptr) note_blind_spots(name, *rule.bounds, want);
      return true;
    }
    result_.differences.push_back(std::move(found));
    return false;
  }

  void note_blind_spots(const std::string& name, const TensorBounds& bounds,
                        const HostTensor& want) {
    const BlindSpots blind = blind_spots(bounds, want);
    if (!blind.spoil_output && blind.width > kNotableWidth)
      result_.remarks.push_back({Remark::Kind::WideBounds, name, "", blind.width});
    if (blind.count == 0) return;
    if (blind.spoil_output) spoilt_elements_ += want.size();
    (blind.spoil_output ? spoilt_ : result_.remarks)
        .push_back({Remark::Kind::BlindElements, name, "", 0, blind.count, want.size()});
  }

  void check_storage(const std::string& name, const HostTensor& got) {
    const DType declared = rules_.storage.of(got.type());
    if (got.storage() == declared && (!rules_.strict_dtypes || declared == got.type())) return;
    add(Cause::StorageDtype, name, Aspect::Storage, "",
        got.storage() != declared ? str(short_name_of(declared)) : "");
  }

  const Rules& rules_;
  BoundsReader bounds_;
  Knowable knowable_;
  Judgement& result_;
  std::vector<Remark> spoilt_;  // On the tensors whose bounds are too wide.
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
      result = result && count_finite(chunk) == std::ssize(chunk);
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

Judgement compare_outputs(const std::vector<HostValue>& got, const std::vector<HostValue>& want,
                          const Rules& rules) {
  Judgement result;
  if (got.size() != want.size()) {
    result.differences.push_back({.cause = Cause::Shape,
                                  .aspect = Aspect::OutputCount,
                                  .got = str(got.size()),
                                  .want = str(want.size())});
    return result;
  }
  for (size_t i = 0; i < want.size(); ++i) {
    const OutputRule& rule = rules.outputs.at(i);
    Comparer(rules, rule, result).compare_output(rule.name, got[i], want[i]);
    result.is_computed |= rule.bounds != nullptr;
  }
  if (const int64_t count = std::ssize(result.remarks); count > kMostNotes) {
    result.remarks.resize(kMostNotes - 1);
    result.remarks.push_back({.kind = Remark::Kind::More, .count = count - kMostNotes + 1});
  }
  std::ranges::stable_sort(result.differences, {}, &Difference::cause);
  return result;
}

}  // namespace parity
