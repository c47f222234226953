#include "primitive_suite/suite.h"
#include "vulkan/backend.h"

PARITY_PRIMITIVE_SUITE(Vulkan, [] { return make_vulkan_primitives({.validate = true}); });
