#include "cpu/cpu.h"
#include "suite/suite.h"

PARITY_PRIMITIVE_SUITE(Cpu, [] { return make_cpu_primitives({}); });
