#pragma once

#include <functional>

#include "run/plan.h"

namespace parity {

struct RunListener {
  // Each result as it arrives, with its standing.
  std::function<void(const Result&)> on_result = [](const Result&) {};
  std::function<bool()> should_stop = [] { return false; };
};

// With `update_expected`, rewrites the known failures before it judges the results by them.
Report run_plan(Plan& plan, bool update_expected = false, const RunListener& listener = {});

// Every shard.count-th case, so that shards are even and each gets its share of every suite.
std::vector<CaseRef> select_shard(const std::vector<CaseRef>& cases, Shard shard);

}  // namespace parity
