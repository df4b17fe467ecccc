// A plan is data: it can be written out, read back and run.
#include "devices.h"
#include "plan_files.h"
#include "wick/tensor/compiled_parts.h"
#include "wick/tensor/control_flow.h"

namespace wick::testing {
namespace {

/// Sorts, loops over a weight, and then branches on the data to results of different sizes.
Tensor program(const Tensor& x, const Tensor& weight) {
  const Tensor sorted = std::get<0>(sort(x, -1, false));
  const Tensor mixed = prim::loop(3, {sorted}, [&](const Sym& i, const Tensors& carried) {
    return Tensors{remainder(matmul(carried[0], weight), 7) + Scalar(i)};
  })[0];
  return prim::branch(
      item(sum(x) > 0).to_sym_bool(), [&] { return Tensors{mixed * 2}; },
      [&] { return Tensors{narrow(mixed, 0, 0, 1) - 1}; })[0];
}

Tensor by_hand(const Tensor& x, const Tensor& weight) {
  Tensor mixed = std::get<0>(sort(x, -1, false));
  for (int i = 0; i < 3; ++i) mixed = remainder(matmul(mixed, weight), 7) + i;
  return item(sum(x) > 0).to_bool() ? mixed * 2 : narrow(mixed, 0, 0, 1) - 1;
}

TEST(PlanBytes, ALoopABranchAndASortRunOnceReadBack) {
  const auto new_weight = [] { return Dice(1).tensor(DType::Float32, {20, 20}); };
  const Sym rows = Sym::symbol("rows", {.min = 2}, 9);
  Compiled::Parts parts;
  {
    const Tensor weight = new_weight();
    Trace trace;
    const Tensor x = trace.input(DType::Float32, {rows, 20}, {20, 1});
    trace.constant(weight);
    parts = trace.compile(program(x, weight)).parts();
    // From here on the plan alone has the weight.
    parts.externals.resize(1);
  }
  const std::string text = to_string(parts.plan);
  for (const char* step : {"host sort", "loop u0 < 3", "branch on", "  launch"})
    EXPECT_NE(text.find(step), std::string::npos) << text;
  const std::string bytes = plan_to_bytes(std::exchange(parts.plan, {}));

  parts.plan = plan_from_bytes(bytes);
  EXPECT_EQ(to_string(parts.plan), text);
  EXPECT_TRUE(plan_to_bytes(parts.plan) == bytes);

  const Compiled read(std::make_shared<Compiled::Parts>(parts));
  for (const auto& [count, shift] : {std::pair(5, 3), std::pair(12, -3)}) {
    const Tensor x = Dice(count).tensor(DType::Float32, {count, 20}) + shift;
    sym::Bindings bindings;
    bindings.bind(rows, count);
    EXPECT_TRUE(agree(elements_of(read.run({{x}}, bindings).to<Tensor>()),
                      elements_of(by_hand(x, new_weight()))));
  }

  std::string damaged = bytes;
  damaged[damaged.size() / 2] ^= 1;
  for (const std::string& bad : {damaged, bytes.substr(0, 100), bytes.substr(0, 8), std::string()})
    EXPECT_THROW(plan_from_bytes(bad), Error);
}

TEST(CustomOperators, AreNamesInAPlan) {
  define_operator(
      "plans::shift(Tensor x, float by, Generator? generator=None) -> Tensor",
      [](const Argument::List& given) { return given[0].to<Tensor>() + given[1].to<double>(); },
      [](const Argument::List& given) {
        return std::vector<ResultType>{{DType::Float32, given[0].to<Tensor>().sizes()}};
      });
  const Tensor x = ones({2});
  const auto parts_with = [&](const Argument& generator) {
    const auto call = [&](const Tensors&) {
      return (*find_operator("plans.shift.default"))({x, 0.5, generator});
    };
    return compile_for({x}, call).parts();
  };
  const auto parts = std::make_shared<Compiled::Parts>(parts_with({}));
  parts->plan = plan_from_bytes(plan_to_bytes(parts->plan));
  EXPECT_EQ(to_string(Compiled(parts).run({{x}}).to<Tensor>()), "tensor([1.5000, 1.5000])");
  EXPECT_THROW(plan_to_bytes(parts_with(Generator(1)).plan), UnsupportedError);
}

}  // namespace
}  // namespace wick::testing
