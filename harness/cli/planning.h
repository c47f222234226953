#pragma once

#include "cli/commands.h"
#include "commands/run/plan.h"

// From command-line arguments to a plan. Each of these throws UsageError.
namespace parity {

// The backends with their options, and after them the reference unless it is one of them.
// Sets `reference` to its position.
std::vector<BackendSpec> resolve_backends(const BackendArguments& arguments, size_t& reference);

void apply_precisions(std::vector<std::string> claims, Plan& plan);
InputChoices input_choices(const RunArguments& arguments, const std::vector<CaseRef>& cases);
Shard parse_shard(const std::string& text);
Plan make_plan(const RunArguments& arguments);

// The arguments that change what a result is, for the command that repeats one.
std::vector<std::string> result_flags(const RunArguments& arguments);

}  // namespace parity
