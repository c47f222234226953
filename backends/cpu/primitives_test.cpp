#include "cpu/cpu.h"
#include "suite/suite.h"

PARITY_PRIMITIVE_SUITE(Cpu, [] {
  parity::set_cpu_threads(2);
  return make_cpu_primitives({});
});
