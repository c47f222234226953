#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/primitives.h"

namespace parity {

// What has happened in a workspace. The interpreter measures placement from these counts.
struct Activity {
  int64_t kernels = 0;         // Primitives that did work: not transfers, and not views.
  int64_t host_steps = 0;      // Times that an op computed on the host.
  int64_t recorded_reads = 0;  // Times that the host read a value that a tape was following.
};

enum class Precision : uint8_t {
  Declared,
  Float64,  // Every float is held in f64 and never rounded to its own type.
};

// How ops divide by a ratio on the host, as for a coordinate. The judge tries the usual float32
// formulas too, since each settles ties in its own way.
enum class Division : uint8_t { Exact, ByRoundedRatio, TimesRoundedInverse, TimesInverseOfRounded };

// Where a tensor lives: a set of primitives, with counts of the work that one model has given them.
// It must outlive its tensors.
class Workspace {
 public:
  explicit Workspace(Primitives& primitives, Precision precision = Precision::Declared);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  // For transfers and views.
  Primitives& primitives() const { return *primitives_; }
  // For work, which is counted.
  Primitives& kernels() {
    ++activity_.kernels;
    return *primitives_;
  }

  Precision precision() const { return precision_; }
  DType storage(DType type) const;
  // Whether arithmetic in storage can leave a value that `type` does not have.
  bool needs_rounding(DType type) const;
  // While it is set, a float whose storage is narrower than f32 is held in f32.
  void widen_narrow_floats(bool widens) { widens_ = widens; }

  // Saturates a value that the storage has no room for.
  Array upload(const HostTensor& host);
  // `x` is dense.
  HostTensor download(const Array& x, DType type);

  Activity& activity() { return activity_; }

  Division division = Division::Exact;

 private:
  int64_t intern(const std::string& text);

  Primitives* primitives_;
  Precision precision_;
  Activity activity_;
  // A string is held as its position here, so ops that move or compare data need no code for
  // strings. Position 0 is the empty string, which makes it the zero of the type.
  std::vector<std::string> strings_;
  std::unordered_map<std::string, int64_t> string_positions_;
  bool widens_ = false;
};

}  // namespace parity
