#include "cpu/cpu.h"
#include "primitive_suite/suite.h"

PARITY_PRIMITIVE_SUITE(Cpu, [] {
  parity::set_cpu_threads(2);
  return make_cpu_primitives({});
});
PARITY_PRIMITIVE_SUITE(FusingCpu, [] { return make_fusing_cpu_primitives({}, 1); });
