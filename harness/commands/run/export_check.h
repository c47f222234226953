#pragma once

#include "draw/inputs/explorer.h"
#include "judge/judge.h"
#include "report/report.h"

namespace parity {

// Holds a model, as `cpu` computes it, to the inner tensors and the further data sets that its
// framework gave. No backend has a part in that. Returns a mismatch with the cause `export`, or a
// doubt, or else nothing.
std::optional<Result> check_export(const Case& test, Explorer& explorer, const WalkSetup& setup,
                                   const CpuAccess& access);

// A fault of the backend's own stands, and is joined by the export's.
void take_export_fault(const Result& found, Result& result);

}  // namespace parity
