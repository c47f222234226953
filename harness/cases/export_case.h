#pragma once

#include <optional>
#include <string>

#include "cases/case.h"

// Cases written out for a runtime that runs elsewhere.
namespace parity {

// Beside an exported model: the same one, with its inner tensors among its outputs.
inline constexpr const char* kTracedModel = "traced.onnx";

// What export.json, in an exported case's folder, says.
struct ExportNote {
  fs::path name;  // The case's folder, from the root of the export.
  bool is_bare = false;
};
// Empty for a folder that was not exported. Throws Invalid.
std::optional<ExportNote> read_export_note(const fs::path& folder);

// The case's folder, from the root of an export. An exported case keeps the one that it had.
fs::path export_name(const CaseRef& ref);
std::string data_set_folder(size_t position);

// Writes the case in ONNX's layout. It replaces an earlier export that holds no results, and throws
// UsageError for any other folder that is in the way.
void export_case(const CaseRef& ref, const Case& test, const fs::path& root);

}  // namespace parity
