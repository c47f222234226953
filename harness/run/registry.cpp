#include "run/registry.h"

#include <algorithm>
#include <charconv>

#include "autodiff/autodiff.h"
#include "cpu/cpu.h"
#include "files/files.h"
#include "vulkan/backend.h"

namespace parity {
namespace {

constexpr std::string_view kAutodiffPrefix = "autodiff-";
constexpr std::string_view kVulkanDevicePrefix = "vulkan:";

// The on-off options of a built-in backend.
class Switches {
 public:
  explicit Switches(const BackendSpec& spec) : unread_(spec.options) {}

  bool read(const std::string& key, bool value) {
    for (const auto& [name, text] : unread_) {
      if (name != key) continue;
      value = text == "1" || text == "true";
      require(value || text == "0" || text == "false", "option ", key, " takes 0 or 1, not \"",
              text, "\"");
    }
    std::erase_if(unread_, [&](const auto& option) { return option.first == key; });
    return value;
  }

  void check_all_read() const {
    if (!unread_.empty()) fail("it has no option \"", unread_.front().first, "\"");
  }

 private:
  std::vector<std::pair<std::string, std::string>> unread_;
};

int device_number(std::string_view text) {
  int number = -1;
  const auto parsed = std::from_chars(text.begin(), text.end(), number);
  require(parsed.ptr == text.end() && number >= 0, "\"", text, "\" is not a device number");
  return number;
}

std::unique_ptr<Primitives> start_primitives(std::string_view spec, Switches& switches) {
  if (spec.starts_with(kAutodiffPrefix)) {
    return make_autodiff(start_primitives(spec.substr(kAutodiffPrefix.size()), switches));
  }
  const PrimitiveOptions common{.poison = switches.read("poison", true)};
  if (spec == "cpu") return make_cpu_primitives(common);
  require(spec == "vulkan" || spec.starts_with(kVulkanDevicePrefix),
          "there is no such backend. `onnx-parity backends` lists them");
  VulkanOptions options{.primitives = common, .validate = switches.read("validate", false)};
  if (spec != "vulkan") options.device = device_number(spec.substr(kVulkanDevicePrefix.size()));
  return make_vulkan_primitives(options);
}

}  // namespace

std::unique_ptr<Backend> start_backend(const BackendSpec& spec) {
  Switches switches(spec);
  std::unique_ptr<Primitives> primitives = start_primitives(spec.spec, switches);
  switches.check_all_read();
  return std::make_unique<InterpretedBackend>(std::move(primitives), make_cpu_primitives());
}

std::unique_ptr<InterpretedBackend> start_cpu() {
  return std::make_unique<InterpretedBackend>(make_cpu_primitives(), make_cpu_primitives());
}

std::unique_ptr<InterpretedBackend> start_autodiff_cpu() {
  return std::make_unique<InterpretedBackend>(make_autodiff(make_cpu_primitives()),
                                              make_cpu_primitives());
}

std::vector<std::string> built_in_specs() {
  std::vector<std::string> specs{"cpu", "vulkan"};
  const size_t devices = vulkan_devices().size();
  for (size_t i = 0; i < devices; ++i) specs.push_back(str(kVulkanDevicePrefix, i));
  specs.insert(specs.end(), {"autodiff-cpu", "autodiff-vulkan"});
  return specs;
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
