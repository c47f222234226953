#pragma once

#include <functional>

#include "commands/run/plan.h"

namespace parity {

struct RunListener {
  // Each result as it arrives, with its standing.
  std::function<void(const Result&)> on_result = [](const Result&) {};
  std::function<bool()> should_stop = [] { return false; };
  // How far a long case has got.
  std::function<void(const std::string&)> on_progress = [](const std::string&) {};
};

// With `update`, a run that is complete rewrites the known failures, and is judged by the new ones.
Report run_plan(Plan& plan, const std::optional<UpdateChoices>& update = std::nullopt,
                const RunListener& listener = {});

// Every op that ONNX defines.
std::vector<std::string> onnx_ops();

// Every shard.count-th case, so that shards are even and each gets its share of every suite.
std::vector<CaseRef> select_shard(const std::vector<CaseRef>& cases, Shard shard);

}  // namespace parity
