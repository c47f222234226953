#pragma once

#include "files/files.h"
#include "report/report.h"

// Outside runtimes that are found by name.
namespace parity {

// Where the program keeps its plugins, Python modules and adapters.
fs::path library_folder();

struct Adapter {
  BackendSpec backend;
  std::string language;
  bool is_rewriter = false;  // It changes a model, and another runtime runs the result.
};

// Each NAME.json in $ONNX_PARITY_ADAPTERS or in the program's own folder of adapters, and each
// bundled NAME_backend.py. Throws UsageError for a broken file.
std::vector<Adapter> known_adapters();

// What an adapter's name stands for, with the given options after its own. Any other spec stays.
BackendSpec resolve_adapter(const BackendSpec& given);

// The same text for two specs of one runtime, whatever their names and options.
std::string runtime_of(const BackendSpec& backend);

}  // namespace parity
