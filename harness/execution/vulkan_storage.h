#pragma once

#include <set>
#include <string>

#include "external/options.h"
#include "report/report.h"

// The Vulkan backend's storage options, as a command line gives them and a result names them.
namespace parity {

// Moves the options of a spec such as vulkan:0,int64=i64 to its list. Leaves any other alone.
BackendSpec with_options_apart(BackendSpec backend);

// The types whose option asks for native storage. Throws for a storage that is not offered.
std::set<DType> read_native_types(BackendOptions& given);

// Whether it is vulkan with room for more than it usually has.
bool has_wider_storage(const BackendSpec& backend);

// Ends the message of a result that `needs` wider storage, on a backend that offers it.
void name_the_cure(const BackendSpec& backend, Result& result);

}  // namespace parity
