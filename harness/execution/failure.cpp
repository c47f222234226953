#include "execution/failure.h"

#include <algorithm>
#include "report/telling.h"

namespace parity {
namespace {

std::string one_line(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return text;
}

// An op holds bits in a uint64, whose storage a user chooses along with that of int64.
std::vector<DType> needs_of(const LostBits& lost) {
  std::vector<DType> types = lost.narrowed;
  std::ranges::replace(types, DType::UInt64, DType::Int64);
  std::ranges::sort(types);
  return types;
}

}  // namespace

void record_failure(const std::exception& error, Result& result) {
  result.verdict = Verdict::Error;
  tell(one_line(error.what()), result);
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    tell(kOutOfMemory, result);
    add_to_do(kMemoryAdvice, result);
  }
  if (dynamic_cast<const Unsupported*>(&error) != nullptr) result.verdict = Verdict::Unsupported;
  if (const auto* lost = dynamic_cast<const LostBits*>(&error)) result.needs = needs_of(*lost);
  if (dynamic_cast<const Invalid*>(&error) != nullptr) result.verdict = Verdict::Invalid;
  if (const auto* late = dynamic_cast<const Timeout*>(&error)) {
    result.verdict = Verdict::Timeout;
    result.output = late->output;
  }
  if (const auto* crash = dynamic_cast<const Crash*>(&error)) record_crash(crash->death, result);
  if (const auto* own = dynamic_cast<const Error*>(&error); own != nullptr && own->node) {
    result.node = own->node;
  }
}

void record_crash(const Death& death, Result& result) {
  result.verdict = Verdict::Crash;
  tell(death.description, result);
  result.signal = death.signal;
  result.output = death.output;
}

}  // namespace parity
