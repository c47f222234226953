#include "diagnosis/narrowing.h"

#include <algorithm>

#include "judge/elements/compare.h"

namespace parity {
namespace {

// Each costs a run of the model.
constexpr size_t kMostSuspects = 16;

// What a backend does with an input or a float that does not fit. Its arithmetic wraps either way.
enum class OnUpload : uint8_t { Saturates, Wraps };

struct Finding {
  const Node* origin;  // Null for an input or an initializer.
  std::string source;  // Empty for a node's result.
  Loss loss;
  bool is_overflow;  // Otherwise a float only loses precision.
};

// Slice's ends and the like use the ends of int64 to mean "no bound".
bool means_unbounded(const Scalar& value, DType type) {
  return type == DType::Int64 &&
         (value.as<int64_t>() == INT64_MAX || value.as<int64_t>() <= INT64_MIN + 1);
}

HostTensor wrapped_into(const HostTensor& wide, DType storage) {
  if (is_float(wide.type())) {
    std::vector<double> values = wide.values<double>();
    for (double& value : values) value = round_to_float(value, storage);
    return HostTensor::of(wide.type(), wide.shape(), values);
  }
  if (!is_integer(storage)) return wide.stored_as(storage);
  const HostTensor full =
      wide.stored_as(is_signed_integer(wide.type()) ? DType::Int64 : DType::UInt64);
  Ints values(full.elements<int64_t>().begin(), full.elements<int64_t>().end());
  const uint64_t range = integer_max(storage) - integer_min(storage);
  const auto low = static_cast<uint64_t>(integer_min(storage));
  for (int64_t& value : values) value = static_cast<int64_t>(((value - low) & range) + low);
  return HostTensor::of(wide.type(), wide.shape(), values);
}

// Notes each value that the storage would change, and may change it in the same way.
class Narrower final : public Observer {
 public:
  explicit Narrower(const StorageTypes& storage) : storage_(storage) {}
  // With `only`, every other value stays wide.
  Narrower(const StorageTypes& storage, OnUpload upload, const Finding* only = nullptr)
      : storage_(storage), upload_(upload), only_(only) {}

  const std::vector<Finding>& findings() const { return findings_; }

  void on_source(const std::string& name, Value& value) override {
    narrow(value,
           {.source = name,
            .loss = {.description = str("input \"", name, "\" holds"), .is_in_source = true}});
  }

  void after_node(const Site& site, const Values& inputs, Values& outputs) override {
    const NodeRef& node = site.model_node().ref;
    for (Finding& finding : findings_) {
      if (!finding.loss.node && std::ranges::count(site.node.inputs, finding.source) > 0) {
        finding.loss.node = node;
      }
    }
    const bool reads_floats =
        !inputs.empty() && inputs[0].is_tensor() && is_float(inputs[0].tensor().type());
    for (Value& output : outputs) {
      narrow(output, {&site.node, "", {node, str("node ", node.name, " (", node.op, ") makes")}},
             reads_floats);
    }
  }

 private:
  void narrow(Value& value, const Finding& place, bool is_from_floats = false) {
    value = value.map([&](const Tensor& x) -> Tensor {
      if (!storage_.narrows(x.type())) return x;
      const DType storage = storage_.of(x.type());
      const HostTensor wide = snapshot(x).tensor();
      const auto misfit = wide.largest_misfit(storage);
      if (!upload_ && (!misfit || means_unbounded(*misfit, x.type()))) return x;
      if (!misfit && !is_float(x.type())) return x;
      note(place, misfit, x.type());
      const bool is_chosen =
          only_ == nullptr || (only_->origin == place.origin && only_->source == place.source);
      if (!upload_ || !is_chosen) return x;
      const bool is_converted =
          x.host_copy() != nullptr || (is_from_floats && is_integer(x.type()));
      const bool saturates = is_converted && upload_ == OnUpload::Saturates;
      return {x.workspace(), saturates ? wide.stored_as(storage) : wrapped_into(wide, storage)};
    });
  }

  void note(Finding finding, const std::optional<Scalar>& misfit, DType type) {
    const auto is_same = [&](const Finding& other) {
      return other.origin == finding.origin && other.source == finding.source &&
             (other.is_overflow || !misfit);
    };
    if (std::ranges::any_of(findings_, is_same)) return;
    const std::string_view storage = short_name_of(storage_.of(type));
    finding.loss.type = type;
    finding.is_overflow = misfit.has_value();
    finding.loss.description +=
        misfit ? str(" ", misfit->to_string(), ", which does not fit ", storage)
               : str(" ", type, " values that need more precision than ", storage, " has");
    findings_.push_back(std::move(finding));
  }

  const StorageTypes& storage_;
  std::optional<OnUpload> upload_;
  const Finding* only_ = nullptr;
  std::vector<Finding> findings_;
};

using OutputsOrFailure = std::optional<HostValues>;  // Empty after an error.

OutputsOrFailure attempt(Walker& wide, const Feeds& feeds, Narrower& narrower) {
  try {
    return wide.walk(feeds, narrower);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool has_wrong_values(const OutputsOrFailure& outcome, const HostValues& want, Judge& judge,
                      const Terms& terms) {
  return !outcome || !judge.decide(*outcome, want, terms).values_match();
}

// Whether `narrowed` is wrong wherever `got` is.
bool explains(const OutputsOrFailure& narrowed, const HostValues* got, const HostValues& want,
              Judge& judge, const Terms& terms) {
  if (!narrowed || got == nullptr) return !narrowed;
  if (got->size() != want.size()) return false;
  for (size_t i = 0; i < want.size(); ++i) {
    if (!has_same_form((*narrowed)[i], want[i])) continue;
    if (!has_same_form((*got)[i], want[i]) ||
        !std::ranges::equal(judge.wrong_elements(i, (*got)[i], want[i], terms),
                            judge.wrong_elements(i, (*narrowed)[i], want[i], terms),
                            [](bool is_wrong, bool is_spoilt) { return is_spoilt || !is_wrong; }))
      return false;
  }
  return has_wrong_values(narrowed, want, judge, terms);
}

}  // namespace

bool narrows_anything(const StorageTypes& storage) {
  return std::ranges::any_of(all_dtypes(), [&](DType type) { return storage.narrows(type); });
}

std::optional<Loss> find_overflow(Walker& wide, const Feeds& feeds, const StorageTypes& storage) {
  Narrower watcher(storage);
  attempt(wide, feeds, watcher);
  if (watcher.findings().empty()) return std::nullopt;
  return watcher.findings().front().loss;
}

std::optional<Loss> explain_by_narrowing(Walker& wide, Judge& judge, const HostValues* got,
                                         const HostValues& want, const Terms& terms) {
  // The wide run is judged as leniently as the narrow backend was.
  const Feeds& feeds = judge.subject().feeds;
  Terms lenient = terms;
  lenient.accuracy.float64_relative.reset();
  Narrower watcher(terms.backend.storage);
  if (has_wrong_values(attempt(wide, feeds, watcher), want, judge, lenient)) return std::nullopt;

  for (const OnUpload upload : {OnUpload::Saturates, OnUpload::Wraps}) {
    Narrower everywhere(terms.backend.storage, upload);
    if (!explains(attempt(wide, feeds, everywhere), got, want, judge, lenient)) continue;
    std::vector<Finding> suspects = everywhere.findings();
    if (suspects.empty()) return std::nullopt;
    std::ranges::stable_partition(suspects, &Finding::is_overflow);
    for (size_t i = 0; i < std::min(suspects.size(), kMostSuspects); ++i) {
      Narrower alone(terms.backend.storage, upload, &suspects[i]);
      if (has_wrong_values(attempt(wide, feeds, alone), want, judge, lenient))
        return suspects[i].loss;
    }
    return suspects.front().loss;
  }
  return std::nullopt;
}

std::vector<DType> types_to_widen(Walker& wide, Judge& judge, const HostValues& want,
                                  const Terms& terms, DType first) {
  const Feeds& feeds = judge.subject().feeds;
  Terms lenient = terms;
  lenient.accuracy.float64_relative.reset();
  StorageTypes storage = terms.backend.storage;
  std::vector<DType> types{first};
  while (true) {
    storage.set(types.back(), types.back());
    Narrower rest(storage, OnUpload::Saturates);
    if (!has_wrong_values(attempt(wide, feeds, rest), want, judge, lenient) ||
        rest.findings().empty())
      break;
    const auto overflow = std::ranges::find_if(rest.findings(), &Finding::is_overflow);
    types.push_back(
        (overflow != rest.findings().end() ? *overflow : rest.findings().front()).loss.type);
  }
  std::ranges::sort(types);
  return types;
}

}  // namespace parity
