#include "cases/genai_config.h"

#include "files/files.h"
#include "files/json.h"

namespace parity {
namespace {

// Null where the folder has no such file, or the file no such field.
Json setting_in(const fs::path& folder, const char* pointer) {
  const fs::path file = folder / "genai_config.json";
  if (!fs::exists(file)) return {};
  const Json config = parse_json(read_file(file));
  const Json::json_pointer field(pointer);
  return config.contains(field) ? config.at(field) : Json();
}

}  // namespace

std::optional<fs::path> genai_decoder_in(const fs::path& folder) {
  const Json name = setting_in(folder, "/model/decoder/filename");
  return name.is_string() ? std::optional(folder / name.get<std::string>()) : std::nullopt;
}

bool shares_cache_buffers(const Model& model) {
  return setting_in(model.folder, "/search/past_present_share_buffer") == true;
}

}  // namespace parity
