// Gradients as a C++ program takes them.
#include "support.h"

namespace wick::testing {
namespace {

using Weights = std::map<std::string, Tensor>;

TEST(Grad, ComposesWithItselfAndWithCompile) {
  const auto cube = [](const Tensor& x) { return sum(x * x * x); };
  const auto slope = grad(cube);
  const auto bend = compile(grad([&](const Tensor& x) { return sum(slope(x)); }));
  EXPECT_EQ(to_string(slope(tensor({1.0F, -2.0F}))), "tensor([ 3., 12.])");
  EXPECT_EQ(to_string(bend(tensor({1.0F, -2.0F}))), "tensor([  6., -12.])");
}

TEST(Grad, KeepsTheFormOfItsFirstArgument) {
  const auto both = compile(value_and_grad([](const Weights& weights, const Tensor& x) {
    return std::tuple{sum(weights.at("scale") * x + weights.at("shift")), x + 1};
  }));
  const auto [results, gradients] =
      both({{"scale", tensor({2.0F})}, {"shift", tensor({1.0F})}}, tensor({3.0F, 4.0F}));
  EXPECT_EQ(to_string(std::get<0>(results)), "tensor(16.)");
  EXPECT_EQ(to_string(std::get<1>(results)), "tensor([4., 5.])");
  EXPECT_EQ(to_string(gradients.at("scale")), "tensor([7.])");
  EXPECT_EQ(to_string(gradients.at("shift")), "tensor([2.])");
}

TEST(Grad, APullbackServesManyGradients) {
  const auto [y, pull_back] = vjp([](const Tensors& x) { return x[0] * x[1]; },
                                  Tensors{tensor({2.0F, 3.0F}), tensor({5.0F})});
  EXPECT_EQ(to_string(y), "tensor([10., 15.])");
  EXPECT_EQ(to_string(pull_back(tensor({1.0F, 0.0F}))[0]), "tensor([5., 0.])");
  EXPECT_EQ(to_string(pull_back(tensor({1.0F, 1.0F}))[1]), "tensor([5.])");
  EXPECT_THROW(pull_back(tensor({1.0F})), Error);
}

}  // namespace
}  // namespace wick::testing
