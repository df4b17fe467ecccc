// Kernels that share a loop over tiles must give the very bits that they give apart.
#include "devices.h"
#include "plan_files.h"
#include "wick/tensor/compiled_parts.h"
#include "wick/tensor/host_target.h"

namespace wick::testing {
namespace {

constexpr DType f32 = DType::Float32;

/// Random layers, whose weights are constants of the trace if there is one.
class Network {
 public:
  Network(uint64_t seed, Trace* trace) : dice_(seed), trace_(trace) {}

  Tensors run(Tensor x) {
    Tensors results;
    for (int64_t layers = dice_.between(2, 6); layers > 0; --layers) {
      x = x.dim() == 4 ? image_layer(x) : token_layer(x);
      if (dice_.one_in(2)) x = dice_.one_in(2) ? relu(x) : tanh(x);
      if (dice_.one_in(6)) results.push_back(x);
    }
    results.push_back(x);
    return results;
  }

 private:
  Tensor weight(const Ints& sizes) {
    const Tensor whole = dice_.tensor(f32, sizes);
    if (trace_ != nullptr) trace_->constant(whole);
    return whole * (0.4 / std::sqrt(whole.numel().value() / sizes[0]));
  }

  int64_t width() { return dice_.pick<int64_t>({3, 8, 12, 16, 32}); }

  Tensor convolved(const Tensor& x, int64_t outputs, int64_t groups) {
    const int64_t side = dice_.pick<int64_t>({1, 2, 3, 3, 5});
    const int64_t dilation = dice_.one_in(4) ? 2 : 1;
    const int64_t reach = (side - 1) * dilation + 1;
    const bool is_small = x.size(2).value() < 2 * reach || x.size(3).value() < 2 * reach;
    const int64_t padding = is_small || dice_.one_in(2) ? reach / 2 : dice_.between(0, reach);
    const Tensor taps = weight({outputs, x.size(1).value() / groups, side, side});
    return conv2d(x, taps, weight({outputs}), Ints{dice_.one_in(4) ? 2 : 1}, Shape{padding},
                  Ints{dilation}, groups);
  }

  Tensor image_layer(const Tensor& x) {
    const int64_t channels = x.size(1).value();
    const auto mixed = [&](int64_t outputs) {
      return conv2d(x, weight({outputs, channels, 1, 1}));
    };
    const auto blurred = [&](const Tensor& y) {
      const int64_t count = y.size(1).value();
      return conv2d(y, weight({count, 1, 3, 3}), {}, Ints{1}, Shape{1}, Ints{1}, count);
    };
    switch (dice_.below(9)) {
      case 0: return mixed(width());
      case 1: return convolved(x, width(), 1);
      case 2: return convolved(mixed(16), 16, dice_.pick<int64_t>({4, 16, 16}));
      case 3: return x + conv2d(blurred(mixed(32)), weight({channels, 32, 1, 1}));
      case 4: {
        const Tensor half = relu(mixed(8));
        return cat({half, blurred(half)}, 1);
      }
      case 5: return max_pool2d(x, Ints{3}, Ints{dice_.between(1, 2)}, Shape{1});
      case 6: {
        const int64_t side = dice_.between(2, 4);
        if (x.numel().value() > 20'000) return x - mean(x, Ints{1}, true);
        return conv_transpose2d(x, weight({channels, 8, side, side}), weight({8}), Ints{2});
      }
      case 7: return x * sigmoid(mean(x, Ints{2, 3}, true));
      default: return flip(constant_pad_nd(x, {1, 0, 2, 1}), {2});
    }
  }

  Tensor token_layer(const Tensor& x) {
    const int64_t features = x.size(-1).value();
    const auto mixed = [&](int64_t outputs) { return linear(x, weight({outputs, features})); };
    switch (dice_.below(7)) {
      case 0: return mixed(width());
      case 1: return x + linear(gelu(mixed(64)), weight({features, 64}));
      case 2: return layer_norm(mixed(16), {16});
      case 3: return softmax(x, dice_.between(1, 2));
      case 4: return std::get<0>(topk(mixed(80), 5));
      case 5: return matmul(matmul(x, transpose(x, 1, 2)) / features, x) / x.size(1);
      default: {
        const Tensors parts =
            unbind(permute(unflatten(mixed(48), 2, {3, 2, 8}), {2, 0, 3, 1, 4}), 0);
        return flatten(transpose(scaled_dot_product_attention(parts[0], parts[1], parts[2]), 1, 2),
                       2);
      }
    }
  }

  Dice dice_;
  Trace* trace_;
};

Tensor input_for(uint64_t seed) {
  Dice dice(~seed);
  const auto batch = dice.pick<int64_t>({1, 1, 2, 5});
  if (dice.one_in(3)) return dice.tensor(f32, {batch, dice.between(8, 70), 24}) / 3;
  return dice.tensor(f32, {batch, dice.pick<int64_t>({3, 16}), dice.between(6, 33), 11}) / 3;
}

Compiled compiled(uint64_t seed, const Tensor& x, const compiler::Target& target) {
  Trace trace({.target = &target,
               .precision = seed % 4 == 3 ? std::optional(Precision::Int8) : std::nullopt});
  trace.input(x);
  return trace.compile(Network(seed, &trace).run(x));
}

int64_t group_count(const runtime::Plan& plan) {
  return std::ranges::count_if(plan.steps, [](const runtime::Step& step) {
    return std::holds_alternative<runtime::Group>(step.action);
  });
}

TEST(Groups, GiveTheBitsOfTheirKernelsApart) {
  int64_t groups = 0;
  for (uint64_t seed = 0; std::cmp_less(seed, cases(60)); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const Tensor x = input_for(seed);
    const Compiled together = compiled(seed, x, always_grouping(Device::Cpu, seed));
    const auto got = together.run({{x}}).to<Tensors>();
    const auto expected =
        compiled(seed, x, never_grouping(host_target(Device::Cpu))).run({{x}}).to<Tensors>();
    for (size_t i = 0; i < got.size(); ++i) {
      EXPECT_TRUE(agree(elements_of(got[i]), elements_of(expected[i])))
          << to_string(together.parts().plan);
    }
    groups += group_count(together.parts().plan);
  }
  EXPECT_GT(groups, cases(40));
}

/// Wide enough in the middle that it would leave any L2 cache.
class WidePerceptron : public ::testing::Test {
 protected:
  Tensor layers(const Tensor& rows) const {
    return matmul(relu(matmul(index_select(table, 0, rows), up)), down);
  }
  Compiled compile() const {
    Trace trace;
    trace.input(ids);
    for (const Tensor& weight : {table, up, down}) trace.constant(weight);
    return trace.compile(layers(ids));
  }

  Dice dice{0};
  const Tensor ids = abs(dice.tensor(DType::Int64, {1 << 14}));
  const Tensor table = dice.tensor(f32, {5, 8});
  const Tensor up = dice.tensor(f32, {8, 256});
  const Tensor down = dice.tensor(f32, {256, 8});
};

TEST_F(WidePerceptron, IsOneGroupThatRunsOnceReadBack) {
  Compiled::Parts parts = compile().parts();
  EXPECT_EQ(group_count(parts.plan), 1);
  for (const runtime::Step& step : parts.plan.steps) {
    for (const runtime::ArrayId array : step.arrays)
      EXPECT_LT(parts.plan.arrays[array].count.value(), ids.numel().value() * 256);
  }
  parts.plan = plan_from_bytes(plan_to_bytes(parts.plan));
  const Compiled read(std::make_shared<Compiled::Parts>(parts));
  EXPECT_TRUE(agree(elements_of(read.run({{ids}}).to<Tensor>()), elements_of(layers(ids))));
}

TEST_F(WidePerceptron, ReportsTheFirstOfItsFaults) {
  const Tensor bad = clone(ids);
  bad.elements<int64_t>()[7000] = 77;
  bad.elements<int64_t>()[9000] = 99;
  const Compiled code = compile();
  try {
    code.run({{bad}});
    ADD_FAILURE() << "no error";
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find("got 77"), std::string::npos) << error.what();
  }
}

}  // namespace
}  // namespace wick::testing
