// Compiled whole, random programs must give what the scalar evaluator gives, what they give one
// operator at a time, and the same bits on any number of threads.
#include <algorithm>

#include "devices.h"
#include "random_program.h"
#include "wick/tensor/host_target.h"
#include "wick/tensor/recorder.h"

namespace wick::testing {
namespace {

enum class Scale : uint8_t {
  Small,
  /// Enough for several threads.
  Medium,
  /// Enough for blocks, bands and reductions in two stages, and too much for the evaluator.
  Large,
};

/// Two inputs that share their first and last size, which a trace may leave symbolic.
struct Case {
  Case(uint64_t seed, Device device, Scale scale) : seed(seed), device(device) {
    Dice dice(~seed);
    dtype = dice.pick<DType>({DType::Float32, DType::Float32, DType::Float32, DType::Float64,
                              DType::Float16, DType::BFloat16, DType::Int32, DType::Int64});
    const auto one_of = [&](const Ints& choices) { return dice.pick(choices); };
    if (scale == Scale::Small) {
      sizes = {one_of({2, 3, 5}), one_of({1, 2, 4, 7}), one_of({3, 16, 19, 37})};
    } else if (scale == Scale::Medium) {
      sizes = {one_of({2, 5}), one_of({7, 24}), one_of({64, 131})};
    } else {
      sizes = {one_of({2, 7}), one_of({19, 70}), one_of({300, 1024, 2100})};
    }
    fixed = {sizes[0], sizes[2]};
    most_elements = std::max<int64_t>(6000, 2 * sizes[0] * sizes[1] * sizes[2]);
  }

  Tensors inputs(uint64_t call) const {
    Dice dice(seed + call, device);
    return {dice.tensor(dtype, sizes), dice.tensor(dtype, {sizes[0], sizes[2]})};
  }

  /// With no inputs yet.
  Operands operands() const {
    return {{},
            Dice(~seed, device).tensor(dtype, fixed),
            Dice(seed << 1).tensor(dtype, fixed),
            has_loops};
  }

  Tensors run(Operands operands, Tensors inputs) const {
    operands.inputs = std::move(inputs);
    return run_random_program(seed, operands, most_elements);
  }

  uint64_t seed;
  Device device;
  DType dtype;
  Ints sizes;
  /// Of the state and the weight.
  Ints fixed;
  int64_t most_elements;
  bool has_loops = false;
};

/// All that a call shows: its results, then the last values of its inputs and of the state.
Tensors visible(Tensors results, const Tensors& inputs, const Tensor& state) {
  results.insert(results.end(), inputs.begin(), inputs.end());
  results.push_back(state);
  return results;
}

using Outcome = std::vector<Elements>;

Outcome outcome_of(const Tensors& tensors) {
  Outcome all;
  std::ranges::transform(tensors, std::back_inserter(all), elements_of);
  return all;
}

/// A compiled program with a state of its own.
class Traced {
 public:
  Traced(const Case& given, const Shape& sizes) : operands_(given.operands()) {
    const compiler::Target target = given.seed % 2 == 0
                                        ? always_grouping(given.device, given.seed + num_threads())
                                        : host_target(given.device);
    Trace trace({.target = &target});
    const Shape second{sizes[0], sizes[2]};
    const Tensors inputs{
        trace.input(given.dtype, sizes, contiguous_strides(sizes), given.device),
        trace.input(given.dtype, second, contiguous_strides(second), given.device)};
    trace.constant(operands_.weight);
    const Tensors results = given.run(operands_, inputs);
    Recorder& recorder = Recorder::current();
    std::vector<ir::Output> outputs;
    for (const Tensor& tensor : visible(results, inputs, operands_.state))
      outputs.push_back({recorder.read(tensor), ir::row_major(tensor.dim())});
    graph_ = recorder.graph;
    graph_.outputs = outputs;
    externals_ = recorder.externals;
    code_ = trace.compile(results);
    if (is_accelerator(given.device))
      expect_cuda_compiles(graph_, {externals_.size(), *operands_.weight.storage()->buffer});
  }
  explicit Traced(const Case& given) : Traced(given, {given.sizes.begin(), given.sizes.end()}) {}

  bool accepts(const sym::Bindings& bindings) const { return code_->accepts(bindings); }

  Outcome run(const Tensors& inputs, const sym::Bindings& bindings = {}) const {
    return outcome_of(visible(code_->run(inputs, bindings).to<Tensors>(), inputs, operands_.state));
  }

  void expect_agreement(const Outcome& got, const Outcome& expected) const {
    for (size_t i = 0; i < expected.size(); ++i)
      EXPECT_TRUE(agree(got[i], expected[i])) << "output " << i << " of\n" << to_string(graph_);
  }

  void expect_as_evaluated(const Tensors& inputs, const sym::Bindings& bindings = {}) const {
    Tensors slots;
    for (const External& external : externals_) {
      const bool is_state = external.captured == operands_.state.storage();
      slots.push_back(external.input ? inputs[*external.input]
                      : is_state     ? operands_.state
                                     : operands_.weight);
    }
    const Outcome expected = evaluate(graph_, outcome_of(slots), bindings);
    expect_agreement(run(inputs, bindings), expected);
  }

 private:
  Operands operands_;
  ir::Graph graph_;
  std::vector<External> externals_;
  std::optional<Compiled> code_;
};

/// On fractions, so that the order of a sum shows.
void expect_same_bits_on_any_threads(const Case& given) {
  if (is_accelerator(given.device)) return;
  const int usual = num_threads();
  // Each keeps its kernels loaded for the next.
  std::vector<std::pair<Traced, Outcome>> runs;
  for (const int threads : {1, 2, 7}) {
    SCOPED_TRACE(fmt::format("{} threads", threads));
    set_num_threads(threads);
    Tensors inputs = given.inputs(0);
    if (is_floating(given.dtype)) {
      for (Tensor& input : inputs) input = input / 3;
    }
    const Traced traced(given);
    runs.emplace_back(traced, traced.run(inputs));
    traced.expect_agreement(runs.back().second, runs.front().second);
  }
  set_num_threads(usual);
}

void expect_as_eagerly(const Case& given) {
  const Traced traced(given);
  const Operands operands = given.operands();
  for (const uint64_t call : {0, 1}) {
    const Tensors inputs = given.inputs(call);
    const Tensors results = given.run(operands, inputs);
    traced.expect_agreement(traced.run(given.inputs(call)),
                            outcome_of(visible(results, inputs, operands.state)));
  }
  expect_same_bits_on_any_threads(given);
}

WICK_ON_EACH_DEVICE(RandomPrograms);

TEST_P(RandomPrograms, AgreeWithTheEvaluator) {
  for_each_seed(seeds(160, 12), [](uint64_t seed) {
    const Case given(seed, device(), seed % 20 == 19 ? Scale::Medium : Scale::Small);
    const Traced traced(given);
    for (const uint64_t call : {0, 1}) traced.expect_as_evaluated(given.inputs(call));
    expect_same_bits_on_any_threads(given);
  });
}

TEST_P(RandomPrograms, AgreeWithEagerExecution) {
  for_each_seed(seeds(40, 1), [](uint64_t seed) {
    Case given(seed, device(), seed % 10 == 9 ? Scale::Large : Scale::Small);
    given.has_loops = true;
    expect_as_eagerly(given);
  });
}

TEST_P(RandomPrograms, RunAtOtherSizesThanTheyWereTracedAt) {
  int64_t accepted = 0;
  for_each_seed(seeds(50, 5), [&](uint64_t seed) {
    Case given(seed, device(), Scale::Small);
    const Sym rows = Sym::symbol("rows", {.min = 2}, given.sizes[0]);
    const Sym columns = Sym::symbol("columns", {.min = 3}, given.sizes[2]);
    const Traced traced(given, {rows, given.sizes[1], columns});
    for (const int64_t growth : {0, 1, 6}) {
      sym::Bindings bindings;
      bindings.bind(rows, given.sizes[0] += growth % 2);
      bindings.bind(columns, given.sizes[2] += growth);
      if (!traced.accepts(bindings)) continue;
      traced.expect_as_evaluated(given.inputs(0), bindings);
      accepted += growth > 0 ? 1 : 0;
    }
  });
  EXPECT_GT(accepted, seeds(50, 5));
}

}  // namespace
}  // namespace wick::testing
