// Each microkernel for narrow numbers, whether this processor has its instruction or not.
#include "support.h"
#include "wick/backends/cpu/backend.h"
#include "wick/tensor/host_target.h"
#include "wick/tensor/recorder.h"

namespace wick::testing {
namespace {

using compiler::Capability;
using compiler::Target;

constexpr DType f32 = DType::Float32;

/// One for each row of the tables. Under emulation, which hides the processor's features,
/// `WICK_TEST_PROCESSOR` names them.
std::vector<Target> targets() {
  const std::optional<std::string> name = setting("WICK_TEST_PROCESSOR");
  std::vector<Target> all(
      3, name ? Target::of(cpu::processor_named(*name)) : host_target(Device::Cpu));
  all[0].capabilities = {Capability::ByteDot, Capability::BFloat16Dot};
  all[1].capabilities = {Capability::SignedByteDot};
  all[2].capabilities = {};
  return all;
}

Tensor filled(DType dtype, const Ints& shape, const std::function<double(int64_t)>& element) {
  Tensor result = Tensor::allocate(dtype, shape);
  for (int64_t i = 0; i < result.numel().value(); ++i)
    Element::from_double(element(i), dtype).store(result.data(), i);
  return result;
}

/// Often all at one end of their range, where sums saturate if they can.
Tensor bytes(Dice& dice, DType dtype, const Ints& shape) {
  const int64_t least = dtype == DType::Int8 ? -128 : 0;
  const int64_t kind = dice.below(4);
  return filled(dtype, shape, [&](int64_t) {
    return least + (kind < 2 ? kind * 255 : kind == 2 ? dice.below(2) * 255 : dice.below(256));
  });
}

/// A function of one input and some weights.
struct Layer {
  Tensor x;
  Tensors weights;
  std::function<Tensor()> function;

  struct Outcome {
    Elements elements;
    std::string plan;
  };
  Outcome run(const Target& target, std::optional<Precision> precision = {}) const {
    Trace trace({.keep_text = true, .target = &target, .precision = precision});
    declare(trace);
    const Compiled compiled = trace.compile(function());
    return {elements_of(compiled.run({{x}}).to<Tensor>()), compiled.kernels_text()};
  }

  Elements by_definition() const {
    Trace trace;
    declare(trace);
    const ir::Value value = Recorder::current().read(function());
    ir::Graph graph = Recorder::current().graph;
    graph.outputs = {{value, ir::row_major(graph[value].sizes.size())}};
    std::vector<Elements> inputs{elements_of(x)};
    std::ranges::transform(weights, std::back_inserter(inputs), elements_of);
    return evaluate(graph, inputs, {})[0];
  }

  /// With the bits of the scalar evaluator, in kernels whose text has this.
  void expect_exact(std::string_view text) const {
    const Elements expected = by_definition();
    for (const Target& target : targets()) {
      const Outcome got = run(target);
      EXPECT_TRUE(agree(got.elements, expected)) << to_string(target);
      EXPECT_NE(got.plan.find(text), std::string::npos) << to_string(target);
    }
  }

 private:
  void declare(Trace& trace) const {
    trace.input(x);
    for (const Tensor& weight : weights) trace.constant(weight);
  }
};

double relative_error(const Elements& got, const Elements& exact) {
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    error = std::hypot(error, got[i].to_double() - exact[i].to_double());
    size = std::hypot(size, exact[i].to_double());
  }
  return error / size;
}

void for_each_seed(int64_t count, const std::function<void(Dice&)>& test) {
  for (int64_t seed = 0; seed < cases(count); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Dice dice(seed);
    test(dice);
  }
}

TEST(Narrow, ProductsOfBytesAreExact) {
  for_each_seed(8, [](Dice& dice) {
    const int64_t depth = dice.pick<int64_t>({5, 64, 70});
    const Tensor x = bytes(dice, dice.pick<DType>({DType::Int8, DType::UInt8}),
                           {dice.pick<int64_t>({1, 7}), depth});
    const Tensor weight = bytes(dice, DType::Int8, {depth, dice.pick<int64_t>({4, 17, 70})});
    const auto product = [&] {
      return (*find_operator("aten._int_mm.default"))({x, weight}).to<Tensor>();
    };
    const Layer layer{x, {weight}, product};
    layer.expect_exact("dot of");
    EXPECT_TRUE(agree(elements_of(product()), layer.by_definition())) << "eagerly";
  });
}

// The scales are powers of two and the sums are short, so that floats are exact too.
TEST(Narrow, DequantisedConvolutionsAreExact) {
  for_each_seed(8, [](Dice& dice) {
    const int64_t groups = dice.between(1, 2);
    const int64_t channels = groups == 2 ? 4 : dice.pick<int64_t>({3, 9});
    const DType dtype = dice.pick<DType>({DType::Int8, DType::UInt8});
    const Tensor x = bytes(dice, dtype, {2, channels * groups, 4, 3});
    const Tensor weight = bytes(dice, DType::Int8, {groups * 5, channels, 3, 2});
    const Tensor scales = filled(f32, {groups * 5, 1, 1, 1}, [](int64_t i) { return 1 << i % 3; });
    const int64_t zero = dice.pick<int64_t>({0, 3, 127});
    const Shape padding{dice.between(0, 1), dice.between(0, 1)};
    const auto convolve = [&] {
      // Adding 0 makes the zeros positive, as a sum of integers is.
      return conv2d((to(x, f32) - zero) * 0.25, to(weight, f32) * scales, {}, {1, 2}, padding,
                    {1, 1}, groups) +
             0;
    };
    Layer{x, {weight, scales}, convolve}.expect_exact("dot of");
  });
}

TEST(Narrow, WeightsAreDecodedInTheTile) {
  for_each_seed(3, [](Dice& dice) {
    const Tensor x = dice.tensor(f32, {dice.pick<int64_t>({1, 7}), 96});
    const Tensor weight = dice.tensor(DType::Int8, {50, 3, 32});
    const Tensor zeros = dice.tensor(DType::Int8, {50, 3, 1});
    const Tensor scales = dice.tensor(f32, {50, 3, 1});
    const auto product = [&] {
      return linear(x, flatten((to(weight, f32) - to(zeros, f32)) * scales, 1)) + 0;
    };
    const Layer layer{x, {weight, zeros, scales}, product};
    layer.expect_exact("fma");
    // The steps come before the first kernel's title.
    const std::string plan = layer.run(targets()[0]).plan;
    EXPECT_NE(plan.substr(0, plan.find("\n#")).find(":int8["), std::string::npos);
  });
}

TEST(Narrow, PairsOfBFloat16) {
  for_each_seed(4, [](Dice& dice) {
    const int64_t depth = dice.pick<int64_t>({8, 9});
    const Tensor x = dice.tensor(DType::BFloat16, {dice.pick<int64_t>({1, 3}), depth, 3, 2});
    const Tensor matrix = dice.tensor(DType::BFloat16, {20, depth * 6});
    const Tensor window = dice.tensor(DType::BFloat16, {20, depth, 2, 3});
    for (const Layer& layer :
         {Layer{x, {matrix}, [&] { return linear(flatten(x, 1), matrix); }},
          Layer{x, {window}, [&] { return conv2d(x, window, {}, {1, 1}, {1, 1}); }}}) {
      const Layer::Outcome got = layer.run(targets()[0]);
      EXPECT_TRUE(agree(got.elements, layer.by_definition()));
      EXPECT_NE(got.plan.find("dot of bfloat16s"), std::string::npos);
    }
  });
}

TEST(Narrow, AttentionInPairsOfBFloat16) {
  for_each_seed(4, [](Dice& dice) {
    const Tensor x = dice.tensor(f32, {3, 2, dice.pick<int64_t>({5, 16, 141}), 6});
    const bool causal = dice.one_in(2);
    const Layer layer{x, {}, [&] {
                        return scaled_dot_product_attention(select(x, 0, 0) / 4, select(x, 0, 1),
                                                            select(x, 0, 2), {}, 0, causal);
                      }};
    const Layer::Outcome got = layer.run(targets()[0], Precision::BFloat16);
    EXPECT_LT(relative_error(got.elements, layer.by_definition()), 0.002);
    EXPECT_NE(got.plan.find("dot of bfloat16s"), std::string::npos);
  });
}

/// Operands that point the same way give the largest sums. They are even, or have a few large
/// elements, of any magnitude.
Tensor aligned(Dice& dice, const Ints& shape, int64_t depth, int64_t period, double size) {
  return filled(f32, shape, [&](int64_t i) {
    const double sign = i / depth % 3 == 0 ? -1 : 1;
    return sign * size * (i % depth % period == 0 ? 1 : 0.01) *
           (1 + 0.001 * static_cast<double>(dice.below(9)));
  });
}

// Sums in 32 bits cannot overflow, so they vouch for those in 16.
TEST(Narrow, GroupsGiveTheSameBitsWithEachInstruction) {
  for_each_seed(10, [](Dice& dice) {
    const int64_t depth = dice.pick<int64_t>({48, 64, 90, 128});
    const auto period = dice.pick<int64_t>({1, 8, 16});
    const Tensor x = aligned(dice, {dice.pick<int64_t>({1, 2, 8}), depth}, depth, period,
                             dice.pick<double>({1e-25, 1, 1e25}));
    const Tensor weight = aligned(dice, {180, depth}, depth, period, 0.5);
    const Layer layer{x, {weight}, [&] { return linear(x, weight); }};
    const Precision precision = dice.one_in(3) ? Precision::Int4 : Precision::Int8;
    const Layer::Outcome first = layer.run(targets()[0], precision);
    EXPECT_NE(first.plan.find("dot of mixed bytes"), std::string::npos);
    EXPECT_LT(relative_error(first.elements, layer.by_definition()),
              precision == Precision::Int4 ? 0.03 : 0.02);
    for (const size_t i : {1, 2})
      EXPECT_TRUE(agree(layer.run(targets()[i], precision).elements, first.elements)) << i;
  });
}

TEST(Narrow, GroupsOfConvolutions) {
  for_each_seed(3, [](Dice& dice) {
    const int64_t groups = dice.between(1, 2);
    const Tensor x = dice.tensor(f32, {2, 32 * groups, 3, 3});
    const Tensor weight = dice.tensor(f32, {10 * groups, 32, 3, 2});
    const Layer layer{
        x, {weight}, [&] { return conv2d(x, weight, {}, {1, 1}, {1, 1}, {1, 1}, groups); }};
    const Elements first = layer.run(targets()[0], Precision::Int8).elements;
    const double error = relative_error(first, layer.by_definition());
    EXPECT_TRUE(error > 1e-4 && error < 0.02) << error;
    for (const size_t i : {1, 2})
      EXPECT_TRUE(agree(layer.run(targets()[i], Precision::Int8).elements, first)) << i;
  });
}

// None of this runs, so it shows only that LLVM has each instruction as it is asked for.
TEST(Narrow, EachProcessorsInstructionsCompile) {
  Dice dice(0);
  const Tensor x = dice.tensor(f32, {1, 128});
  const Tensor weight = dice.tensor(f32, {64, 128});
  for (const auto& [name, precision, kind] : {std::tuple("znver4", Precision::Int8, "mixed bytes"),
                                              {"znver4", Precision::BFloat16, "bfloat16s"},
                                              {"alderlake", Precision::Int8, "mixed bytes"},
                                              {"skylake-avx512", Precision::Int8, "byte pairs"},
                                              {"neoverse-n1", Precision::Int8, "signed bytes"},
                                              {"neoverse-v1", Precision::BFloat16, "bfloat16s"}}) {
    const Target target = Target::of(cpu::processor_named(name));
    Trace trace({.keep_text = true, .target = &target, .precision = precision});
    trace.input(x);
    trace.constant(weight);
    EXPECT_NE(trace.compile(linear(x, weight)).kernels_text().find(fmt::format("dot of {}", kind)),
              std::string::npos)
        << name;
  }
}

}  // namespace
}  // namespace wick::testing
