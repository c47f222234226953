#pragma once

// This header's name in release 0.1.
#include "core/workspace.h"
