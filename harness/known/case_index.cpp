#include "known/case_index.h"

#include <algorithm>
#include <set>

namespace parity {

CaseIndex::CaseIndex(const std::vector<fs::path>& paths, std::vector<CaseRef> cases,
                     fs::path bundle)
    : cases_(std::move(cases)), searched_(cases_), bundle_(std::move(bundle)) {
  std::set<fs::path> named;
  for (const fs::path& path : paths)
    named.insert(fs::weakly_canonical(fs::exists(path) ? path : bundle_ / path));
  std::erase_if(searched_, [&](const CaseRef& ref) { return named.contains(ref.path); });
}

Whereabouts CaseIndex::find(const std::string& id) const {
  // An id may hold more of its path than this run needs.
  const std::string tail = id.starts_with('/') ? id : "/" + id;
  const auto is_it = [&](const CaseRef& ref) {
    return ref.id == id || ref.path.native().ends_with(tail);
  };
  std::error_code ignored;
  if (fs::exists(bundle_ / id, ignored) || std::ranges::any_of(cases_, is_it))
    return Whereabouts::Found;
  const std::string folder = fs::path(id).parent_path().string() + "/";
  const auto is_neighbour = [&](const CaseRef& ref) {
    return ref.id.starts_with(folder) &&
           !fs::exists(ref.path.parent_path() / fs::path(id).filename(), ignored);
  };
  return std::ranges::any_of(searched_, is_neighbour) ? Whereabouts::Gone : Whereabouts::Elsewhere;
}

}  // namespace parity
