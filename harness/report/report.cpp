#include "report/report.h"

#include <algorithm>
#include <iomanip>

namespace parity {
namespace {

using EnumNames = std::vector<std::string_view>;

template <class Enum>
const EnumNames kNames;

template <>
const EnumNames kNames<Verdict>{"pass",  "mismatch", "unsupported", "error",
                                "crash", "timeout",  "invalid",     "unverified"};
template <>
const EnumNames kNames<Parity>{"agree", "differ"};
template <>
const EnumNames kNames<Standing>{"clean", "known-failure", "unexpected", "unexpected-pass"};
template <>
const EnumNames kNames<Placement>{"device", "assisted", "host"};
template <>
const EnumNames kNames<Cause>{"narrowing",    "shape",        "dtype",         "non-finite",
                              "value",        "precision",    "storage-dtype", "unrepeatable",
                              "leaked-state", "writes-input", "stepwise",      "export"};
template <>
const EnumNames kNames<Doubt>{"random",     "is-reference", "no-reference", "same-code",
                              "non-finite", "insensitive",  "wide-bounds",  "contradiction",
                              "training",   "disputed",     "fixed-size",   "fell-back"};
template <>
const EnumNames kNames<Drift::Kind>{"slope", "mean", "rms"};
template <>
const EnumNames kNames<MatchedBy>{"name", "structure", "value"};
template <>
const EnumNames kNames<LayerState>{"exact", "rounding", "lossy", "harmless", "fault"};
template <>
const EnumNames kNames<DtypeFault>{"overflow", "underflow", "saturation", "index"};

template <class Enum>
std::string_view lookup(Enum value) {
  return kNames<Enum>.at(static_cast<size_t>(value));
}

}  // namespace

std::string_view name_of(Verdict verdict) { return lookup(verdict); }
std::string_view name_of(Parity parity) { return lookup(parity); }
std::string_view name_of(Standing standing) { return lookup(standing); }
std::string_view name_of(Placement placement) { return lookup(placement); }
std::string_view name_of(Cause cause) { return lookup(cause); }
std::string_view name_of(Doubt doubt) { return lookup(doubt); }
std::string_view name_of(Drift::Kind kind) { return lookup(kind); }
std::string_view name_of(MatchedBy matched_by) { return lookup(matched_by); }
std::string_view name_of(LayerState state) { return lookup(state); }
std::string_view name_of(DtypeFault fault) { return lookup(fault); }

template <class Enum>
Enum enum_named(std::string_view name) {
  const EnumNames& names = kNames<Enum>;
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  std::string choices;
  for (const std::string_view choice : names) choices += str(choices.empty() ? "" : ", ", choice);
  fail("\"", name, "\" is not one of ", choices);
}

template Verdict enum_named(std::string_view);
template Parity enum_named(std::string_view);
template Standing enum_named(std::string_view);
template Placement enum_named(std::string_view);
template Cause enum_named(std::string_view);
template Doubt enum_named(std::string_view);
template MatchedBy enum_named(std::string_view);
template LayerState enum_named(std::string_view);
template DtypeFault enum_named(std::string_view);

CaseList case_list_of(const std::set<std::string>& ids) {
  // FNV-1a, since std::hash may differ between the machines of a fleet.
  uint64_t hash = 0xcbf29ce484222325;
  for (const std::string& id : ids) {
    for (const unsigned char byte : id + '\0') hash = (hash ^ byte) * 0x100000001b3;
  }
  return {std::ssize(ids), str(std::hex, std::setw(16), std::setfill('0'), hash)};
}

int64_t HuntState::graphs() const {
  int64_t total = 0;
  for (const auto& [outcome, count] : outcomes) total += count;
  return total;
}

bool Report::is_as_expected() const {
  return stale_entries.empty() && std::ranges::all_of(results, &Result::is_as_expected);
}

}  // namespace parity
