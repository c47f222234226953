#pragma once

#include <memory>
#include <string_view>

#include "cases/case.h"
#include "report/report.h"

// The backend `outputs:DIR`, whose results were made elsewhere from what `export` wrote.
namespace parity {

inline constexpr std::string_view kOutputsPrefix = "outputs:";

inline bool is_saved_outputs(const BackendSpec& backend) {
  return backend.spec.starts_with(kOutputsPrefix);
}

// It describes the runtime, and has no outputs for any model. Throws where it cannot start.
std::unique_ptr<Backend> start_saved_outputs(const BackendSpec& backend);

// Gives the saved outputs of one case, for each of its data sets in turn. `runtime` is from
// start_saved_outputs(). The case must outlive the result.
std::unique_ptr<Backend> saved_outputs_of(const CaseRef& ref, const Case& test,
                                          const BackendSpec& backend, const Backend& runtime);

// A bare model's seeded inputs become those that its export holds, where the shapes agree. The
// saved outputs are of those, and another release may have drawn others.
void adopt_exported_inputs(const CaseRef& ref, const InputChoices& choices,
                           const BackendSpec& backend, Case& test);

}  // namespace parity
