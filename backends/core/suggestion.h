#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace parity {

// The name that `typed` is most likely a slip for. Empty if none is near.
std::string nearest_name(std::string_view typed, const std::vector<std::string>& names);

// A last sentence for an error, such as `. Did you mean "cpu"?`, or else `otherwise`.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& names,
                         const std::string& otherwise = "");

}  // namespace parity
