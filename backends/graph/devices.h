#pragma once

// This header's name in release 0.1.
#include "graph/workspaces.h"
