#pragma once

// Every operation on tensors. They check their operands and deal with empty tensors, so that
// neither ops nor backends have to.
#include "core/along_axis.h"
#include "core/elementwise.h"
#include "core/indexing.h"
#include "core/linear.h"
#include "core/transfer.h"
#include "core/views.h"
