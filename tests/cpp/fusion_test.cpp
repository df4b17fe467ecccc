// What fuses and what happens in place, by counting launches.
#include "support.h"

namespace wick::testing {
namespace {

using Function = std::function<Argument(const Tensors&)>;

/// The launches of one call, whose results must be the eager ones.
int64_t launches(const std::vector<Ints>& shapes, const Function& function) {
  const auto make_inputs = [&] {
    Dice dice(1);
    Tensors inputs;
    for (const Ints& shape : shapes) inputs.push_back(dice.tensor(DType::Float32, shape));
    return inputs;
  };
  const Tensors inputs = make_inputs();
  const Compiled compiled = compile_for(inputs, function);
  const int64_t before = stats().launches;
  const auto got = compiled.run(inputs).to<Tensor>();
  const int64_t count = stats().launches - before;
  EXPECT_TRUE(agree(elements_of(got), elements_of(function(make_inputs()).to<Tensor>()), 1e-5));
  return count;
}

TEST(Fusion, PointwiseChainsReadThroughViews) {
  EXPECT_EQ(launches({{8, 33}, {33, 8}},
                     [](const Tensors& x) {
                       return tanh(slice(x[0] * transpose(x[1], 0, 1), 1, 2)) + 1;
                     }),
            1);
  EXPECT_EQ(
      launches({{4, 5, 6}},
               [](const Tensors& x) { return constant_pad_nd(cat({x[0], -x[0]}, 1), {1, 1}); }),
      1);
}

TEST(Fusion, ComplexArithmeticIsOneKernel) {
  EXPECT_EQ(
      launches({{8, 33, 2}, {8, 33}},
               [](const Tensors& x) { return abs(view_as_complex(x[0]) * polar(x[1], x[1]) + 1); }),
      1);
}

TEST(Fusion, RowReductionsJoinWhatSurroundsThem) {
  EXPECT_EQ(
      launches({{9, 70}, {70}}, [](const Tensors& x) { return softmax(x[0] + x[1], -1) * 2; }), 1);
  EXPECT_EQ(launches({{9, 70}, {70}},
                     [](const Tensors& x) { return gelu(layer_norm(x[0] + 1, {70}, x[1], x[1])); }),
            1);
  EXPECT_EQ(launches({{2, 12, 7, 9}, {12}},
                     [](const Tensors& x) { return silu(group_norm(x[0], 3, x[1], x[1])); }),
            1);
  EXPECT_EQ(launches({{9, 70}}, [](const Tensors& x) { return argmax(softmax(x[0], -1), -1); }), 1);
}

TEST(Fusion, AReductionIsNeverRecomputed) {
  EXPECT_EQ(launches({{40, 70}}, [](const Tensors& x) { return x[0] - sum(x[0], Ints{0}); }), 2);
}

TEST(Fusion, AProductTakesItsEpilogue) {
  // One launch packs the weight, which here is an input.
  EXPECT_EQ(launches({{2, 9, 20}, {70, 20}, {70}, {2, 9, 70}},
                     [](const Tensors& x) { return gelu(linear(x[0], x[1], x[2])) + x[3]; }),
            2);
  EXPECT_EQ(launches({{18, 20}, {20, 70}},
                     [](const Tensors& x) { return relu(view(mm(x[0], x[1]), {2, 9, 70})); }),
            2);
}

TEST(Fusion, ProductsWriteStraightIntoTheirConcatenation) {
  Dice dice(0);
  const Tensors inputs{dice.tensor(DType::Float32, {9, 16}), dice.tensor(DType::Float32, {16, 16})};
  const auto join = [](const Tensors& x) {
    const Tensor first = relu(matmul(x[0], x[1]));
    return cat({first, matmul(first, x[1])}, 1);
  };
  Trace trace;
  trace.input(inputs[0]);
  trace.constant(inputs[1]);
  const Compiled compiled = trace.compile(join(inputs));
  const int64_t before = stats().launches;
  const Tensor result = compiled.run(std::span(inputs).first(1)).to<Tensor>();
  EXPECT_EQ(stats().launches - before, 2);
  EXPECT_TRUE(agree(elements_of(result), elements_of(join(inputs))));
}

TEST(Fusion, ConstantWorkIsDoneOnce) {
  Dice dice(1);
  const Tensor weight = dice.tensor(DType::Float32, {70, 20});
  const Tensor x = dice.tensor(DType::Float32, {9, 20});
  const auto layer = [&] { return linear(x, exp(weight), sum(weight, Ints{1})); };
  const Compiled compiled = [&] {
    Trace trace;
    trace.input(x);
    trace.constant(weight);
    return trace.compile(layer());
  }();
  const int64_t before = stats().launches;
  const auto got = compiled.run({{x}}).to<Tensor>();
  EXPECT_EQ(stats().launches - before, 1);
  EXPECT_TRUE(agree(elements_of(got), elements_of(layer()), 1e-5));
}

TEST(Fusion, WritesHappenInPlace) {
  EXPECT_EQ(launches({{8, 33}}, [](const Tensors& x) { return copy_(x[0], x[0] * 2); }), 1);
  EXPECT_EQ(launches({{8, 33}, {2, 33}},
                     [](const Tensors& x) { return copy_(slice(x[0], 0, 3, 5), x[1]); }),
            1);
  EXPECT_EQ(launches({{8, 33}, {2, 33}},
                     [](const Tensors& x) {
                       return copy_(x[0], index_copy(x[0], 0, arange(3, 5), x[1]));
                     }),
            1);
}

TEST(Fusion, UpdatesAtTheSamePositionsShareTheirCheck) {
  EXPECT_EQ(launches({{8, 33}, {8, 33}, {2, 33}, {2}},
                     [](const Tensors& x) {
                       const Tensor positions = to(abs(x[3]), DType::Int64);
                       copy_(x[0], index_add(x[0], 0, positions, x[2]));
                       return copy_(x[1], index_add(x[1], 0, positions, x[2]));
                     }),
            4)
      << "the positions, their check and two updates";
}

TEST(Fusion, AChainOfShufflesIsCutNowAndThen) {
  const auto shuffles = [](int64_t count) {
    return launches({{6, 10}}, [&](const Tensors& given) {
      Tensor x = given[0];
      for (int64_t i = 0; i < count; ++i) {
        x = reshape(transpose(i % 3 == 0 ? flip(x, {0}) : x, 0, 1), {6, 10});
        if (i > count / 2) x = x + 1;
      }
      return x;
    });
  };
  EXPECT_EQ(shuffles(3), 1);
  EXPECT_LE(shuffles(300), 100);
}

TEST(Fusion, AWriteThatOverlapsItsSourceIsBuffered) {
  EXPECT_EQ(
      launches({{33, 33}}, [](const Tensors& x) { return copy_(x[0], transpose(x[0], 0, 1) + 1); }),
      2);
  EXPECT_EQ(launches({{99}},
                     [](const Tensors& x) {
                       return copy_(slice(x[0], 0, 1), slice(x[0], 0, 0, -1) + 1);
                     }),
            2);
}

TEST(Eager, ANewSizeOrScalarBuildsNoKernel) {
  Dice dice(1);
  const auto work = [&](int64_t rows, int64_t columns, double scale) {
    const Tensor x = dice.tensor(DType::Float32, {rows, columns});
    return matmul(softmax(x * scale, -1), transpose(x, 0, 1));
  };
  work(70, 53, 0.3);
  const int64_t before = stats().kernels_built;
  work(90, 59, 0.7);
  EXPECT_EQ(stats().kernels_built, before);
}

}  // namespace
}  // namespace wick::testing
