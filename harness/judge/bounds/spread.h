#pragma once

#include <span>
#include <variant>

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
  // In float32 where the elements are, since these are most of the memory that bounds take.
  template <class T>
  struct Moves {
    std::vector<T> sums;
    std::vector<T> lows;
    std::vector<T> highs;
    std::vector<T> probed;  // Empty until a probing run.
  };

  bool has_moved() const { return !squares_.empty(); }
  void start_elements();
  void add_numbers(const HostTensor& sample, Purpose purpose);
  template <class T>
  RunSums measure(Moves<T>& moves, int64_t start, std::span<const double> values,
                  const double* centres);
  template <class T>
  void probe(Moves<T>& moves, int64_t start, std::span<const double> values, const double* centres);
  void add_choices(int64_t start, std::span<const double> values, const double* centres);
  void add_strings(const HostTensor& sample, Purpose purpose);
  std::vector<double> pooled_deviations() const;
  template <class T>
  bool widen(const Moves<T>& moves, TensorBounds& bounds, bool follows_flip) const;
  template <class T>
  void allow_for_upheaval(const Moves<T>& moves, TensorBounds& bounds) const;

  HostTensor silent_;
  bool is_discrete_;
  // Of each element's distances from the silent run's value. They are empty until one moves.
  std::vector<double> squares_;
  std::variant<Moves<float>, Moves<double>> moves_;
  std::map<int64_t, std::vector<double>> choices_;
  std::vector<RunSums> runs_;  // The measuring ones.
  bool has_unstable_shape_ = false;
};

}  // namespace parity::bounds
