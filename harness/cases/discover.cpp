#include "cases/discover.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <unordered_map>

#include "cases/genai_config.h"
#include "core/suggestion.h"

namespace parity {
namespace {

constexpr std::array kBundledSuites{"onnx", "models", kMicrosoftSuite};

template <class Predicate>
std::vector<fs::path> entries_of(const fs::path& folder, const Predicate& is_wanted) {
  std::vector<fs::path> paths;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (is_wanted(entry)) paths.push_back(entry.path());
  }
  std::ranges::sort(paths, [](const fs::path& a, const fs::path& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return paths;
}

// False for a link that leads nowhere or to itself.
bool is_folder(const fs::directory_entry& entry) {
  std::error_code ignored;
  return entry.is_directory(ignored);
}

bool is_broken_link(const fs::directory_entry& entry) {
  std::error_code ignored;
  return entry.is_symlink() && !fs::exists(entry.path(), ignored);
}

bool is_model_file(const fs::directory_entry& entry) {
  const fs::path extension = entry.path().extension();
  const bool is_hidden = entry.path().filename().string().starts_with('.');
  return (extension == ".onnx" || extension == kTextModelExtension) && !is_hidden &&
         !is_folder(entry);
}

bool is_data_set(const fs::directory_entry& entry) {
  const std::string name = entry.path().filename().string();
  if (!name.starts_with("test_data")) return false;
  if (!is_folder(entry)) return name.ends_with(".npz") || is_broken_link(entry);
  return name.starts_with("test_data_set") && !name.starts_with("test_data_sets");
}

// Beside a model, outputs under any other name must not go uncompared.
bool holds_outputs(const fs::directory_entry& entry) {
  return is_folder(entry) &&
         (fs::exists(entry.path() / "output_0.pb") || fs::exists(entry.path() / "output_0.npy")) &&
         model_files_in(entry.path()).empty();
}

// A finding of leaked state keeps the models to run first, which have inputs alone.
bool holds_earlier_models(const fs::path& folder) {
  const fs::path data = folder / "0/test_data_set_0";
  return folder.filename() == "before" && fs::exists(data) && !fs::exists(data / "output_0.pb");
}

// Half of a case is still one, so that it is reported as invalid and not passed over.
bool marks_a_case(const fs::directory_entry& entry) {
  return is_data_set(entry) || (is_model_file(entry) && entry.path().stem() == "model");
}

class Search {
 public:
  explicit Search(OnPassedOver on_passed_over) : on_passed_over_(std::move(on_passed_over)) {}

  // Whether the path holds a case.
  bool add(const fs::path& path, bool is_known_folder = false) {
    // The map also stops a loop of links.
    const auto [entry, is_new] = holds_case_.try_emplace(path, false);
    if (!is_new) return entry->second;
    if (is_known_folder || fs::is_directory(path)) return entry->second = add_folder(path);
    add_bare_model(path);
    return entry->second = true;
  }

  const std::vector<fs::path>& found() const { return found_; }

 private:
  bool add_folder(const fs::path& path) {
    std::vector<fs::path> folders;
    bool is_case = false;
    bool has_model = false;
    for (const auto& entry : fs::directory_iterator(path)) {
      if (marks_a_case(entry)) {
        is_case = true;
        continue;
      }
      has_model |= is_model_file(entry);
      if (is_broken_link(entry)) on_passed_over_(entry.path(), "it is a broken link");
      if (is_folder(entry))
        folders.push_back(entry.is_symlink() ? fs::canonical(entry) : entry.path());
    }
    const bool has_data = std::ranges::any_of(
        is_case ? fs::directory_iterator(path) : fs::directory_iterator(), is_data_set);
    if (const auto decoder =
            (is_case || has_model) && !has_data ? genai_decoder_in(path) : std::nullopt) {
      found_.push_back(*decoder);
      return true;
    }
    if (is_case) found_.push_back(path);
    if (has_model && !is_case) {
      on_passed_over_(path, "it has no data set, and a bare model needs its file as a PATH");
    }
    bool holds_case = is_case;
    for (const fs::path& folder : folders) {
      if (is_case && holds_earlier_models(folder)) {
        on_passed_over_(folder, "its models have no outputs, and are for the finding's repro.py");
      } else {
        holds_case |= add(folder, true);
      }
    }
    return holds_case;
  }

  void add_bare_model(const fs::path& path) {
    found_.push_back(path);
    if (const fs::path data = path.parent_path() / "test_data_set_0"; fs::exists(data)) {
      on_passed_over_(data, "a model's file runs bare, and its folder runs as a case");
    }
  }

  OnPassedOver on_passed_over_;
  std::unordered_map<std::string, bool> holds_case_;
  std::vector<fs::path> found_;
};

// A cache's link to a model has the model's name, and its target has none that means anything.
fs::path as_named(const fs::path& path) {
  if (fs::is_directory(path)) return fs::canonical(path);
  return fs::canonical(fs::absolute(path).parent_path()) / path.filename();
}

std::string last_parts(const fs::path& path, int count) {
  const fs::path whole = path.relative_path();
  auto first = whole.end();
  while (count-- > 0 && first != whole.begin()) --first;
  fs::path tail;
  for (; first != whole.end(); ++first) tail /= *first;
  return tail.string();
}

// An outside case is called by its name and its parent's. Where that is not enough to tell cases
// apart, they take more of their paths.
void name_outside_cases(std::vector<CaseRef>& cases, const fs::path& bundle) {
  std::vector<CaseRef*> unnamed;
  for (CaseRef& ref : cases) {
    if (!ref.is_bundled) unnamed.push_back(&ref);
  }
  for (int parts = 2; !unnamed.empty(); ++parts) {
    for (CaseRef* ref : unnamed) ref->id = last_parts(ref->path, parts);
    std::map<std::string, int> uses;
    for (const CaseRef& ref : cases) ++uses[ref.id];
    std::erase_if(unnamed, [&](CaseRef* ref) {
      // A bundled id would bring that case's known failures with it.
      if (uses[ref->id] == 1 && !fs::exists(bundle / ref->id)) return true;
      if (ref->id != ref->path.relative_path()) return false;
      ref->id = ref->path.string();
      return true;
    });
  }
}

// Corrects each part of the path in turn. Empty if one is near nothing.
fs::path nearest_path(const fs::path& root, const fs::path& path) {
  fs::path found;
  for (const fs::path& part : path) {
    std::error_code absent;
    const bool exists = fs::exists(root / found / part, absent);
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(exists ? fs::path() : root / found, absent))
      names.push_back(entry.path().filename());
    std::ranges::sort(names);
    const std::string nearest = exists ? part.string() : nearest_name(part.string(), names);
    if (nearest.empty() && !part.empty()) return {};
    found /= nearest;
  }
  return found;
}

[[noreturn]] void refuse_path(const fs::path& path, const fs::path& bundle) {
  fs::path meant = nearest_path(".", path);
  if (meant.empty()) meant = nearest_path(bundle, path);
  if (meant.empty()) meant = nearest_id(path.string(), all_bundled_cases(bundle));
  fail<UsageError>(path, " is not a file, a folder or a bundled case",
                   meant.empty() ? "" : str(". Did you mean ", meant, "?"));
}

}  // namespace

std::string nearest_id(const std::string& typed, const std::vector<CaseRef>& cases) {
  // Ids share their folders, which would make any two look alike.
  const std::string name = fs::path(typed).filename();
  std::vector<std::string> names;
  names.reserve(cases.size());
  for (const CaseRef& ref : cases) names.push_back(fs::path(ref.id).filename());
  auto found = std::ranges::find(names, name);
  if (found == names.end()) found = std::ranges::find(names, nearest_name(name, names));
  return found != names.end() ? cases[found - names.begin()].id : "";
}

std::vector<CaseRef> discover_cases(const std::vector<fs::path>& paths, const fs::path& bundle,
                                    const OnPassedOver& on_passed_over) {
  std::map<std::string, fs::path> suites;
  for (const char* suite : kBundledSuites) suites[suite] = fs::weakly_canonical(bundle / suite);

  Search search([&](const fs::path& path, const char* why) {
    // ONNX's suite holds some bare models.
    if (on_passed_over && !path.string().starts_with(suites["onnx"].string()))
      on_passed_over(path, why);
  });
  for (const fs::path& path : paths) {
    const fs::path place = fs::exists(path) || path.empty() ? path : bundle / path;
    if (!fs::exists(place)) refuse_path(path, bundle);
    require<UsageError>(search.add(as_named(place)), "no case was found in ", path,
                        ": a case is a folder with a model and a test_data_set_0 folder");
  }
  if (paths.empty()) {
    for (const auto& [name, root] : suites) {
      if (name == kMicrosoftSuite) continue;
      require<UsageError>(fs::exists(root), "the bundled suite ", root, " is missing");
      search.add(root);
    }
  }

  std::vector<CaseRef> cases;
  for (const fs::path& path : search.found()) {
    CaseRef& ref = cases.emplace_back(CaseRef{.path = path});
    for (const auto& [name, root] : suites) {
      if (!path.string().starts_with(root.string() + "/")) continue;
      ref.id = name + path.string().substr(root.string().size());
      ref.is_bundled = true;
    }
  }
  name_outside_cases(cases, bundle);
  std::ranges::sort(cases, {}, &CaseRef::id);
  return cases;
}

std::vector<CaseRef> all_bundled_cases(const fs::path& bundle) {
  std::vector<fs::path> suites;
  for (const char* suite : kBundledSuites) {
    if (fs::exists(bundle / suite)) suites.push_back(bundle / suite);
  }
  return discover_cases(suites, bundle);
}

std::vector<fs::path> model_files_in(const fs::path& folder) {
  return entries_of(folder, is_model_file);
}

std::vector<fs::path> data_sets_in(const fs::path& folder) {
  return entries_of(folder,
                    [](const auto& entry) { return is_data_set(entry) || holds_outputs(entry); });
}

}  // namespace parity
