#include "cases/tolerance_file.h"

#include <re2/re2.h>

#include <sstream>

#include "cases/model_file.h"
#include "files/json.h"

namespace parity {
namespace {

Tolerance checked(const Tolerance& tolerance) {
  for (const double term : {tolerance.relative, tolerance.absolute}) {
    require(term >= 0 && std::isfinite(term), "tolerance ", term, " is negative or not finite");
  }
  return tolerance;
}

Tolerance from_data_json(const fs::path& path, const Tolerance& usual) {
  return read_json_file<Invalid>(path, [&](const Json& json) {
    // Other keys are for ONNX alone.
    static const RE2 mistyped("(?i)tol");
    for (const auto& item : json.items()) {
      const std::string& key = item.key();
      require(key == "rtol" || key == "atol" || key == "float64_rtol" || key == "tolerance" ||
                  !RE2::PartialMatch(key, mistyped),
              "key \"", key, "\" is not rtol, atol, float64_rtol or tolerance");
    }
    return checked({json.value("rtol", usual.relative), json.value("atol", usual.absolute)});
  });
}

// Its lines are "key:value". Other keys are for ONNX Runtime alone.
Tolerance from_config(const std::string& text, Tolerance tolerance) {
  static const RE2 mention(R"(^[^#]*(?i:tolerance))", RE2::Latin1);
  static const RE2 setting(R"(\s*(relative_)?per_sample_tolerance\s*:\s*([^\s#]+)\s*(?:#.*)?)",
                           RE2::Latin1);
  std::istringstream lines(text);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (!RE2::PartialMatch(line, mention)) continue;
    std::string relative;
    double value = 0;
    require(RE2::FullMatch(line, setting, &relative, &value), "line ", number, ", \"", line,
            "\", is not per_sample_tolerance:NUMBER or relative_per_sample_tolerance:NUMBER");
    (relative.empty() ? tolerance.absolute : tolerance.relative) = value;
  }
  return checked(tolerance);
}

Tolerance terms_in(const fs::path& folder, const Tolerance& usual) {
  // A broken link is there, and cannot be read.
  const auto is_there = [](const fs::path& path) { return fs::exists(fs::symlink_status(path)); };
  Tolerance tolerance = usual;
  if (const fs::path config = folder / "config.txt"; is_there(config)) {
    tolerance =
        naming_file(config.filename(), [&] { return from_config(read_text(config), usual); });
  }
  if (is_there(folder / "data.json")) tolerance = from_data_json(folder / "data.json", tolerance);
  return tolerance;
}

}  // namespace

std::optional<Tolerance> read_tolerance(const fs::path& folder, const Tolerance& usual) {
  const Tolerance tolerance = terms_in(folder, usual);
  return tolerance == usual || tolerance == Tolerance() ? std::nullopt : std::optional(tolerance);
}

bool sets_fixed_tolerance(const fs::path& folder) {
  // No file can hold this, so it shows whether one sets either term.
  constexpr Tolerance kUnset{std::numeric_limits<double>::max(),
                             std::numeric_limits<double>::max()};
  return terms_in(folder, kUnset) != kUnset;
}

std::optional<bool> asks_for_computed_tolerance(const fs::path& folder) {
  if (!fs::exists(folder / "data.json")) return std::nullopt;
  return read_json_file<Invalid>(folder / "data.json", [](const Json& json) -> std::optional<bool> {
    if (!json.contains("tolerance")) return std::nullopt;
    const Json& rule = json["tolerance"];
    require(rule == "computed" || rule == "onnx", R"("tolerance" must be "computed" or "onnx")");
    return rule == "computed";
  });
}

void write_tolerance(const fs::path& folder, const std::optional<Tolerance>& tolerance,
                     bool is_computed, std::optional<double> float64_relative) {
  Json json = Json::object();
  if (tolerance) json = {{"rtol", tolerance->relative}, {"atol", tolerance->absolute}};
  if (is_computed || (!tolerance && !float64_relative))
    json["tolerance"] = is_computed ? "computed" : "onnx";
  if (float64_relative) json["float64_rtol"] = *float64_relative;
  write_file(folder / "data.json", to_text(json) + "\n");
}

std::optional<double> read_float64_tolerance(const fs::path& folder) {
  if (!fs::exists(folder / "data.json")) return std::nullopt;
  return read_json_file<Invalid>(
      folder / "data.json", [](const Json& json) -> std::optional<double> {
        if (!json.contains("float64_rtol")) return std::nullopt;
        const double relative = json["float64_rtol"];
        require(relative >= 0, "float64_rtol ", relative, " is negative");
        return relative;
      });
}

}  // namespace parity
