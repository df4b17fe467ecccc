// The tensor library as a C++ program uses it.
#include <complex>
#include <sstream>

#include "support.h"

namespace wick::testing {
namespace {

TEST(Library, SubscriptsReadAndWrite) {
  const Tensor x = view(arange(0, 12, 1), {3, 4});
  EXPECT_EQ(to_string(at(x, {-1, Slice{1, {}, 2}})), "tensor([ 9, 11])");
  EXPECT_EQ(at(x, {ellipsis, new_axis, Slice{}}).shape(), (Ints{3, 1, 4}));
  EXPECT_EQ(to_string(at(x, {tensor({2, 0}), 1})), "tensor([9, 1])");
  assign(x, {x > 6}, 0);
  assign(x, {0}, at(x, {1}) * 2);
  EXPECT_EQ(to_string(sum(x, Ints{1})), "tensor([30, 15,  0])");
  EXPECT_THROW(at(x, {0, 0, 0}), Error);
}

TEST(Library, TensorsPrint) {
  const Tensor x = tensor({0.5, -2.0});
  std::ostringstream stream;
  stream << x;
  EXPECT_EQ(stream.str(), "tensor([ 0.5000, -2.0000], dtype=wick.float64)");
  EXPECT_EQ(fmt::format("{}", x), stream.str());
}

TEST(Library, AConjugateIsAViewWhoseElementsCanBeRead) {
  using Complex = std::complex<float>;
  const Tensor z = complex(tensor({1.0F, 2.0F}), tensor({3.0F, 4.0F}));
  const Tensor conjugate = conj(z);
  const auto* second = static_cast<const Complex*>(select(conjugate, 0, 1).data());
  EXPECT_EQ(*static_cast<const float*>(imag(conjugate).data()), -3);
  EXPECT_EQ(*second, Complex(2, -4));
  copy_(z, z * 2);
  EXPECT_EQ(*static_cast<const Complex*>(conjugate.data()), Complex(2, -6));
  // The code was traced on a plain tensor.
  compile_for({z}, [](const Tensors& x) {
    return copy_(imag(x[0]), real(x[0]));
  }).run({{conjugate}});
  EXPECT_EQ(*static_cast<const Complex*>(z.data()), Complex(2, -2));
}

TEST(Library, CompileKeepsTheSignature) {
  int traces = 0;
  const auto moments = compile(
      [&](const Tensor& x, const Scalar& scale) {
        ++traces;
        return TensorPair{sum(x * scale), amax(x)};
      },
      {.dynamic = true});
  for (const int64_t count : {4, 100}) {
    const auto [total, highest] = moments(arange(0, count, 1), count);
    EXPECT_EQ(item(total).to_int(), count * count * (count - 1) / 2);
    EXPECT_EQ(item(highest).to_int(), count - 1);
  }
  EXPECT_EQ(traces, 1);
}

TEST(Library, NestedTensorsTakeTheSameOperators) {
  const Tensor x = nested({tensor({1, 2, 3}), tensor({4})});
  EXPECT_EQ(to_string(sum(x * x, Ints{1})), "tensor([14, 16])");
  EXPECT_EQ(to_string(flatten(to_padded(to(x, DType::Int64) + 1, -1))),
            "tensor([ 2,  3,  4,  5, -1, -1])");
}

TEST(Library, NewOffsetsAndNumbersGiveNewResults) {
  const Tensor x = view(arange(0, 12, 1), {4, 3});
  for (int64_t row = 1; row < 4; ++row) {
    assign(x, {row}, at(x, {row}) * row + at(x, {0}));
    EXPECT_EQ(item(at(x, {row, 2})).to_int(), (3 * row + 2) * row + 2);
  }
}

}  // namespace
}  // namespace wick::testing
