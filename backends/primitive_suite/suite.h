#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "core/primitives.h"
#include "primitive_suite/table.h"

// Runs the whole primitive suite on a backend. Link parity_primitive_suite, and write at file
// scope:
//
//   PARITY_PRIMITIVE_SUITE(Mine, [] { return make_my_primitives(); });
#define PARITY_PRIMITIVE_SUITE(name, ...)                                                       \
  namespace parity::suite {                                                                     \
  INSTANTIATE_TEST_SUITE_P(name, PrimitiveSuite, testing::Values(Subject{#name, __VA_ARGS__})); \
  }

namespace parity::suite {

struct Subject {
  std::string name;
  std::function<std::unique_ptr<Primitives>()> make;

  friend std::ostream& operator<<(std::ostream& out, const Subject& subject) {
    return out << subject.name;
  }
};

// How an operand lies in its buffer.
enum class Arrangement : uint8_t { Dense, Transposed, Flipped, Spaced, Broadcast };

// An array, and the elements that it should hold.
struct Sample {
  Array array;
  Table table;
};

// The whole numbers that a sample draws from. Unsigned storage starts at 0.
struct Range {
  int64_t low = -9;
  int64_t high = 9;
};

struct Tolerance {
  double ulps = 0;  // From the true value. At 0, the result is the true value rounded.
  bool signed_zeros = false;
};

// One backend serves all its tests, so each also sees memory that earlier ones have used.
class PrimitiveSuite : public testing::TestWithParam<Subject> {
 public:
  static void TearDownTestSuite();

 protected:
  static Primitives& backend();

  // The backend's storage types, each once.
  static std::vector<DType> float_storages();
  static std::vector<DType> integer_storages();
  static std::vector<DType> number_storages();
  static DType storage_of(DType type);
  static DType index_storage() { return storage_of(DType::Int64); }
  static DType bool_storage() { return storage_of(DType::Bool); }

  // Call `test` for each storage type, or each pair with an arrangement. A failure names them.
  static void for_each(const std::vector<DType>& storages, const std::function<void(DType)>& test);
  static void for_each_arrangement(const std::vector<DType>& storages,
                                   const std::function<void(DType, Arrangement)>& test);

  static Array put(DType storage, const Table& table);
  static Array put(DType storage, const Numbers& values) { return put(storage, vector_of(values)); }
  static Table get(const Array& x);
  Sample sample(DType storage, const Shape& shape, Arrangement arrangement = Arrangement::Dense,
                Range range = {});

  // Whether `x` is a dense array at offset 0, with this storage, shape and elements.
  static testing::AssertionResult holds(const Array& x, DType storage, const Table& want,
                                        Tolerance tolerance = {});
  static testing::AssertionResult holds(const Array& x, DType storage, const Numbers& want,
                                        Tolerance tolerance = {}) {
    return holds(x, storage, vector_of(want), tolerance);
  }

 private:
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): tests must repeat.
};

// The nearest value of a float storage type.
Number rounded(Number value, DType storage);
// A whole number modulo the range of an integer storage type.
Number wrapped(Number value, DType storage);

}  // namespace parity::suite
