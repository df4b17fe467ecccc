// What a kernel says of a bad index or divisor, and what it leaves of its caller's tensors.
#include "devices.h"

namespace wick::testing {
namespace {

WICK_ON_EACH_DEVICE(Faults);

void expect_refusal(const std::function<void()>& call, std::string_view reason) {
  try {
    call();
    ADD_FAILURE() << "expected an error with: " << reason;
  } catch (const Error& error) {
    EXPECT_NE(std::string_view(error.what()).find(reason), std::string::npos) << error.what();
  }
}

TEST_P(Faults, NameTheIndexAndItsBound) {
  const Tensor table = Dice(0, device()).tensor(DType::Float32, {50});
  // In a whole vector, in the tail of one, and in a later task.
  for (const int64_t place : {0, 21, 100'002}) {
    for (const int64_t bad : {50L, -51L, 1L << 40}) {
      const Tensor positions = zeros({100'003}, DType::Int64);
      positions.elements<int64_t>()[place] = bad;
      expect_refusal([&] { index(table, {copy_of(positions, device())}); },
                     fmt::format("got {} for a dimension of size 50", bad));
    }
  }
}

TEST(FaultsOnTheCpu, NameTheFirstOfSeveral) {
  const Tensor positions = arange(0, 1'000'000);
  expect_refusal([&] { index_select(ones({70}), 0, positions); }, "got 70 for");
}

/// The write is to the first of a table, positions of which the last is bad, and rows.
void expect_nothing_written(Device device, std::string_view reason,
                            const std::function<void(const Tensors&)>& write) {
  Dice dice(0, device);
  const Tensors inputs{dice.tensor(DType::Int64, {4, 20}),
                       copy_of(tensor<int64_t>({2, 1, 0, 9}), device),
                       dice.tensor(DType::Int64, {4, 20})};
  const Elements before = elements_of(inputs[0]);
  const Compiled compiled = compile_for(inputs, [&](const Tensors& x) {
    write(x);
    return Argument();
  });
  expect_refusal([&] { compiled.run(inputs); }, reason);
  EXPECT_TRUE(agree(elements_of(inputs[0]), before));
}

TEST_P(Faults, LeaveAnInputAsItWas) {
  const auto with_bad_index = [](const std::function<Tensor(const Tensors&)>& value) {
    expect_nothing_written(device(), "got 9 for", [&](const Tensors& x) { copy_(x[0], value(x)); });
  };
  with_bad_index([](const Tensors& x) { return index_copy(x[0], 0, x[1], x[2]); });
  with_bad_index([](const Tensors& x) { return index_add(x[0], 0, x[1], x[2]); });
  with_bad_index([](const Tensors& x) { return index_add(x[2], 0, x[1], x[2]); });
  with_bad_index([](const Tensors& x) { return x[0] + index_select(x[2], 0, x[1]); });
  with_bad_index(
      [](const Tensors& x) { return scatter(x[0], 0, expand(unsqueeze(x[1], 1), {4, 20}), x[2]); });
  with_bad_index([](const Tensors& x) {
    return cat({slice(x[2], 0, 2), index_select(x[2], 0, slice(x[1], 0, 2))}, 0);
  });
}

TEST_P(Faults, InTheValuesOfAnUpdateLeaveItsInputAsItWas) {
  expect_nothing_written(device(), "got 9 for", [](const Tensors& x) {
    copy_(select(x[0], 0, 1), sum(index_select(x[2], 0, x[1]), Ints{0}));
  });
  expect_nothing_written(device(), "got 9 for", [](const Tensors& x) {
    // The scan is a kernel of its own, which an accelerator does not wait for.
    copy_(select(x[0], 0, 1), select(cumsum(index_select(x[2], 0, x[1]), 0), 0, 3));
  });
  expect_nothing_written(device(), "division by zero", [](const Tensors& x) {
    copy_(slice(x[0], 1, 0, 5), floor_divide(slice(x[2], 1, 0, 5), unsqueeze(x[1], 1)));
  });
}

TEST_P(Faults, InConstantPositionsAreNotFoldedAway) {
  const Tensor x = Dice(0, device()).tensor(DType::Float32, {4, 3});
  const auto write = [](const Tensors& x) {
    return copy_(x[0], index_copy(x[0], 0, arange(3, 5), ones({2, 3})));
  };
  expect_refusal([&] { compile_for({x}, write).run({{x}}); }, "got 4 for");
}

}  // namespace
}  // namespace wick::testing
