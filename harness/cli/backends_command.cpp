#include <iostream>
#include <map>

#include "cli/planning.h"
#include "execution/adapter_check.h"
#include "execution/adapters.h"
#include "report/digest.h"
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

// Returns the number of faults.
size_t check(const BackendSpec& spec, Seconds timeout) {
  constexpr std::array kLabels{"ok     ", "skipped", "FAULT  "};
  size_t faults = 0;
  size_t skipped = 0;
  check_adapter(spec, timeout, [&](const CheckFinding& finding) {
    faults += finding.kind == CheckFinding::Kind::Fault ? 1 : 0;
    skipped += finding.kind == CheckFinding::Kind::Skipped ? 1 : 0;
    std::cout << "  " << kLabels.at(static_cast<size_t>(finding.kind)) << "  " << finding.topic
              << (finding.detail.empty() ? "" : ": ") << printable(finding.detail) << '\n'
              << std::flush;
  });
  std::cout << "  It has " << (faults == 0 ? "no fault" : counted(faults, "fault"))
            << (skipped > 0 ? ", with " + counted(skipped, "check") + " skipped" : "") << ".\n";
  return faults;
}

// Starting each could take long, so they are only named.
void mention_adapters() {
  std::vector<std::string> names;
  for (const Adapter& adapter : known_adapters()) names.push_back(adapter.backend.name);
  std::cout
      << "\nAdapters, which --backend NAME describes: " << printable(joined(names, ", "))
      << "\nTo imitate a device on cpu: imitate:TRAITS, from f16, bf16, tf32, i32 and flush\n";
}

}  // namespace

int backends_command(const RunArguments& arguments) {
  const BackendArguments& given = arguments.backends;
  require<UsageError>(arguments.timeout > 0, "--timeout must be more than 0");
  BackendArguments chosen = given;
  if (chosen.backends.empty()) chosen.backends = built_in_specs();
  size_t reference = 0;
  const std::vector<BackendSpec> specs = resolve_backends(chosen, reference);
  int status = kAsExpected;
  for (size_t i = 0; i < chosen.backends.size(); ++i) {
    std::cout << (i > 0 ? "\n" : "") << printable(specs[i].name) << '\n';
    try {
      if (arguments.checks_adapters) {
        if (check(specs[i], Seconds(arguments.timeout)) > 0) status = std::max(status, kUnexpected);
        continue;
      }
      if (given.require_gpu && !is_built_in(specs[i].spec)) hide_software_gpus();
      const std::unique_ptr<Backend> backend = start_backend(specs[i]);
      const BackendInfo info = backend->info();
      describe(info, backend->precision());
      if (given.require_gpu && info.device.emulates_gpu) status = kCannotRun;
    } catch (const Error& error) {
      std::cout << "  It cannot start: " << printable(error.what()) << '\n';
      if (!given.backends.empty() || given.require_gpu) status = kCannotRun;
    }
  }
  if (given.backends.empty()) mention_adapters();
  return status;
}

}  // namespace parity
