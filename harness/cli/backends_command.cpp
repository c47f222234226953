#include <iostream>
#include <map>

#include "cli/planning.h"
#include "report/escape.h"

namespace parity {
namespace {

void describe(const BackendInfo& info, WorkingPrecision precision) {
  std::cout << "  device   " << printable(info.device.name)
            << (info.device.emulates_gpu ? " (software)" : "") << "\n  driver   "
            << printable(info.device.driver) << '\n';
  if (precision != WorkingPrecision::F32) std::cout << "  claims   " << name_of(precision) << '\n';
  std::map<DType, std::string> held;
  for (const DType type : all_dtypes()) {
    if (info.storage.of(type) == type) continue;
    std::string& types = held[info.storage.of(type)];
    types += str(types.empty() ? "" : ", ", type, info.storage.narrows(type) ? " (narrowed)" : "");
  }
  for (const auto& [storage, types] : held) {
    std::cout << "  as " << short_name_of(storage) << "   " << types << '\n';
  }
  std::cout << (held.empty() ? "  Every" : "  Every other") << " type is stored as itself.\n";
}

}  // namespace

int backends_command(const BackendArguments& arguments) {
  BackendArguments chosen = arguments;
  if (chosen.backends.empty()) chosen.backends = built_in_specs();
  size_t reference = 0;
  const std::vector<BackendSpec> specs = resolve_backends(chosen, reference);
  int status = kAsExpected;
  for (size_t i = 0; i < chosen.backends.size(); ++i) {
    std::cout << (i > 0 ? "\n" : "") << printable(specs[i].name) << '\n';
    try {
      const std::unique_ptr<Backend> backend = start_backend(specs[i]);
      const BackendInfo info = backend->info();
      describe(info, backend->precision());
      if (arguments.require_gpu && info.device.emulates_gpu) status = kCannotRun;
    } catch (const Error& error) {
      std::cout << "  It cannot start: " << printable(error.what()) << '\n';
      if (!arguments.backends.empty() || arguments.require_gpu) status = kCannotRun;
    }
  }
  return status;
}

}  // namespace parity
