// The comparison that the other tests rest on.
#include "support.h"

namespace wick::testing {
namespace {

bool floats_agree(double got, double expected, double tolerance) {
  return agree({Element::from_double(got, DType::Float32)},
               {Element::from_double(expected, DType::Float32)}, tolerance);
}

TEST(Agree, ToleratesOnlyFiniteDifferences) {
  EXPECT_TRUE(floats_agree(1.001, 1, 1e-3));
  EXPECT_TRUE(floats_agree(INFINITY, INFINITY, 0));
  EXPECT_TRUE(floats_agree(NAN, -NAN, 0));
  EXPECT_FALSE(floats_agree(1.01, 1, 1e-3));
  EXPECT_FALSE(floats_agree(1, INFINITY, 1e-3));
  EXPECT_FALSE(floats_agree(-INFINITY, INFINITY, 1e-3));
  EXPECT_FALSE(floats_agree(NAN, 1, 1e-3));
  EXPECT_FALSE(floats_agree(-0.0, 0, 1e-3));
}

TEST(Agree, TakesEveryBitOfAnIntegerAndItsType) {
  const auto large = [](int64_t rest) {
    return Element::from_int((1LL << 60) + rest, DType::Int64);
  };
  EXPECT_FALSE(agree({large(1)}, {large(0)}, 1e-3));
  EXPECT_FALSE(agree({Element::from_int(1, DType::Int32)}, {Element::from_int(1, DType::Int64)}));
}

}  // namespace
}  // namespace wick::testing
