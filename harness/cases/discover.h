#pragma once

#include <functional>
#include <string>
#include <vector>

#include "files/files.h"

namespace parity {

struct CaseRef {
  std::string id;
  fs::path path;  // Canonical: a case's folder, or a bare model's file.
  bool is_bundled = false;
};

// Hears of what looks like a case or its data, and will not run.
using OnPassedOver = std::function<void(const fs::path& path, const char* why)>;

// The suite of ONNX Runtime's own ops. No standard asks for them, so it runs only when it is named.
inline constexpr const char* kMicrosoftSuite = "microsoft";

// Each path is a case, a folder to search, a bare model, or a bundled id. With none, finds the
// other bundled suites. The result is sorted by id, and holds each case once.
std::vector<CaseRef> discover_cases(const std::vector<fs::path>& paths, const fs::path& bundle,
                                    const OnPassedOver& on_passed_over = {});
std::vector<CaseRef> all_bundled_cases(const fs::path& bundle);

// The id that was most likely meant. Empty if none is near.
std::string nearest_id(const std::string& typed, const std::vector<CaseRef>& cases);

// What a case's folder holds, each in natural order. A data set is a folder or a .npz file.
std::vector<fs::path> model_files_in(const fs::path& folder);
std::vector<fs::path> data_sets_in(const fs::path& folder);

inline constexpr const char* kTextModelExtension = ".onnxtxt";

}  // namespace parity
