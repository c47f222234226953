#include "execution/registry.h"

#include <charconv>

#include <re2/re2.h>
#include "autodiff/autodiff.h"
#include "core/suggestion.h"
#include "cpu/cpu.h"
#include "execution/adapters.h"
#include "execution/onnxruntime.h"
#include "execution/saved_outputs.h"
#include "execution/vulkan_storage.h"
#include "external/command.h"
#include "external/declared_types.h"
#include "external/own_process.h"
#include "external/plugin.h"
#include "files/files.h"
#include "imitation/imitation.h"
#include "vulkan/backend.h"

namespace parity {
namespace {

constexpr std::string_view kAutodiffPrefix = "autodiff-";
constexpr std::string_view kVulkanDevicePrefix = "vulkan:";
constexpr std::string_view kPluginPrefix = "plugin:";
constexpr std::string_view kPythonPrefix = "python:";
constexpr std::string_view kExecPrefix = "exec:";

int device_number(std::string_view text) {
  int number = -1;
  const auto parsed = std::from_chars(text.begin(), text.end(), number);
  require(parsed.ptr == text.end() && number >= 0, "\"", text, "\" is not a device number");
  return number;
}

[[noreturn]] void refuse_backend(std::string_view spec) {
  const size_t colon = std::min(spec.find(':'), spec.size());
  const std::string rest(spec.substr(colon));
  std::vector<std::string> specs;
  for (const std::string& start : spec_starts()) {
    if (start.ends_with(':') != rest.empty()) specs.push_back(start.substr(0, start.find(':')));
  }
  if (!rest.empty()) specs.emplace_back("vulkan");
  const std::string nearest =
      spec == "ort" ? "onnxruntime" : nearest_name(spec.substr(0, colon), specs);
  fail("there is no such backend. ",
       nearest.empty() ? "`onnx-parity backends` lists them, and docs/check-a-backend.md says how "
                         "to add outside runtimes"
                       : str("Did you mean \"", nearest, rest, "\"?"));
}

std::unique_ptr<Primitives> start_primitives(std::string_view whole, BackendOptions& given,
                                             size_t start = 0) {
  const std::string_view spec = whole.substr(start);
  if (spec.starts_with(kAutodiffPrefix)) {
    return make_autodiff(start_primitives(whole, given, start + kAutodiffPrefix.size()));
  }
  if (spec.starts_with(kPluginPrefix)) {
    return load_plugin_primitives(spec.substr(kPluginPrefix.size()), given);
  }
  const PrimitiveOptions common{.poison = given.read_switch("poison", true)};
  if (spec == "cpu")
    return given.read_switch("fuse", true) ? make_fusing_cpu_primitives(common)
                                           : make_cpu_primitives(common);
  if (spec != "vulkan" && !spec.starts_with(kVulkanDevicePrefix)) refuse_backend(whole);
  VulkanOptions options{.primitives = common,
                        .validate = given.read_switch("validate", false),
                        .uses_tiles = given.read_switch("tiles", true),
                        .native_types = read_native_types(given)};
  if (spec != "vulkan") options.device = device_number(spec.substr(kVulkanDevicePrefix.size()));
  return make_vulkan_primitives(options);
}

std::unique_ptr<Backend> start_in_process(std::string_view spec, BackendOptions& given) {
  if (spec.starts_with(kPluginPrefix)) return load_plugin(spec.substr(kPluginPrefix.size()), given);
  if (spec.starts_with(kImitationPrefix)) return make_imitating_backend(imitation_in(spec));
  return std::make_unique<InterpretedBackend>(start_primitives(spec, given), make_cpu_primitives());
}

std::unique_ptr<Backend> start_adapter(const RemoteSetup& setup) {
  return with_declared_types(make_remote_backend(setup));
}

}  // namespace

std::optional<RemoteSetup> adapter_setup(const BackendSpec& given) {
  const auto [name, spec, options] = resolve_adapter(given);
  if (spec.starts_with(kExecPrefix))
    return command_adapter(spec.substr(kExecPrefix.size()), options);
  if (!spec.starts_with(kPythonPrefix)) return std::nullopt;
  return python_adapter(spec.substr(kPythonPrefix.size()), options, library_folder() / "python");
}

void require_gpu(const BackendSpec& backend, const DeviceInfo& device, bool is_reference) {
  static const RE2 cpu(R"((?i)\b(CPU|WebAssembly)\b)");
  require<UsageError>(!device.emulates_gpu, "--require-gpu is set, and ", device.name,
                      " is a software device");
  require<UsageError>(
      is_reference || is_built_in(backend.spec) || !RE2::PartialMatch(device.name, cpu),
      "--require-gpu is set, and its device is ", device.name);
}

void hide_software_gpus(const BackendSpec& backend) {
  if (is_built_in(backend.spec)) return;
  const char* hidden = std::getenv("VK_LOADER_DRIVERS_DISABLE");
  setenv("VK_LOADER_DRIVERS_DISABLE",
         str("*lvp*,*swiftshader*", hidden != nullptr ? str(",", hidden) : "").c_str(), 1);
}

std::unique_ptr<Backend> start_backend(const BackendSpec& spec) {
  if (is_saved_outputs(spec)) return start_saved_outputs(spec);
  if (is_onnxruntime(spec.spec)) return start_onnxruntime(spec);
  if (const auto setup = adapter_setup(spec)) return start_adapter(*setup);
  auto [name, plain_spec, options] = with_options_apart(spec);
  BackendOptions given(options);
  std::unique_ptr<Backend> backend = start_in_process(plain_spec, given);
  given.check_all_read();
  return backend;
}

std::unique_ptr<Backend> start_isolated(const BackendSpec& spec, const BackendFactory& start,
                                        Seconds timeout, Seconds start_timeout) {
  std::optional<RemoteSetup> adapter = adapter_setup(spec);
  if (!adapter) return in_own_process([=] { return start(spec); }, timeout);
  adapter->timeout = timeout;
  adapter->start_timeout = start_timeout;
  return start_adapter(*adapter);
}

std::unique_ptr<InterpretedBackend> start_cpu() {
  return std::make_unique<InterpretedBackend>(make_cpu_primitives(), make_cpu_primitives());
}

std::unique_ptr<InterpretedBackend> start_autodiff_cpu() {
  return std::make_unique<InterpretedBackend>(make_autodiff(make_cpu_primitives()),
                                              make_cpu_primitives());
}

bool is_built_in(std::string_view spec) {
  if (spec.starts_with(kAutodiffPrefix)) spec.remove_prefix(kAutodiffPrefix.size());
  return spec == "cpu" || spec == "vulkan" || spec.starts_with(kVulkanDevicePrefix);
}

std::string kernels_of(std::string_view spec) {
  while (spec.starts_with(kAutodiffPrefix)) spec.remove_prefix(kAutodiffPrefix.size());
  if (spec.starts_with(kImitationPrefix)) return "cpu";
  if (is_built_in(spec)) return spec == "cpu" ? "cpu" : "vulkan";
  if (!spec.starts_with(kPluginPrefix)) return "";
  const fs::path path = spec.substr(kPluginPrefix.size());
  return plugin_has_primitives(path) ? str(kPluginPrefix, fs::canonical(path).string()) : "";
}

std::string known_failures_name(const BackendSpec& backend) {
  return backend.name == backend.spec && is_onnxruntime(backend.spec) ? provider_spec_of(backend)
                                                                      : backend.name;
}

std::string family_name(const BackendSpec& backend, bool under_any_name) {
  const bool is_kin = (backend.name == backend.spec || under_any_name) && is_built_in(backend.spec);
  return is_kin ? backend.spec.substr(0, backend.spec.find(':')) : known_failures_name(backend);
}

std::vector<std::string> built_in_specs() {
  std::vector<std::string> specs{"cpu", "vulkan"};
  const size_t devices = vulkan_devices().size();
  for (size_t i = 0; i < devices; ++i) specs.push_back(str(kVulkanDevicePrefix, i));
  specs.insert(specs.end(), {"autodiff-cpu", "autodiff-vulkan"});
  if (has_onnxruntime_plugin()) specs.emplace_back("onnxruntime");
  return specs;
}

std::vector<std::string> spec_starts() {
  std::vector<std::string> starts{"cpu", "vulkan", "autodiff-cpu", "autodiff-vulkan",
                                  "onnxruntime"};
  std::ranges::copy(provider_specs(), std::back_inserter(starts));
  for (const Adapter& adapter : known_adapters()) starts.push_back(adapter.backend.name);
  starts.insert(starts.end(),
                {"autodiff-plugin:", "exec:", "imitate:", "outputs:", "plugin:", "python:"});
  return starts;
}

BackendSpec parse_backend(const std::string& text) {
  // A path after "plugin:" may hold '=' too.
  const size_t equals = text.find('=');
  const bool is_named = equals < text.find(':');
  BackendSpec backend{is_named ? text.substr(0, equals) : text,
                      is_named ? text.substr(equals + 1) : text};
  require<UsageError>(!backend.name.empty() && !backend.spec.empty(), "\"", text,
                      "\" is not [NAME=]SPEC");
  return backend;
}

}  // namespace parity
