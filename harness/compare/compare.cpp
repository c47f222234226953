#include "compare/compare.h"

#include <algorithm>
#include <iomanip>

#include "compare/chunks.h"

namespace parity {
namespace {

std::string type_and_storage(const HostTensor& tensor) {
  if (tensor.storage() == tensor.type()) return str(tensor.type());
  return str(tensor.type(), ", stored as ", short_name_of(tensor.storage()));
}

std::string describe(const std::string& name, const HostTensor& got, const ElementErrors& errors) {
  const WrongElement& worst = errors.worst.front();
  std::string text = str(name, worst.index.empty() ? "" : str(worst.index), ": got ", worst.got,
                         ", want ", worst.want, " (", type_and_storage(got), "); ", errors.wrong,
                         " of ", errors.count, " wrong");
  if (is_float(got.type()) && std::isfinite(worst.absolute_error)) {
    text += str(std::setprecision(3), "; error ", worst.absolute_error, ", relative ",
                worst.relative_error, ", ", worst.ulp_error, " ULP");
  }
  return text;
}

class Comparer {
 public:
  Comparer(const Rules& rules, Comparison& result) : rules_(rules), result_(result) {}

  void compare(const std::string& name, const HostValue& got, const HostValue& want,
               Knowable knowable) {
    if (got.which() != want.which()) {
      return add(Cause::Dtype, name, str("got ", got.kind(), ", want ", want.kind()));
    }
    switch (want.which()) {
      case ValueKind::Nothing:
        return;
      case ValueKind::Tensor:
        return compare_tensors(name, got.tensor(), want.tensor(), knowable);
      case ValueKind::Sequence:
        return compare_sequences(name, got.sequence(), want.sequence(), knowable);
    }
  }

 private:
  void compare_sequences(const std::string& name, const HostValue::Sequence& gots,
                         const HostValue::Sequence& wants, Knowable knowable) {
    if (gots.size() != wants.size() && knowable != Knowable::Type) {
      return add(Cause::Shape, name, str("got ", gots.size(), " items, want ", wants.size()));
    }
    for (size_t i = 0; i < std::min(gots.size(), wants.size()); ++i) {
      compare(str(name, "[", i, "]"), gots[i], wants[i], knowable);
    }
  }

  void add(Cause cause, const std::string& name, const std::string& text) {
    result_.differences.push_back({cause, name, str(name, ": ", text)});
  }

  void compare_tensors(const std::string& name, const HostTensor& got, const HostTensor& want,
                       Knowable knowable) {
    const size_t before = result_.differences.size();
    if (got.shape() != want.shape() && knowable != Knowable::Type) {
      add(Cause::Shape, name, str("got shape ", got.shape(), ", want ", want.shape()));
    } else if (got.type() != want.type()) {
      add(Cause::Dtype, name, str("got type ", got.type(), ", want ", want.type()));
    } else if ((got.storage() == DType::String) != (want.storage() == DType::String)) {
      add(Cause::Dtype, name, str(got.type(), " cannot be stored as ", got.storage()));
    } else if (knowable != Knowable::Everything || values_match(name, got, want)) {
      check_storage(name, got);
    }
    if (result_.differences.size() > before) {
      result_.differences.back().type = got.type();
      result_.differences.back().storage = got.storage();
    }
  }

  bool values_match(const std::string& name, const HostTensor& got, const HostTensor& want) {
    const ElementErrors errors = compare_elements(got, want, rules_.accuracy);
    result_.worst_ratio = std::max(result_.worst_ratio, errors.worst_ratio);
    if (errors.wrong == 0) return true;
    result_.differences.push_back({.cause = errors.non_finite > 0 ? Cause::NonFinite : Cause::Value,
                                   .output = name,
                                   .message = describe(name, got, errors),
                                   .elements = errors});
    return false;
  }

  void check_storage(const std::string& name, const HostTensor& got) {
    const DType declared = rules_.storage.of(got.type());
    if (got.storage() == declared && (!rules_.strict_dtypes || declared == got.type())) return;
    std::string text = str(got.type(), " stored as ", short_name_of(got.storage()));
    if (got.storage() != declared) text += str(", but declared as ", short_name_of(declared));
    add(Cause::StorageDtype, name, text);
  }

  const Rules& rules_;
  Comparison& result_;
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

Comparison compare_outputs(const std::vector<HostValue>& got, const std::vector<HostValue>& want,
                           const Rules& rules) {
  Comparison result;
  if (got.size() != want.size()) {
    result.differences.push_back(
        {Cause::Shape, "", str("got ", got.size(), " outputs, want ", want.size())});
    return result;
  }
  Comparer comparer(rules, result);
  for (size_t i = 0; i < want.size(); ++i) {
    const OutputRule& rule = rules.outputs.at(i);
    comparer.compare(rule.name, got[i], want[i], rule.knowable);
  }
  std::ranges::stable_sort(result.differences, {}, &Difference::cause);
  return result;
}

}  // namespace parity
