// The order of writes through the passes that follow fusion, and the verifier that watches it.
#include "support.h"
#include "wick/compiler/plan/dataflow.h"

namespace wick::testing {
namespace {

using runtime::Array;
using runtime::Step;

/// A temporary is written, read into one output, written again, and read into another.
compiler::Draft two_writes_and_two_reads() {
  compiler::Draft draft;
  for (const Array::Kind kind : {Array::Kind::Temporary, Array::Kind::Output, Array::Kind::Output})
    draft.plan.arrays.push_back({kind, DType::Float32, 4});
  for (const runtime::ArrayId output : {1, 2}) {
    draft.add({runtime::Launch{}, "write", {0}, 1});
    draft.add({runtime::Launch{}, "read", {output, 0}, 1});
  }
  draft.plan.block_count = 1;
  return draft;
}

TEST(Dataflow, RefusesWritesThatAreFoldedPastARead) {
  compiler::Draft draft = two_writes_and_two_reads();
  const compiler::Dataflow dataflow(draft);
  EXPECT_NO_THROW(dataflow.verify({}, draft.plan));
  const std::vector<Step> steps = draft.plan.steps;
  draft.plan.arrays[0].kind = Array::Kind::Constant;
  draft.plan.steps = {steps[1], steps[3]};
  EXPECT_THROW(dataflow.verify({{steps[0], steps[2]}}, draft.plan), Error);
  // With only the first folded, the second call would find what the first left.
  draft.plan.steps = {steps[1], steps[2], steps[3]};
  EXPECT_THROW(dataflow.verify({{steps[0]}}, draft.plan), Error);
}

TEST(Dataflow, RefusesALostResult) {
  compiler::Draft draft = two_writes_and_two_reads();
  const compiler::Dataflow dataflow(draft);
  draft.plan.steps.pop_back();
  EXPECT_THROW(dataflow.verify({}, draft.plan), Error);
}

TEST(Dataflow, RefusesABlockThatIsSharedTooSoon) {
  compiler::Draft draft = two_writes_and_two_reads();
  draft.plan.arrays.push_back({Array::Kind::Temporary, DType::Float32, 4, 1});
  draft.plan.block_count = 2;
  draft.add({runtime::Launch{}, "other", {3}, 1});
  draft.arrange({0, 4, 1, 2, 3});
  const compiler::Dataflow dataflow(draft);
  EXPECT_NO_THROW(dataflow.verify({}, draft.plan));
  draft.plan.arrays[3].position = 0;
  EXPECT_THROW(dataflow.verify({}, draft.plan), Error);
}

/// Twice, since what is folded lasts from one call to the next.
void expect_as_eagerly(const std::function<Tensors(const Tensor&, const Tensor&)>& function) {
  Dice dice(0);
  const Tensor x = dice.tensor(DType::Float32, {4, 4});
  const Tensor weight = dice.tensor(DType::Float32, {4, 4});
  const Tensors expected = function(x, weight);
  Trace trace;
  trace.input(x);
  trace.constant(weight);
  const Compiled compiled = trace.compile(function(x, weight));
  for (int call = 0; call < 2; ++call) {
    const auto got = compiled.run({{x}}).to<Tensors>();
    for (size_t i = 0; i < got.size(); ++i)
      EXPECT_TRUE(agree(elements_of(got[i]), elements_of(expected[i])));
  }
}

TEST(Folding, KeepsAReadBetweenTwoWrites) {
  expect_as_eagerly([](const Tensor& x, const Tensor&) {
    const Tensor bias = zeros({4, 4});
    copy_(select(bias, 0, 2), Tensor(1));
    const Tensor y = cumsum(x + bias, 1);
    copy_(select(bias, 0, 2), Tensor(2));
    return Tensors{y + bias};
  });
}

TEST(Folding, KeepsEqualConstantsApart) {
  expect_as_eagerly([](const Tensor& x, const Tensor& weight) {
    const Tensor first = cumsum(weight, 0);
    const Tensor second = cumsum(weight, 0);
    copy_(select(first, 0, 0), Tensor(9));
    copy_(select(second, 0, 1), Tensor(9));
    return Tensors{x * second, first};
  });
}

}  // namespace
}  // namespace wick::testing
