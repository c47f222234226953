#pragma once

#include "judge/judge.h"
#include "model/walker.h"
#include "report/report.h"

namespace parity {

// Lines a framework's tensors up with its export's by value, while `cpu` walks the export with each
// of them put in its counterpart's place. Every stretch between two is then judged on its own.
// `recorded` are in the order in which the framework made them, and end with its outputs. Where
// those are right, only a near miss counts. Throws where `cpu` cannot run the model.
std::optional<Departure> find_departure(Walker& walker, const Feeds& feeds, const Feeds& recorded,
                                        bool are_outputs_right, const Terms& terms,
                                        const CpuAccess& access);

}  // namespace parity
