#pragma once

#include <optional>
#include <string>
#include <vector>

#include "files/files.h"

// One function for each command. Each returns the exit status, or throws for status 2.
namespace parity {

inline constexpr int kAsExpected = 0;
inline constexpr int kUnexpected = 1;
inline constexpr int kCannotRun = 2;

struct BackendArguments {
  std::vector<std::string> backends;
  std::vector<std::string> options;
  std::optional<std::string> reference;
  bool require_gpu = false;
};

struct CaseChoices {
  std::vector<std::string> filters;
  std::vector<std::string> ops;
  std::vector<std::string> types;
  std::vector<std::string> opsets;
};

struct UpdateArguments {
  bool is_wanted = false;
  std::string reason;
  bool groups = false;
};

struct RunArguments {
  std::vector<fs::path> paths;
  BackendArguments backends;
  CaseChoices choices;
  std::vector<std::string> dims;
  std::vector<std::string> inputs;
  fs::path out = "reports/latest";
  std::optional<fs::path> expected;
  std::optional<int> jobs;
  double timeout = 120;
  std::string shard = "1/1";
  int repeat = 1;
  bool no_variations = false;
  std::optional<int> steps;
  std::vector<std::string> prompts;
  std::vector<std::string> state;
  std::optional<fs::path> inner;
  std::vector<std::string> extras;
  std::optional<std::string> tolerance;
  std::optional<double> rtol;
  std::optional<double> atol;
  std::vector<std::string> precisions;
  bool strict_dtypes = false;
  bool grad = false;
  bool times_bounds = false;
  UpdateArguments update;
  bool checks_adapters = false;
  bool profiles = false;
  bool resumes = false;
};

struct CompareArguments {
  fs::path a;
  std::optional<fs::path> b;
  RunArguments run;
  std::vector<std::string> least_sqnrs;
  std::vector<std::string> least_cosines;
  std::vector<std::string> least_top_ks;
  int top_k = 5;
  std::optional<double> least_top_label;
  std::optional<fs::path> repair;
  std::optional<double> most_kl;
  std::optional<double> least_top_token;
};

struct PatternArguments {
  std::vector<std::string> paths;
  std::vector<std::string> models;
  std::vector<std::string> dims;
  std::vector<std::string> inputs;
};

struct HuntArguments {
  RunArguments run{.timeout = 20};
  uint64_t seed = 0;
  std::optional<int64_t> count;
  std::optional<double> seconds;
  std::vector<std::string> witnesses;
  PatternArguments patterns;
  bool is_strict = false;
};

struct GenerateArguments {
  uint64_t seed = 0;
  int64_t count = 0;
  std::vector<std::string> oracles;
  std::vector<std::string> options;
  std::vector<std::string> filters;
  bool draws_graphs = false;
  PatternArguments patterns;
  fs::path out = "generated";
  std::optional<int> jobs;
  double timeout = 120;
  std::string shard = "1/1";
};

struct ChangesArguments {
  fs::path old_report;
  fs::path new_report;
  std::string format = "text";
  bool allows_missing = false;
};

struct MergeArguments {
  std::vector<fs::path> reports;
  fs::path out = RunArguments{}.out;
  std::optional<fs::path> expected;
  UpdateArguments update;
};

int run_command(const RunArguments& arguments);
int triage_command(const RunArguments& arguments);
int compare_command(const CompareArguments& arguments);
int generate_command(const GenerateArguments& arguments);
int hunt_command(const HuntArguments& arguments);
int bench_command(const RunArguments& arguments);
int changes_command(const ChangesArguments& arguments);
int merge_command(const MergeArguments& arguments);
int backends_command(const RunArguments& arguments);
int list_command(const RunArguments& arguments);
int export_command(const RunArguments& arguments, bool writes_traced_model, bool writes_variations);
int scoreboard_command(const RunArguments& arguments);

// A run's folder stands for its report.json.
inline fs::path report_file(const fs::path& given) {
  return fs::is_directory(given) ? given / "report.json" : given;
}

}  // namespace parity
