#include <algorithm>

#include "primitive_suite/suite.h"

namespace parity::suite {
namespace {

// `count` indices along `axis` of an array of `shape`.
struct Lookup {
  Shape shape;
  int64_t axis;
  int64_t count;

  Shape index_shape() const { return with_dim(shape, axis, count); }
  Range index_range() const { return {0, shape[axis] - 1}; }
};

const std::vector<Lookup>& lookups() {
  static const std::vector<Lookup> all{{{1}, 0, 1},    {{200}, 0, 129},
                                       {{4, 3}, 0, 4}, {{2, 40, 3}, 1, 33},
                                       {{3, 5}, 1, 1}, {{2, 2, 2, 3, 2, 2, 2, 2}, 3, 2}};
  return all;
}

Number combined(ScatterOp op, Number old, Number update) {
  if (op == ScatterOp::Set) return update;
  if (op == ScatterOp::Add) return old + update;
  if (op == ScatterOp::Mul) return old * update;
  return op == ScatterOp::Min ? std::min(old, update) : std::max(old, update);
}

Table scattered(ScatterOp op, Table x, const Table& indices, const Table& updates, int64_t axis) {
  for (size_t i = 0; i < updates.values.size(); ++i) {
    Number& target = x[with_dim(unravel(i, updates.shape), axis, indices.values[i])];
    target = combined(op, target, updates.values[i]);
  }
  return x;
}

TEST_P(PrimitiveSuite, GatherReadsAlongOneAxis) {
  for_each_arrangement(number_storages(), [&](DType storage, Arrangement arrangement) {
    for (const Lookup& lookup : lookups()) {
      const Sample x = sample(storage, lookup.shape, arrangement, {-99, 99});
      for (const Arrangement other : {Arrangement::Flipped, Arrangement::Broadcast}) {
        const Sample indices =
            sample(index_storage(), lookup.index_shape(), other, lookup.index_range());
        EXPECT_TRUE(holds(backend().gather(x.array, indices.array, lookup.axis), storage,
                          tabulate(lookup.index_shape(), [&](const Ints& at) {
                            return x.table[with_dim(at, lookup.axis, indices.table[at])];
                          })));
      }
    }
  });
}

TEST_P(PrimitiveSuite, ScatterCombinesRepeatedIndices) {
  const std::vector<std::pair<ScatterOp, Numbers>> cases{{ScatterOp::Set, {1, 2, 3, 4}},
                                                         {ScatterOp::Add, {3, 2, 13, 4}},
                                                         {ScatterOp::Mul, {2, 2, 90, 4}},
                                                         {ScatterOp::Min, {1, 2, 2, 4}},
                                                         {ScatterOp::Max, {2, 2, 5, 4}}};
  for_each(number_storages(), [&](DType storage) {
    const Array x = put(storage, Numbers{2, 2, 3, 4});
    const Array indices = put(index_storage(), Numbers{2, 0, 2, 2});
    const Array updates = put(storage, Numbers{5, 1, 2, 3});
    for (const auto& [op, want] : cases) {
      EXPECT_TRUE(holds(backend().scatter(op, x, indices, updates, 0), storage, want))
          << "op " << static_cast<int>(op);
    }
    EXPECT_TRUE(holds(x, storage, Numbers{2, 2, 3, 4}));
  });
}

TEST_P(PrimitiveSuite, ScatterOperandsMayHaveAnyLayout) {
  for_each_arrangement(number_storages(), [&](DType storage, Arrangement arrangement) {
    for (const Lookup& lookup : lookups()) {
      const Sample x = sample(storage, lookup.shape, arrangement);
      const Sample updates = sample(storage, lookup.index_shape(), Arrangement::Transposed);
      const Sample indices =
          sample(index_storage(), lookup.index_shape(), arrangement, lookup.index_range());
      for (const ScatterOp op : {ScatterOp::Set, ScatterOp::Add, ScatterOp::Max}) {
        EXPECT_TRUE(holds(backend().scatter(op, x.array, indices.array, updates.array, lookup.axis),
                          storage,
                          scattered(op, x.table, indices.table, updates.table, lookup.axis)));
      }
    }
  });
}

TEST_P(PrimitiveSuite, ScatterTakesManyUpdatesPerTarget) {
  const DType storage = storage_of(DType::Float32);
  for (const int64_t targets : {1, 3, 100}) {
    for (const int64_t count : {32, 33, 1024, 1025, 5000}) {
      const Sample x = sample(storage, {targets, 2});
      const Sample updates = sample(storage, {count, 2}, Arrangement::Dense, {-999, 999});
      const Sample indices =
          sample(index_storage(), {count, 2}, Arrangement::Dense, {0, targets - 1});
      for (const ScatterOp op : {ScatterOp::Set, ScatterOp::Add, ScatterOp::Min}) {
        EXPECT_TRUE(holds(backend().scatter(op, x.array, indices.array, updates.array, 0), storage,
                          scattered(op, x.table, indices.table, updates.table, 0)));
      }
    }
  }
}

TEST_P(PrimitiveSuite, ScatterMinAndMaxKeepNan) {
  for_each(float_storages(), [&](DType storage) {
    for (const ScatterOp op : {ScatterOp::Min, ScatterOp::Max}) {
      const Array result = backend().scatter(op, put(storage, Numbers{kNan, 1, 2}),
                                             put(index_storage(), Numbers{0, 1, 1}),
                                             put(storage, Numbers{5, kNan, 5}), 0);
      EXPECT_TRUE(holds(result, storage, Numbers{kNan, kNan, 2}));
    }
  });
}

}  // namespace
}  // namespace parity::suite
