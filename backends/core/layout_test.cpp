#include "core/layout.h"

#include <gtest/gtest.h>

#include "core/error.h"

namespace parity {
namespace {

TEST(Layout, SliceMovesTheOffsetAndScalesTheStride) {
  const Layout flipped = apply_view(Layout::dense({3, 4}), SliceView{{{1, 2}, {3, 2, -2}}});
  EXPECT_EQ(flipped.shape, (Shape{2, 2}));
  EXPECT_EQ(flipped.strides, (Ints{4, -2}));
  EXPECT_EQ(flipped.offset, 7);
}

TEST(Layout, ReshapeIsAViewOnlyWithinEvenlySpacedRuns) {
  const Layout transposed = apply_view(Layout::dense({4, 6}), PermuteView{{1, 0}});
  EXPECT_EQ(try_reshape(transposed, {2, 3, 4}).value().strides, (Ints{3, 1, 6}));
  EXPECT_FALSE(try_reshape(transposed, {24}));
  EXPECT_FALSE(try_reshape(transposed, {8, 3}));
}

TEST(Layout, CollapseKeepsAxesApartThatAnyOperandNeeds) {
  const Layout row = apply_view(Layout::dense({1, 1, 4}), BroadcastView{{2, 3, 4}});
  const auto collapsed = collapse({Layout::dense({2, 3, 4}), row});
  EXPECT_EQ(collapsed[0].shape, (Shape{6, 4}));
  EXPECT_EQ(collapsed[1].strides, (Ints{0, 1}));
}

TEST(Shape, BroadcastsAsNumPyDoes) {
  EXPECT_EQ(broadcast_shapes({3, 1}, {2, 1, 0}), (Shape{2, 3, 0}));
  EXPECT_THROW(broadcast_shapes({2}, {3}), Error);
}

TEST(Shape, RefusesNegativeAndOverflowingSizes) {
  EXPECT_EQ(element_count({}), 1);
  EXPECT_EQ(element_count({kMaxElements, 2, 0}), 0);
  EXPECT_THROW(element_count({2, -1}), Error);
  EXPECT_THROW(element_count({kMaxElements, kMaxElements}), Error);
}

}  // namespace
}  // namespace parity
