#include "cases/tolerance_file.h"

#include <re2/re2.h>

#include "files/json.h"

namespace parity {
namespace {

Tolerance from_data_json(const fs::path& path) {
  return read_json_file<Invalid>(path, [](const Json& json) {
    const Tolerance usual;
    return Tolerance{json.value("rtol", usual.relative), json.value("atol", usual.absolute)};
  });
}

// Its lines are "key:value".
Tolerance from_config(const fs::path& path) {
  static const RE2 line(R"((\w*per_sample_tolerance)[ \t]*:[ \t]*(\S*))");
  const std::string text = read_file(path);
  std::string_view rest = text;
  Tolerance tolerance;
  for (std::string key, value; RE2::FindAndConsume(&rest, line, &key, &value);) {
    double& term = key.starts_with("relative") ? tolerance.relative : tolerance.absolute;
    require<Invalid>(RE2::FullMatch(value, "(.+)", &term), "config.txt: ", key, " \"", value,
                     "\" is not a number");
  }
  return tolerance;
}

}  // namespace

std::optional<Tolerance> read_tolerance(const fs::path& folder) {
  Tolerance tolerance;
  if (fs::exists(folder / "config.txt")) tolerance = from_config(folder / "config.txt");
  if (fs::exists(folder / "data.json")) tolerance = from_data_json(folder / "data.json");
  for (const double term : {tolerance.relative, tolerance.absolute}) {
    require<Invalid>(term >= 0 && std::isfinite(term), "the case's tolerance ", term,
                     " is negative or not finite");
  }
  return tolerance == Tolerance() ? std::nullopt : std::optional(tolerance);
}

void write_tolerance(const fs::path& folder, const Tolerance& tolerance) {
  write_file(folder / "data.json",
             to_text({{"rtol", tolerance.relative}, {"atol", tolerance.absolute}}) + "\n");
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

void write_float64_tolerance(const fs::path& folder, double relative) {
  write_file(folder / "data.json", to_text({{"float64_rtol", relative}}) + "\n");
}

}  // namespace parity
