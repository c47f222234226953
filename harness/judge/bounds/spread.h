#pragma once

#include <algorithm>

#include "judge/bounds/drift_limits.h"
#include "judge/elements/bounds.h"
#include "judge/numbers.h"

namespace parity::bounds {

// What a noisy run is for. They come in this order.
enum class Purpose : uint8_t {
  Measure,  // Finds each element's standard deviation.
  Probe,    // Louder. Finds the thresholds that an element is near.
};

// Turns the values that one output tensor takes in noisy runs into its bounds.
class Spread {
 public:
  // From the silent run.
  explicit Spread(HostTensor silent);

  // `sample` is null where the run failed, or gave a value of another form.
  void add(const HostTensor* sample, Purpose purpose, bool has_shrunk_factors);
  // Whether some element has stood still, or has moved in one direction alone.
  bool needs_probe() const;
  TensorBounds bounds(const Ancestry& ancestry) const;

 private:
  // Its distances from the silent run's value.
  struct Element {
    double squares = 0;
    double sum = 0;
    double low = 0;
    double high = 0;
    double probed = 0;

    double furthest() const { return std::max(-low, high); }
    // Past a jump, later roundings may still move it a little either way.
    bool is_one_sided() const { return kOneSidedness * std::min(-low, high) <= furthest(); }
    // Each run left it where it was, or moved it by one and the same distance.
    bool has_one_jump() const {
      return is_one_sided() && squares >= kLikenessOfJumps * std::abs(sum) * furthest();
    }
  };

  void start_elements();
  void add_numbers(const HostTensor& sample, Purpose purpose);
  // Returns how far it has moved.
  double add_number(int64_t position, double value, Purpose purpose);
  void add_strings(const HostTensor& sample, Purpose purpose);
  std::vector<double> pooled_deviations() const;
  void allow_for_upheaval(TensorBounds& bounds) const;

  HostTensor silent_;
  bool is_discrete_;
  // These two are empty until an element moves.
  std::vector<double> centres_;
  std::vector<Element> elements_;
  std::map<int64_t, std::vector<double>> choices_;
  std::vector<RunSums> runs_;  // The measuring ones.
  bool has_unstable_shape_ = false;
};

}  // namespace parity::bounds
