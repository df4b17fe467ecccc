// Random programs of views, broadcasts, reductions and writes: compiled whole, they must give what
// the scalar evaluator gives, and what they give one operator at a time.
#include <algorithm>

#include "devices.h"
#include "wick/tensor/recorder.h"

namespace wick::testing {
namespace {

/// The same seed makes the same choices on real and on traced tensors.
class RandomProgram {
 public:
  RandomProgram(uint64_t seed, Tensors inputs) : dice_(seed), pool_(std::move(inputs)) {}

  Tensors run() {
    for (int64_t steps = dice_.between(3, 12); steps > 0; --steps) {
      const Tensor next = step(any());
      if (next.dim() > 0 && next.dim() <= 5 && sym::estimate(next.numel()) <= 6000)
        pool_.push_back(next);
    }
    return {pool_.back(), any()};
  }

 private:
  Tensor any() { return dice_.one_in(2) ? pool_.back() : dice_.pick(pool_); }
  int64_t dim_of(const Tensor& x) { return dice_.below(x.dim()); }
  static Tensor bounded(const Tensor& x) { return fmod(x, 5); }

  Tensor view_of(const Tensor& x) {
    const int64_t dim = dim_of(x);
    if (dice_.one_in(2)) return transpose(x, dim, dim_of(x));
    const int64_t start = dice_.between(-2, 2);
    const int64_t end = dice_.pick<int64_t>({-1, 1000, 1000});
    const Tensor part = slice(x, dim, start, end, dice_.between(1, 2));
    return sym::estimate(part.numel()) > 0 ? part : x;
  }

  /// Some tensor of the pool, repeated or cut to these sizes.
  Tensor fitted(const Shape& sizes) {
    const Tensor source = any();
    if (same(source.sizes(), sizes)) return source;
    const Tensor counts = arange(0, product(sizes), 1, std::nullopt, std::nullopt, source.device());
    const Tensor positions = remainder(counts, Scalar(source.numel()));
    return view(index_select(flatten(source), 0, positions), sizes);
  }

  Tensor partner_of(const Tensor& x) {
    const int64_t dim = dim_of(x);
    switch (dice_.below(4)) {
      case 0: return amax(x, Ints{dim}, true);
      case 1: return flip(x, {dim});
      case 2: return narrow(x, dim, 0, 1);
      default: return fitted(x.sizes());
    }
  }

  Tensor positions_along(const Tensor& x, int64_t dim) {
    return remainder(to(fitted({dice_.between(1, 20)}), DType::Int64), Scalar(x.size(dim)));
  }

  Tensor step(const Tensor& x) {
    const int64_t dim = dim_of(x);
    const bool keep = dice_.one_in(2);
    switch (dice_.below(19)) {
      case 0:
      case 1: return view_of(x);
      case 2: return reshape(x, keep ? Shape{x.size(dim), -1} : Shape{-1, x.size(dim)});
      case 3: return bounded(x + partner_of(x));
      case 4: return bounded(x * partner_of(x));
      case 5: return where(x < partner_of(x), x, -x);
      case 6: return bounded(sum(x, Ints{dim}, keep, x.dtype()));
      case 7:
        return bounded(
            x - sum(x, dim + 1 < x.dim() ? Ints{dim, x.dim() - 1} : Ints{dim}, true, x.dtype()));
      case 8: return bounded(to(argmax(x, dim, keep), x.dtype()));
      case 9: return bounded(cumsum(x, dim, x.dtype()));
      case 10: return cat(keep ? Tensors{x, -x} : Tensors{x, narrow(x, dim, 0, 1), abs(x), x}, dim);
      case 11: return constant_pad_nd(x, {dice_.between(0, 2), dice_.between(0, 18)}, 3);
      case 12: return index_select(x, dim, positions_along(x, dim));
      case 13: return bounded(unsqueeze(x, dim) + unsqueeze(x, dim + 1));
      case 14: return bounded(matmul(x, fitted({x.size(-1), dice_.between(1, 70)})));
      case 15: {
        const Tensor positions = positions_along(x, dim);
        return bounded(index_add(x, dim, positions, index_select(x, dim, flip(positions, {0}))));
      }
      default: {
        const Tensor destination = keep ? x : view_of(x);
        copy_(destination, bounded(destination + partner_of(destination)));
        return x;
      }
    }
  }

  Dice dice_;
  Tensors pool_;
};

/// Two inputs that share their first and last size, which a trace may leave symbolic.
struct Case {
  Case(uint64_t seed, Device device) : seed(seed), device(device) {
    Dice dice(~seed);
    dtype = dice.pick<DType>(
        {DType::Float32, DType::Float32, DType::Float64, DType::Int32, DType::Int64});
    sizes = {dice.pick<int64_t>({2, 3, 5}), dice.pick<int64_t>({1, 2, 4, 7}),
             dice.pick<int64_t>({3, 16, 19, 37})};
  }

  Tensors inputs() const {
    Dice dice(seed, device);
    return {dice.tensor(dtype, sizes), dice.tensor(dtype, {sizes[0], sizes[2]})};
  }

  uint64_t seed;
  Device device;
  DType dtype;
  Ints sizes;
};

std::vector<Elements> elements_of_all(const Tensors& results, const Tensors& inputs) {
  std::vector<Elements> all;
  std::ranges::transform(results, std::back_inserter(all), elements_of);
  std::ranges::transform(inputs, std::back_inserter(all), elements_of);
  return all;
}

struct Traced {
  ir::Graph graph;
  Compiled compiled;
};

/// The graph's outputs are the program's results, then the inputs' last values.
Traced trace_program(const Case& given, const Shape& sizes) {
  Trace trace;
  const Shape second{sizes[0], sizes[2]};
  const Tensors inputs{trace.input(given.dtype, sizes, contiguous_strides(sizes), given.device),
                       trace.input(given.dtype, second, contiguous_strides(second), given.device)};
  const Tensors results = RandomProgram(given.seed, inputs).run();
  Recorder& recorder = Recorder::current();
  std::vector<ir::Output> outputs;
  for (const Tensor& tensor : {results[0], results[1], inputs[0], inputs[1]})
    outputs.push_back({recorder.read(tensor), ir::row_major(tensor.dim())});
  ir::Graph graph = recorder.graph;
  graph.outputs = outputs;
  const Compiled compiled = trace.compile(results);
  if (is_accelerator(given.device)) expect_cuda_compiles(graph);
  return {std::move(graph), compiled};
}

void expect_agreement(const std::vector<Elements>& got, const std::vector<Elements>& expected,
                      const Traced& traced) {
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_TRUE(agree(got[i], expected[i])) << "output " << i << " of\n" << to_string(traced.graph);
}

/// Runs the compiled code, checks it against the evaluator, and returns what it gave.
std::vector<Elements> run_checked(const Traced& traced, const Case& given,
                                  const sym::Bindings& bindings = {}) {
  const Tensors inputs = given.inputs();
  const std::vector<Elements> expected =
      evaluate(traced.graph, elements_of_all({}, inputs), bindings);
  std::vector<Elements> got =
      elements_of_all(traced.compiled.run(inputs, bindings).to<Tensors>(), inputs);
  expect_agreement(got, expected, traced);
  return got;
}

WICK_ON_EACH_DEVICE(RandomPrograms);

TEST_P(RandomPrograms, AgreeWithTheEvaluator) {
  for_each_seed(seeds(200, 16), [](uint64_t seed) {
    const Case given(seed, device());
    run_checked(trace_program(given, {given.sizes.begin(), given.sizes.end()}), given);
  });
}

TEST_P(RandomPrograms, AgreeWithEagerExecution) {
  for_each_seed(seeds(60, 2), [](uint64_t seed) {
    const Case given(seed, device());
    const Traced traced = trace_program(given, {given.sizes.begin(), given.sizes.end()});
    const Tensors inputs = given.inputs();
    expect_agreement(elements_of_all(RandomProgram(given.seed, inputs).run(), inputs),
                     run_checked(traced, given), traced);
  });
}

TEST_P(RandomPrograms, RunAtOtherSizesThanTheyWereTracedAt) {
  int64_t accepted = 0;
  for_each_seed(seeds(80, 6), [&](uint64_t seed) {
    Case given(seed, device());
    const Sym rows = Sym::symbol("rows", {.min = 2}, given.sizes[0]);
    const Sym columns = Sym::symbol("columns", {.min = 3}, given.sizes[2]);
    const Traced traced = trace_program(given, {rows, given.sizes[1], columns});
    for (const int64_t growth : {0, 1, 6}) {
      sym::Bindings bindings;
      bindings.bind(rows, given.sizes[0] += growth % 2);
      bindings.bind(columns, given.sizes[2] += growth);
      if (!traced.compiled.accepts(bindings)) continue;
      run_checked(traced, given, bindings);
      accepted += growth > 0 ? 1 : 0;
    }
  });
  EXPECT_GT(accepted, seeds(80, 6));
}

}  // namespace
}  // namespace wick::testing
