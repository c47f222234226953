#include "execution/onnxruntime.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <dlfcn.h>

#include "cases/model_file.h"
#include "cpu/cpu.h"
#include "execution/adapters.h"
#include "execution/python_packages.h"
#include "external/plugin.h"
#include "files/json.h"
#include "vulkan/backend.h"

namespace parity {
namespace {

constexpr std::string_view kSpec = "onnxruntime";
constexpr std::string_view kOneOption = "provider_options.";

struct KnownProvider {
  std::string name;
  std::string module;  // Of its plugin. Empty for one that is built into ONNX Runtime.
  std::string package;
};

const std::vector<KnownProvider> kProviders{
    {"cuda", "", "onnxruntime-gpu"},
    {"openvino", "onnxruntime_ep_openvino", "onnxruntime-ep-openvino"},
    {"webgpu", "onnxruntime_ep_webgpu", "onnxruntime-ep-webgpu"},
};

fs::path plugin_file() { return library_folder() / "onnxruntime_plugin.so"; }

// The last value wins.
std::string take_option(BackendOptions::Pairs& options, const std::string& key) {
  std::string value;
  for (const auto& option : options) value = option.first == key ? option.second : value;
  std::erase_if(options, [&](const auto& option) { return option.first == key; });
  return value;
}

// As one JSON object. In KEY=VALUE,... a piece with no '=' belongs to the value before it.
std::string take_provider_options(BackendOptions::Pairs& options) {
  Json all = Json::object();
  const std::string list = take_option(options, "provider_options");
  std::string key;
  for (const std::string_view piece : absl::StrSplit(list, ',', absl::SkipEmpty())) {
    const size_t equals = piece.find('=');
    require(equals != std::string::npos || !key.empty(), '"', piece,
            "\" in provider_options is not KEY=VALUE");
    if (equals != std::string::npos) key = piece.substr(0, equals);
    all[key] = equals != std::string::npos ? std::string(piece.substr(equals + 1))
                                           : str(all[key].get<std::string>(), ',', piece);
  }
  for (const auto& [name, value] : options) {
    if (name.starts_with(kOneOption)) all[name.substr(kOneOption.size())] = value;
  }
  std::erase_if(options, [](const auto& option) { return option.first.starts_with(kOneOption); });
  return all.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::optional<fs::path> installed_runtime(const std::string& interpreter) {
  const auto package = find_python_package("onnxruntime", interpreter);
  return package && !files_starting(*package / "capi", "libonnxruntime.so").empty() ? package
                                                                                    : std::nullopt;
}

bool has_cuda_provider(const fs::path& package) {
  return !files_starting(package / "capi", "libonnxruntime_providers_cuda").empty();
}

// NVIDIA's wheels, which PyTorch and onnxruntime-gpu[cuda,cudnn] bring, are on no search path. Some
// need others, so those that fail are tried again.
void load_nvidia_libraries(const std::string& interpreter) {
  const auto home = find_python_package("nvidia", interpreter);
  std::vector<fs::path> waiting;
  for (const fs::path& part : home ? files_starting(*home, "") : std::vector<fs::path>()) {
    for (const char* name : {"libcudart.", "libnvJitLink.", "libnvrtc.", "libcublas", "libcurand.",
                             "libcufft.", "libcudnn"})
      std::ranges::copy(files_starting(part / "lib", name), std::back_inserter(waiting));
  }
  const auto loads = [](const fs::path& file) {
    return dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL) != nullptr;
  };
  while (std::erase_if(waiting, loads) > 0) {
  }
}

// ONNX Runtime does not say which device WebGPU takes. It prefers a real one, as `vulkan` does.
std::string prepare_webgpu() {
  setenv("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1", 0);
  const std::vector<DeviceInfo> devices = vulkan_devices();
  require(!devices.empty(), "WebGPU needs a Vulkan device, and there is none");
  if (devices.front().emulates_gpu) share_software_device();
  return "WebGPU on " + devices.front().name;
}

// A provider may load, and then find no driver at its first model.
void check_that_it_runs(Backend& backend) {
  const Model model = parse_model(
      R"(<ir_version: 8, opset_import: ["": 14]> g (float[1] x) => (float[1] y) { y = Add (x, x) })");
  backend.prepare(model)->run({{"x", HostTensor::of<float>(DType::Float32, {1}, {1})}});
}

}  // namespace

bool is_onnxruntime(std::string_view spec) {
  return spec == kSpec || std::ranges::count(provider_specs(), spec) > 0;
}

bool has_onnxruntime_plugin() { return fs::exists(plugin_file()); }

std::vector<std::string> provider_specs() {
  std::vector<std::string> specs;
  specs.reserve(kProviders.size());
  for (const KnownProvider& provider : kProviders) specs.push_back(str(kSpec, '-', provider.name));
  return specs;
}

std::vector<std::string> installed_providers() {
  std::vector<std::string> specs;
  const auto runtime = installed_runtime("");
  for (const auto& [name, module, package] : kProviders) {
    if (module.empty() ? runtime && has_cuda_provider(*runtime)
                       : find_python_package(module).has_value())
      specs.push_back(str(kSpec, '-', name));
  }
  return specs;
}

std::string provider_spec_of(const BackendSpec& backend) {
  BackendOptions::Pairs options = backend.options;
  const std::string chosen = absl::AsciiStrToLower(take_option(options, "provider"));
  if (backend.spec != kSpec || chosen.empty()) return backend.spec;
  const std::string_view name = absl::StripSuffix(chosen, "executionprovider");
  return name == "cpu" ? std::string(kSpec) : str(kSpec, '-', name);
}

std::unique_ptr<Backend> start_onnxruntime(const BackendSpec& backend) {
  require(has_onnxruntime_plugin(), "this program was built without ONNX Runtime");
  const std::string spec = provider_spec_of(backend);
  const std::string provider = spec == kSpec ? "cpu" : spec.substr(kSpec.size() + 1);
  BackendOptions::Pairs options = backend.options;
  // By itself it would take every core in each worker. The user's own option comes later, and wins.
  options.emplace(options.begin(), "threads", str(cpu_threads()));
  if (backend.spec != kSpec) {
    require(take_option(options, "provider").empty(),
            "its name gives the provider, so it takes no such option");
    options.emplace_back("provider", provider);
  }
  const std::string interpreter = take_option(options, "interpreter");
  std::string library = take_option(options, "library");
  const auto runtime = library.empty() ? installed_runtime(interpreter) : std::nullopt;
  if (runtime || library == "bundled") library = runtime.value_or("");
  options.emplace_back("library", library);
  const std::string provider_options = take_provider_options(options);
  options.emplace_back("provider_options", provider_options);

  std::string plugin = take_option(options, "provider_library");
  const auto known = std::ranges::find(kProviders, provider, &KnownProvider::name);
  if (known != kProviders.end() && plugin.empty()) {
    const auto module =
        known->module.empty() ? std::nullopt : find_python_package(known->module, interpreter);
    const auto files =
        module ? files_starting(*module, "libonnxruntime_providers_") : std::vector<fs::path>();
    if (!files.empty()) plugin = files.front();
    options.emplace_back("provider_module", files.empty() ? "" : known->module);
    options.emplace_back("provider_package", known->package);
  }
  options.emplace_back("provider_library", plugin);
  if (provider == "webgpu") options.emplace_back("device_name", prepare_webgpu());
  if (provider == "cuda" || provider.find("tensorrt") != std::string::npos)
    load_nvidia_libraries(interpreter);

  BackendOptions given(options);
  std::unique_ptr<Backend> started = load_plugin(plugin_file(), given);
  given.check_all_read();
  if (spec != kSpec) check_that_it_runs(*started);
  return started;
}

}  // namespace parity
