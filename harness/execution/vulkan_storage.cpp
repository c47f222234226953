#include "execution/vulkan_storage.h"

#include <ranges>

#include "execution/registry.h"
#include "report/digest.h"
#include "report/escape.h"
#include "report/telling.h"
#include "vulkan/storage.h"

namespace parity {
namespace {

bool is_vulkan(const BackendSpec& backend) {
  return is_built_in(backend.spec) && kernels_of(backend.spec) == "vulkan";
}

}  // namespace

BackendSpec with_options_apart(BackendSpec backend) {
  const size_t colon = backend.spec.find(':');
  if (!is_vulkan(backend) || colon == std::string::npos || colon + 1 == backend.spec.size())
    return backend;
  const std::string items = backend.spec.substr(colon + 1);
  backend.spec.resize(colon);
  BackendOptions::Pairs options;
  for (const auto part : std::views::split(items, ',')) {
    const std::string item(part.begin(), part.end());
    const size_t equals = item.find('=');
    if (equals == std::string::npos) {
      backend.spec += ":" + item;
    } else {
      options.emplace_back(item.substr(0, equals), item.substr(equals + 1));
    }
  }
  backend.options.insert(backend.options.begin(), options.begin(), options.end());
  return backend;
}

std::set<DType> read_native_types(BackendOptions& given) {
  std::set<DType> types;
  for (const vulkan::StorageOption& option : vulkan::storage_options()) {
    const char* chosen = given.read(std::string(name_of(option.type)));
    if (chosen == nullptr || chosen == short_name_of(option.usual)) continue;
    require(chosen == short_name_of(option.native), "option ", option.type, " takes ",
            short_name_of(option.usual), " or ", short_name_of(option.native), ", not \"", chosen,
            "\"");
    types.insert(option.type);
  }
  return types;
}

bool has_wider_storage(const BackendSpec& backend) {
  BackendOptions given(with_options_apart(backend).options);
  const auto widens = [&](const vulkan::StorageOption& option) {
    const char* chosen = given.read(std::string(name_of(option.type)));
    return vulkan::option_that_widens(option.type) != nullptr && chosen != nullptr &&
           chosen == short_name_of(option.native);
  };
  return is_vulkan(backend) && std::ranges::any_of(vulkan::storage_options(), widens);
}

void name_the_cure(const BackendSpec& backend, Result& result) {
  if (!is_vulkan(backend)) return;
  std::set<std::string> flags;
  for (const DType type : result.needs) {
    const vulkan::StorageOption* option = vulkan::option_that_widens(type);
    if (option == nullptr) return;
    flags.insert("--backend-option " + shell_word(str(backend.name, ".", option->type, "=",
                                                      short_name_of(option->native))));
  }
  if (!flags.empty()) add_to_do(joined({flags.begin(), flags.end()}, " "), result, "cure: ");
}

}  // namespace parity
