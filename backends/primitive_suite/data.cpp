#include <cstring>

#include "primitive_suite/suite.h"

namespace parity::suite {
namespace {

TEST_P(PrimitiveSuite, DownloadGivesBackWhatWasUploaded) {
  for_each(number_storages(), [&](DType storage) {
    for (const Shape& shape : std::vector<Shape>{{}, {1}, {2, 3}, {1024}, {1025}, {20001}}) {
      const Sample x = sample(storage, shape);
      EXPECT_TRUE(holds(x.array, storage, x.table));
    }
  });
  EXPECT_TRUE(holds(put(bool_storage(), Numbers{1, 0, 1}), bool_storage(), Numbers{1, 0, 1}));
}

TEST_P(PrimitiveSuite, DownloadStartsAtTheOffset) {
  const Array x = put(index_storage(), Table{{3, 2}, {1, 2, 3, 4, 5, 6}});
  const Table rows = get(backend().view(x, SliceView{{{1, 2}, {0, 2}}}));
  EXPECT_EQ(rows.shape, (Shape{2, 2}));
  EXPECT_EQ(rows.values, (Numbers{3, 4, 5, 6}));
}

TEST_P(PrimitiveSuite, ArraysKeepTheirElementsWhileOthersComeAndGo) {
  const Sample kept = sample(index_storage(), {300});
  Array sum = kept.array;
  for (int i = 1; i < 1200; ++i) sum = backend().binary(BinaryOp::Add, sum, kept.array);
  EXPECT_TRUE(holds(sum, index_storage(),
                    tabulate({300}, [&](const Ints& at) { return 1200 * kept.table[at]; })));
  EXPECT_TRUE(holds(kept.array, index_storage(), kept.table));
}

TEST_P(PrimitiveSuite, IotaCountsFromZero) {
  for (const int64_t count : {1, 63, 64, 65, 127, 128, 129, 257}) {
    EXPECT_TRUE(holds(backend().iota(count), index_storage(),
                      tabulate({count}, [](const Ints& at) { return at[0]; })));
  }
}

TEST_P(PrimitiveSuite, AssembleCopiesAnyLayout) {
  Shape deepest(kMaxRank, 1);
  for (int64_t axis = 0; axis < kMaxRank; axis += 9) deepest[axis] = 2;
  const std::vector<Shape> shapes{{}, {129}, {3, 5, 7, 2}, {2, 3, 2, 2, 3, 2, 2, 3}, deepest};
  for_each_arrangement(number_storages(), [&](DType storage, Arrangement arrangement) {
    for (const Shape& shape : shapes) {
      const Sample x = sample(storage, shape, arrangement);
      EXPECT_TRUE(
          holds(backend().assemble(shape, {{x.array, whole_region(shape)}}), storage, x.table));
    }
  });
}

TEST_P(PrimitiveSuite, AssemblePlacesPiecesAndZeroesTheRest) {
  for_each(number_storages(), [&](DType storage) {
    const Piece corners{put(storage, Table{{2, 2}, {1, 2, 3, 4}}), {{0, 2, 2}, {3, 2, -3}}};
    const Piece middle{put(storage, Table{{1, 2}, {5, 6}}), {{1, 1}, {1, 2}}};
    EXPECT_TRUE(holds(backend().assemble({3, 4}, {corners, middle}), storage,
                      Table{{3, 4}, {2, 0, 0, 1, 0, 5, 6, 0, 4, 0, 0, 3}}));
  });
}

TEST_P(PrimitiveSuite, AssemblePadsEveryAxisAtRank8) {
  const Sample x = sample(index_storage(), Shape(8, 2));
  const Table want = tabulate(Shape(8, 3), [&](Ints at) -> Number {
    for (int64_t& coordinate : at) {
      if (--coordinate < 0) return 0;
    }
    return x.table[at];
  });
  EXPECT_TRUE(
      holds(backend().assemble(want.shape, {{x.array, Region(8, {1, 2})}}), index_storage(), want));
}

TEST_P(PrimitiveSuite, MovingFloatsLeavesTheirBitsAlone) {
  // A signalling NaN, a NaN with a payload, two subnormals and a negative zero.
  const std::vector<uint32_t> bits{0x7F800001, 0xFFC12345, 0x00000001, 0x80400000, 0x80000000};
  const DType storage = storage_of(DType::Float32);
  if (storage != DType::Float32) GTEST_SKIP() << "float32 is held in " << storage;
  const HostTensor host(storage, storage, {5});
  std::memcpy(host.bytes().data(), bits.data(), host.bytes().size());
  const Array x = backend().upload(host);
  const Array zeros = put(storage, Numbers(5, 0));
  const Array all = backend().iota(5);

  const std::vector<std::pair<const char*, Array>> results{
      {"assemble", backend().assemble({5}, {{x, whole_region({5})}})},
      {"cast", backend().cast(x, storage)},
      {"select", backend().select(put(bool_storage(), Numbers(5, 1)), x, zeros)},
      {"gather", backend().gather(x, all, 0)},
      {"scatter", backend().scatter(ScatterOp::Set, zeros, all, x, 0)},
      {"unfold", backend().unfold(backend().view(x, ReshapeView{{1, 1, 5}}),
                                  {{5}, {1}, {5}, {1}, {1}, {0}}, 0)}};
  for (const auto& [name, result] : results) {
    std::vector<uint32_t> got(5);
    std::memcpy(got.data(), backend().download(result).bytes().data(), host.bytes().size());
    EXPECT_EQ(got, bits) << name;
  }
}

}  // namespace
}  // namespace parity::suite
