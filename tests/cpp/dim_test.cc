#include "graph/dim.h"

#include <gtest/gtest.h>

#include "kerf/error.h"

namespace kerf {
namespace {

const Dim kBatch = Dim::symbol("batch");
const Dim kSeq = Dim::symbol("seq");

TEST(Dim, EqualExpressionsHaveOneForm) {
  EXPECT_EQ(kBatch * kSeq * 2, (kSeq + kSeq) * kBatch);
  EXPECT_EQ((kSeq + 1) * (kSeq - 1), kSeq * kSeq - 1);
  EXPECT_EQ(kSeq + kBatch - kSeq, kBatch);
  EXPECT_TRUE((kSeq - kSeq).is_number());
  EXPECT_NE(kSeq, kBatch);
  EXPECT_FALSE(differ(kSeq, kBatch));
  EXPECT_NE(Dim::unknown(), Dim::unknown());
}

TEST(Dim, DividesExactlyWhereItCan) {
  EXPECT_EQ(floor_divide(kBatch * kSeq * 384, kBatch * 32), kSeq * 12);
  EXPECT_EQ(floor_divide(kSeq * 4 + 7, 2), kSeq * 2 + 3);
  EXPECT_EQ(floor_divide(kSeq * 2 + 1, 4), floor_divide(kSeq, 2));
  EXPECT_NE(floor_divide(kSeq, 2) * 2, kSeq);
  EXPECT_EQ(floor_divide(Dim(-3), 2), -2);
  EXPECT_THROW(floor_divide(kSeq, 0), Error);
}

TEST(Dim, StridedLayersStayOneQuotient) {
  const auto halve = [](const Dim& size) { return floor_divide(size - 1, 2) + 1; };
  const Dim height = Dim::symbol("height");
  EXPECT_EQ(halve(height).to_string(), "(height+1)/2");
  EXPECT_EQ(halve(halve(halve(height))).to_string(), "(height+7)/8");
}

TEST(Dim, OrdersWhatItsSignDecides) {
  EXPECT_EQ(minimum(kSeq, kSeq + 1), kSeq);
  EXPECT_EQ(maximum(kSeq * 2, 0), kSeq * 2);
  EXPECT_EQ(minimum(kSeq, 512), minimum(512, kSeq));
  EXPECT_NE(maximum(kSeq - 1, 0), kSeq - 1);
}

TEST(Dim, KeepsTheLengthOfAConvolutionWithoutPadding) {
  const Dim frames = kSeq - 1;
  const Dim sliced = minimum(maximum(frames, 0), kSeq);
  EXPECT_EQ(sliced, maximum(frames, 0));
  EXPECT_NE(sliced, frames);
  EXPECT_EQ(broadcast(sliced, frames), frames);
  EXPECT_EQ(broadcast(frames, sliced), frames);
  EXPECT_NE(minimum(maximum(frames, 1), kSeq), maximum(frames, 1));
}

TEST(Dim, Broadcasts) {
  EXPECT_EQ(broadcast(kSeq, 1), kSeq);
  EXPECT_EQ(broadcast(kSeq, 8), Dim(8));
  EXPECT_EQ(broadcast(Dim(3), 4), std::nullopt);
  EXPECT_EQ(broadcast(minimum(kSeq, 512), kSeq), kSeq);
  const Dim either = broadcast(kSeq, kBatch).value();
  EXPECT_NE(either, kSeq);
  EXPECT_EQ(broadcast(kBatch, either), either);
}

TEST(Dim, NeitherOverflowsNorGrowsWithoutBound) {
  EXPECT_THROW(Dim(INT64_MAX) + 1, Error);
  Dim size = kSeq;
  for (int i = 0; i < 200; ++i)
    size = minimum(size * kBatch, size + kSeq) + floor_divide(size, kBatch + 1);
  EXPECT_LT(size.to_string().size(), 2000U);
}

}  // namespace
}  // namespace kerf
