// The tiled kernels against their definitions, at sizes that leave every kind of remainder.
#include "devices.h"
#include "wick/ops/shape/segments.h"
#include "wick/runtime/exec/profile.h"
#include "wick/tensor/host_target.h"
#include "wick/transforms/jagged.h"

namespace wick::testing {
namespace {

/// Checks the code for exact sizes and the eager code, which takes any, against the evaluator.
void expect_definition(const Tensors& inputs, const std::function<Tensor()>& function,
                       double tolerance = 0) {
  const Elements expected = expect_compiled_as_defined(inputs, function, tolerance);
  EXPECT_TRUE(agree(elements_of(function()), expected, tolerance)) << "eagerly";
}

WICK_ON_EACH_DEVICE(Composites);

TEST_P(Composites, MatrixProducts) {
  for_each_seed(seeds(16, 4), [](uint64_t seed) {
    Dice dice(seed, device());
    const auto dtype =
        dice.pick<DType>({DType::Float32, DType::Float32, DType::Float64, DType::BFloat16});
    const bool deep = dice.one_in(5);
    const int64_t rows = deep ? 7 : dice.pick<int64_t>({1, 5, 13, 101});
    const int64_t depth = deep ? 2100 : dice.between(1, 12);
    const int64_t columns = deep ? 50 : dice.pick<int64_t>({4, 17, 64, 130});
    const Tensor a = dice.tensor(dtype, {deep ? 1 : 2, rows, depth});
    const Tensor b =
        dice.tensor(dtype, deep || dice.one_in(2) ? Ints{columns, depth}
                                                  : Ints{dice.between(1, 2), columns, depth});
    expect_definition({a, b}, [&] { return relu(matmul(a, transpose(b, -1, -2))); });
  });
}

TEST_P(Composites, ProductsWithFewResultsAreCutAlongTheirDepth) {
  for_each_seed(seeds(8, 2), [](uint64_t seed) {
    Dice dice(seed, device());
    const auto dtype = dice.pick<DType>({DType::Float32, DType::Float64, DType::BFloat16});
    const int64_t depth = dice.pick<int64_t>({2048, 3001, 4100});
    const int64_t columns = dice.pick<int64_t>({1, 9});
    const Tensor a = dice.tensor(dtype, {2, dice.pick<int64_t>({1, 8}), depth});
    const Tensor b =
        dice.tensor(dtype, dice.one_in(2) ? Ints{depth, columns} : Ints{2, depth, columns});
    expect_definition({a, b}, [&] { return matmul(a, b) + 1; });
  });
  if (is_accelerator(device())) return;
  const Tensors operands{ones({4, 65536}), ones({65536, 16})};
  const compiler::Target target = never_grouping(host_target(Device::Cpu));
  Trace trace({.target = &target});
  for (const Tensor& operand : operands) trace.input(operand);
  const Compiled compiled = trace.compile(matmul(operands[0], operands[1]));
  const runtime::Profile profile;
  compiled.run(operands);
  EXPECT_GE(std::ranges::max(profile.events, {}, &runtime::Profile::Event::flops).tasks, 32);
}

TEST_P(Composites, Convolutions) {
  for_each_seed(seeds(24, 5), [](uint64_t seed) {
    Dice dice(seed, device());
    const auto groups = dice.pick<int64_t>({1, 1, 2, 9});
    const int64_t channels = groups == 9 ? 1 : dice.pick<int64_t>({3, 9});
    const int64_t side = dice.between(1, 6);
    const Tensor x =
        dice.tensor(DType::Float32, {side < 3 ? 17 : 2, channels * groups, side, side + 1});
    const Tensor weight = dice.tensor(DType::Float32, {groups * (groups == 9 ? 2 : 19), channels,
                                                       dice.between(1, 3), dice.between(1, 2)});
    const Ints stride{dice.between(1, 2), dice.between(1, 2)};
    const Ints dilation{1, dice.between(1, 2)};
    const Shape padding{dice.between(side < 3 ? 1 : 0, 2), dice.between(side < 3 ? 1 : 0, 1)};
    expect_definition({x, weight},
                      [&] { return conv2d(x, weight, {}, stride, padding, dilation, groups); });
  });
}

TEST_P(Composites, DepthwiseConvolutionsInsideANetwork) {
  for_each_seed(seeds(12, 1), [](uint64_t seed) {
    Dice dice(seed, device());
    const auto channels = dice.pick<int64_t>({16, 19, 32});
    const Tensor x = dice.tensor(DType::Float32, {dice.between(1, 2), 2, dice.between(3, 5),
                                                  dice.pick<int64_t>({5, 7, 22})});
    const Tensor expansion = dice.tensor(DType::Float32, {channels, 2, 1, 1});
    const Tensor weight = dice.tensor(
        DType::Float32, {channels, 1, dice.between(1, 2), dice.pick<int64_t>({1, 3, 5})});
    const Ints stride{dice.between(1, 2), dice.between(1, 3)};
    const Ints dilation{dice.between(1, 2), weight.size(3).is(5) ? 1 : dice.between(1, 2)};
    const Shape padding{dice.between(0, 3), dice.between(0, 2)};
    const Shape around{dice.between(0, 1), dice.between(0, 1), 0, dice.between(0, 1)};
    expect_compiled_as_defined(
        {x, expansion, weight},
        [&] {
          return relu(conv2d(constant_pad_nd(conv2d(x, expansion), around), weight, {}, stride,
                             padding, dilation, channels));
        },
        0);
  });
}

// The direct kernel, which eager calls use and the test above checks, is the reference here.
TEST_P(Composites, WinogradConvolutions) {
  if (is_accelerator(device())) GTEST_SKIP() << "only the CPU has them";
  for_each_seed(cases(6), [](uint64_t seed) {
    Dice dice(seed, device());
    const int64_t channels = dice.pick<int64_t>({64, 75});
    const Tensor x =
        dice.tensor(DType::Float32, {2, channels, dice.between(5, 13), dice.between(5, 13)});
    const Tensor weight =
        dice.tensor(DType::Float32, {dice.pick<int64_t>({64, 83}), channels, 3, 3}) / 64;
    const Tensor bias = dice.tensor(DType::Float32, {weight.size(0).value()});
    const Shape padding{dice.between(1, 2), dice.between(0, 1)};
    const auto layer = [&] { return relu(conv2d(x, weight, bias, Ints{1, 1}, padding)); };
    Trace trace;
    trace.input(x);
    trace.constant(weight);
    trace.constant(bias);
    const Compiled compiled = trace.compile(layer());
    const int64_t before = stats().launches;
    const Tensor result = compiled.run(Tensors{x}).to<Tensor>();
    EXPECT_GE(stats().launches - before, 4) << "a change of layout, two transforms and a product";
    EXPECT_TRUE(agree(elements_of(result), elements_of(layer()), 2e-5));
  });
}

TEST_P(Composites, WinogradKeepsWhatIsNotFiniteToItsWindows) {
  if (is_accelerator(device())) GTEST_SKIP() << "only the CPU has them";
  Dice dice(0);
  for (const int64_t side : {5, 14}) {
    const Tensor x = dice.tensor(DType::Float32, {2, 64, side, side + 1});
    const Tensor weight = (dice.tensor(DType::Float32, {83, 64, 3, 3}) + 0.5) / 64;
    const auto layer = [&] { return conv2d(x, weight, {}, Ints{1, 1}, Shape{1, 1}) * 2; };
    Trace trace({.keep_text = true});
    trace.input(x);
    trace.constant(weight);
    const Compiled compiled = trace.compile(layer());
    ASSERT_NE(compiled.kernels_text().find("rarely if"), std::string::npos);
    const std::span<float> elements = x.elements<float>();
    for (const float value : {NAN, INFINITY, -INFINITY}) {
      elements[dice.below(std::ssize(elements))] = value;
      EXPECT_TRUE(agree(elements_of(compiled.run({{x}}).to<Tensor>()), elements_of(layer()), 4e-5));
    }
  }
}

TEST_P(Composites, Attention) {
  for_each_seed(seeds(10, 4), [](uint64_t seed) {
    Dice dice(seed, device());
    const auto queries = dice.pick<int64_t>({1, 3, 5, 33, 70});
    const auto keys = dice.pick<int64_t>({1, 9, 137});
    const auto depth = dice.pick<int64_t>({3, 18});
    const Tensor q = dice.tensor(DType::Float32, {1, queries, 2, depth});
    const Tensor k = dice.tensor(DType::Float32, {1, 2, keys, depth});
    const Tensor v = dice.tensor(DType::Float32, {1, 2, keys, dice.between(1, 19)});
    const Tensor gate = dice.tensor(DType::Float32, {dice.one_in(2) ? queries : 1, keys});
    const int64_t kind = dice.below(3);
    expect_definition(
        {q, k, v, gate},
        [&] {
          return scaled_dot_product_attention(transpose(q, 1, 2), k, v,
                                              kind == 0 ? OptionalTensor(gate > 2) : std::nullopt,
                                              0, kind == 1);
        },
        1e-4);
  });
}

TEST_P(Composites, RaggedAttention) {
  for_each_seed(seeds(6, 1), [](uint64_t seed) {
    Dice dice(seed, device());
    const int64_t sequences = dice.between(1, 5);
    const auto draw_offsets = [&] {
      Ints offsets{0};
      while (std::ssize(offsets) <= sequences)
        offsets.push_back(offsets.back() + dice.pick<int64_t>({0, 1, 3, 20, 41}));
      ++offsets.back();
      return std::pair(
          copy_of(Tensor::copy_of(offsets.data(), DType::Int64, {sequences + 1}), device()),
          offsets.back());
    };
    const auto [query_offsets, queries] = draw_offsets();
    const auto [key_offsets, keys] = draw_offsets();
    const Tensors inputs{dice.tensor(DType::Float32, {2, queries, 5}),
                         dice.tensor(DType::Float32, {2, keys, 5}),
                         dice.tensor(DType::Float32, {2, keys, 3}), query_offsets, key_offsets};
    const bool causal = dice.one_in(2);
    expect_definition(
        inputs,
        [&] {
          return fused([](const auto&... each) { return attend_in_segments(each...); }, inputs[0],
                       inputs[1], inputs[2], inputs[3], inputs[4], 0, causal,
                       std::optional<SymFloat>(), false);
        },
        1e-4);
  });
}

TEST_P(Composites, SpelledOutAttentionIsOneKernel) {
  for_each_seed(seeds(8, 2), [](uint64_t seed) {
    Dice dice(seed, device());
    const int64_t length = dice.pick<int64_t>({2, 21});
    const Tensors inputs{
        dice.tensor(DType::Float32, {2, 3, length, 8}), dice.tensor(DType::Float32, {2, 3, 9, 8}),
        dice.tensor(DType::Float32, {2, 3, 9, 5}), dice.tensor(DType::Float32, {3, length, 9}),
        dice.tensor(DType::Float32, {length, dice.pick<int64_t>({1, 9})})};
    const bool biased = dice.one_in(2);
    const bool flattened = dice.one_in(2);
    const SoftmaxOp& normalise = dice.one_in(2) ? softmax : safe_softmax;
    const auto attend = [&](const Tensors& x) {
      const auto times = [&](const Tensor& a, const Tensor& b) {
        return flattened ? unflatten(bmm(flatten(a, 0, 1), flatten(b, 0, 1)), 0, Shape{2, 3})
                         : matmul(a, b);
      };
      Tensor scores = times(x[0], transpose(x[1], -1, -2)) / 7;
      if (biased) scores = scores + x[3];
      return times(normalise(where(x[4] < 0, -INFINITY, scores), -1), x[2]);
    };
    Trace trace({.keep_text = true});
    for (const Tensor& input : inputs) trace.input(input);
    const Compiled compiled = trace.compile(attend(inputs));
    const Tensor result = compiled.run(inputs).to<Tensor>();
    EXPECT_NE(compiled.kernels_text().find("attention"), std::string::npos);
    EXPECT_EQ(compiled.kernels_text().find("softmax"), std::string::npos);
    EXPECT_TRUE(agree(elements_of(result), elements_of(attend(inputs)), 1e-5));
  });
}

}  // namespace
}  // namespace wick::testing
