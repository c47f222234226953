#include "vulkan/context.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

namespace parity::vulkan {

// Collects the validation layer's warnings and errors.
class ValidationLog {
 public:
  explicit ValidationLog(vk::Instance instance) : instance_(instance) {
    const VkDebugUtilsMessengerCreateInfoEXT info{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = receive,
        .pUserData = this};
    const auto create = reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
        instance_.getProcAddr("vkCreateDebugUtilsMessengerEXT"));
    require(create(instance_, &info, nullptr, &messenger_) == VK_SUCCESS,
            "cannot listen to the Vulkan validation layer");
  }
  ValidationLog(const ValidationLog&) = delete;
  ValidationLog& operator=(const ValidationLog&) = delete;
  ~ValidationLog() {
    reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(
        instance_.getProcAddr("vkDestroyDebugUtilsMessengerEXT"))(instance_, messenger_, nullptr);
  }

  std::vector<std::string> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(messages_, {});
  }

 private:
  static VkBool32 receive(VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                          const VkDebugUtilsMessengerCallbackDataEXT* data, void* user_data) {
    auto& log = *static_cast<ValidationLog*>(user_data);
    std::string text = data->pMessage;
    if (data->pMessageIdName != nullptr) text = str(data->pMessageIdName, ": ", text);
    std::ranges::replace(text, '\n', ' ');
    const std::scoped_lock lock(log.mutex_);
    log.messages_.push_back(std::move(text));
    return VK_FALSE;
  }

  vk::Instance instance_;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  std::mutex mutex_;
  std::vector<std::string> messages_;
};

namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0';
}

// Adds a path, if it exists, to one of the loader's lists. Child processes do not inherit it.
class LoaderPath {
 public:
  LoaderPath(const char* variable, const std::string& path) : variable_(variable) {
    if (const char* old = std::getenv(variable)) old_ = old;
    std::error_code ignored;
    if (!std::filesystem::exists(path, ignored)) return;
    setenv(variable, (is_set(variable) ? str(*old_, ':', path) : path).c_str(), 1);
  }
  LoaderPath(const LoaderPath&) = delete;
  LoaderPath& operator=(const LoaderPath&) = delete;
  ~LoaderPath() { old_ ? setenv(variable_, old_->c_str(), 1) : unsetenv(variable_); }

 private:
  const char* variable_;
  std::optional<std::string> old_;
};

// Without XDG_RUNTIME_DIR, lavapipe makes this folder on its first start. Of two processes that
// both try, the loser crashes. A failure here is left for the driver to report.
void make_mesa_runtime_folder() {
  if (!is_set("XDG_RUNTIME_DIR")) mkdir(str("/tmp/xdg-runtime-mesa-", getuid()).c_str(), S_IRWXU);
}

// Empty where the user chose the drivers.
std::string bundled_driver() {
  return is_set("VK_DRIVER_FILES") || is_set("VK_ICD_FILENAMES") ? "" : PARITY_LAVAPIPE_MANIFEST;
}

// Null where there is no driver.
vk::UniqueInstance create_instance(bool validate) {
  static std::mutex environment;
  const std::scoped_lock lock(environment);
  make_mesa_runtime_folder();
  const LoaderPath drivers("VK_ADD_DRIVER_FILES", bundled_driver());
  const LoaderPath layers("VK_ADD_LAYER_PATH", validate ? PARITY_VALIDATION_LAYER_DIR : "");

  const vk::ApplicationInfo application{.pApplicationName = "onnx-parity",
                                        .apiVersion = VK_API_VERSION_1_2};
  const vk::Bool32 on = vk::True;
  const vk::Bool32 off = vk::False;
  const auto setting = [](const char* name, const vk::Bool32& value) {
    return vk::LayerSettingEXT{kValidationLayer, name, vk::LayerSettingTypeEXT::eBool32, 1, &value};
  };
  const std::array settings{setting("validate_sync", on), setting("enable_message_limit", off)};
  const vk::LayerSettingsCreateInfoEXT layer_settings{.settingCount = settings.size(),
                                                      .pSettings = settings.data()};
  const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                              VK_EXT_LAYER_SETTINGS_EXTENSION_NAME};
  vk::InstanceCreateInfo info{.pApplicationInfo = &application};
  if (validate) {
    info.pNext = &layer_settings;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &kValidationLayer;
    info.enabledExtensionCount = extensions.size();
    info.ppEnabledExtensionNames = extensions.data();
  }
  try {
    return vk::createInstanceUnique(info);
  } catch (const vk::LayerNotPresentError&) {
    fail("validation needs the layer ", kValidationLayer, ", which the Vulkan loader cannot find");
  } catch (const vk::IncompatibleDriverError&) {
    return {};
  }
}

std::optional<uint32_t> compute_queue_family(vk::PhysicalDevice device) {
  const auto families = device.getQueueFamilyProperties();
  for (uint32_t family = 0; family < families.size(); ++family) {
    if (families[family].queueFlags & vk::QueueFlagBits::eCompute) return family;
  }
  return std::nullopt;
}

bool is_usable(vk::PhysicalDevice device) {
  if (device.getProperties().apiVersion < VK_API_VERSION_1_2) return false;
  vk::PhysicalDeviceVulkan12Features features;
  vk::PhysicalDeviceFeatures2 all{.pNext = &features};
  device.getFeatures2(&all);
  return features.bufferDeviceAddress == vk::True && compute_queue_family(device);
}

int preference(vk::PhysicalDevice device) {
  using Type = vk::PhysicalDeviceType;
  const Type type = device.getProperties().deviceType;
  if (type == Type::eDiscreteGpu) return 0;
  if (type == Type::eIntegratedGpu) return 1;
  return type == Type::eCpu ? 3 : 2;
}

std::vector<vk::PhysicalDevice> usable_devices(vk::Instance instance) {
  if (!instance) return {};
  std::vector<vk::PhysicalDevice> devices;
  try {
    devices = instance.enumeratePhysicalDevices();
  } catch (const vk::InitializationFailedError&) {
    return {};  // There are drivers, but none has found its hardware.
  }
  std::erase_if(devices, std::not_fn(is_usable));
  std::ranges::stable_sort(devices, {}, preference);
  return devices;
}

DeviceInfo describe(vk::PhysicalDevice device) {
  vk::PhysicalDeviceDriverProperties driver;
  vk::PhysicalDeviceProperties2 all{.pNext = &driver};
  device.getProperties2(&all);
  return {all.properties.deviceName.data(),
          str(driver.driverName.data(), ' ', driver.driverInfo.data()),
          all.properties.deviceType == vk::PhysicalDeviceType::eCpu};
}

}  // namespace

std::vector<DeviceInfo> Context::list_devices() {
  const vk::UniqueInstance instance = create_instance(false);
  std::vector<DeviceInfo> infos;
  std::ranges::transform(usable_devices(*instance), std::back_inserter(infos), describe);
  return infos;
}

Context::Context(int position, bool validate) : instance_(create_instance(validate)) {
  require(static_cast<bool>(instance_),
          "the Vulkan loader found no driver: install one, or name its manifest in "
          "VK_DRIVER_FILES");
  const std::vector<vk::PhysicalDevice> devices = usable_devices(*instance_);
  require(!devices.empty(), "no device offers Vulkan 1.2 with buffer device addresses");
  require(position >= 0 && position < std::ssize(devices), "there is no Vulkan device ", position,
          ": the last one is ", devices.size() - 1);
  // From here on, so that the loader's remarks on other drivers do not count.
  if (validate) validation_ = std::make_unique<ValidationLog>(*instance_);

  physical_device_ = devices[position];
  info_ = describe(physical_device_);
  vk::PhysicalDeviceMaintenance3Properties limits{.pNext = &float_controls_};
  vk::PhysicalDeviceProperties2 all{.pNext = &limits};
  physical_device_.getProperties2(&all);
  max_allocation_bytes_ = limits.maxMemoryAllocationSize;

  queue_family_ = *compute_queue_family(physical_device_);
  const float priority = 1;
  const vk::DeviceQueueCreateInfo queue{
      .queueFamilyIndex = queue_family_, .queueCount = 1, .pQueuePriorities = &priority};
  vk::PhysicalDeviceVulkan12Features has_12;
  vk::PhysicalDeviceVulkan11Features has_11{.pNext = &has_12};
  vk::PhysicalDeviceFeatures2 has_10{.pNext = &has_11};
  physical_device_.getFeatures2(&has_10);
  features_ = {has_10.features.shaderInt64, has_10.features.shaderFloat64,
               has_11.storageBuffer16BitAccess, has_12.storageBuffer8BitAccess};
  // Backends with different storage share the device, so it gets every feature that it has.
  vk::PhysicalDeviceVulkan12Features of_12{
      .storageBuffer8BitAccess = has_12.storageBuffer8BitAccess, .bufferDeviceAddress = vk::True};
  vk::PhysicalDeviceVulkan11Features of_11{
      .pNext = &of_12, .storageBuffer16BitAccess = has_11.storageBuffer16BitAccess};
  const vk::PhysicalDeviceFeatures2 features{
      .pNext = &of_11,
      .features = {.shaderFloat64 = has_10.features.shaderFloat64,
                   .shaderInt64 = has_10.features.shaderInt64}};
  device_ = physical_device_.createDeviceUnique(
      {.pNext = &features, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue});
}

Context::~Context() = default;

void Context::check_validation() const {
  if (!validation_) return;
  const std::vector<std::string> messages = validation_->take();
  if (messages.empty()) return;
  fail("Vulkan validation message 1 of ", messages.size(), ": ", messages.front());
}

void fail_with(const vk::SystemError& error) {
  switch (static_cast<vk::Result>(error.code().value())) {
    case vk::Result::eErrorDeviceLost:
      fail("the Vulkan device was lost (", error.what(), ")");
    case vk::Result::eErrorOutOfDeviceMemory:
    case vk::Result::eErrorOutOfHostMemory:
      fail("the Vulkan driver ran out of memory (", error.what(), ")");
    default:
      fail("a Vulkan call failed (", error.what(), ")");
  }
}

void share_lavapipe() { static const LoaderPath kDrivers("VK_ADD_DRIVER_FILES", bundled_driver()); }

}  // namespace parity::vulkan
