#include <iostream>
#include <map>

#include <iomanip>
#include "cli/planning.h"
#include "execution/adapter_check.h"
#include "execution/adapters.h"
#include "execution/onnxruntime.h"
#include "execution/profile.h"
#include "report/digest.h"
#include "report/escape.h"

namespace parity {
namespace {

void describe(const BackendInfo& info, const Claim& precision) {
  std::cout << "  device   " << printable(info.device.name)
            << (info.device.emulates_gpu ? " (software)" : "") << "\n  driver   "
            << printable(info.device.driver) << '\n';
  if (precision != Claim() || !info.claim_reason.empty())
    std::cout << "  claims   " << printable(claim_text(precision, info)) << '\n';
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

void print_profile(Backend& backend) {
  constexpr int kLabelWidth = 25;
  std::cout << '\n';
  for (const auto& [label, finding] : profile_lines(measure_profile(backend)))
    std::cout << "  " << std::left << std::setw(kLabelWidth) << label << finding << '\n';
}

bool is_gpu(const BackendSpec& backend, const DeviceInfo& device) {
  try {
    require_gpu(backend, device);
    return true;
  } catch (const UsageError& refusal) {
    std::cout << "  " << printable(refusal.what()) << ".\n";
    return false;
  }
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
  std::vector<std::string> names = provider_specs();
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
      if (given.require_gpu) hide_software_gpus(specs[i]);
      const std::unique_ptr<Backend> backend = start_backend(specs[i]);
      const BackendInfo info = backend->info();
      describe(info, backend->precision());
      if (arguments.profiles) print_profile(*backend);
      // Where no backend is named, ONNX Runtime is only listed.
      const bool is_listed = given.backends.empty() && !is_built_in(specs[i].spec);
      if (given.require_gpu && !is_listed && !is_gpu(specs[i], info.device)) status = kCannotRun;
    } catch (const Error& error) {
      std::cout << "  It cannot start: " << printable(error.what()) << '\n';
      if (!given.backends.empty() || given.require_gpu) status = kCannotRun;
    }
  }
  if (given.backends.empty()) mention_adapters();
  return status;
}

}  // namespace parity
