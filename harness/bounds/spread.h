#pragma once

#include <algorithm>

#include "compare/bounds.h"

namespace parity::bounds {

// What a noisy run is for. They come in this order.
enum class Purpose : uint8_t {
  Measure,  // Finds each element's standard deviation.
  Probe,    // Louder. Finds the thresholds that an element is near.
  Check,    // As quiet as real rounding. The bounds are widened until they hold such a run.
};

double amplitude_of(Purpose purpose);

// Turns the values that one output tensor takes in noisy runs into its bounds.
class Spread {
 public:
  // From the silent run.
  explicit Spread(HostTensor silent);

  // `sample` is null where the run failed, or gave a value of another form.
  void add(const HostTensor* sample, Purpose purpose);
  // Whether some element has stood still, or has moved in one direction alone.
  bool needs_probe() const;
  // `follows_flip` says that the tensor follows from a value that a measuring run moved to another
  // level.
  TensorBounds bounds(bool follows_flip) const;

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
    bool is_one_sided() const { return 64 * std::min(-low, high) <= furthest(); }
    // Each run left it where it was, or moved it by one and the same distance.
    bool has_one_jump() const {
      return is_one_sided() && squares >= 0.98 * std::abs(sum) * furthest();
    }
  };

  void start_elements();
  void add_numbers(const HostTensor& sample, Purpose purpose);
  void add_number(int64_t position, double value, Purpose purpose);
  void add_strings(const HostTensor& sample, Purpose purpose);
  std::vector<double> pooled_deviations() const;
  double gain(const std::vector<double>& deviations) const;
  double take_in_surprises(TensorBounds& bounds) const;

  HostTensor silent_;
  bool is_discrete_;
  // These two are empty until an element moves.
  std::vector<double> centres_;
  std::vector<Element> elements_;
  std::map<int64_t, std::vector<double>> choices_;
  std::vector<std::vector<double>> checks_;
  int measurements_ = 0;
  bool has_unstable_shape_ = false;
};

}  // namespace parity::bounds
