// Seeded choices and tensors for the tests.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "evaluator.h"
#include "wick/base/settings.h"
#include "wick/tensor/layout.h"
#include "wick/tensor/trace.h"
#include "wick/tensor/transfer.h"
#include "wick/wick.h"

namespace wick::testing {

class Dice {
 public:
  explicit Dice(uint64_t seed, Device device = Device::Cpu) : engine_(seed), device_(device) {}

  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(engine_() % (most - least + 1));
  }
  int64_t below(int64_t limit) { return between(0, limit - 1); }
  bool one_in(int64_t odds) { return below(odds) == 0; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }

  /// Small whole numbers, on which float arithmetic is exact in any order.
  Tensor tensor(DType dtype, const Ints& shape) {
    Tensor result = Tensor::allocate(dtype, shape);
    for (int64_t i = 0; i < result.numel().value(); ++i)
      Element::from_int(between(-4, 4), dtype).store(result.data(), i);
    return copy_of(result, device_);
  }

 private:
  std::mt19937_64 engine_;
  Device device_;
};

/// How many cases a property test runs: `usual`, times `WICK_TEST_EFFORT` for a longer hunt.
inline int64_t cases(int64_t usual) {
  return usual * std::stoll(setting("WICK_TEST_EFFORT").value_or("1"));
}

inline void collect_elements(const Tensor& tensor, int64_t dim, int64_t offset,
                             Elements& elements) {
  if (dim == tensor.dim())
    return elements.push_back(Element::load(tensor.data(), offset, tensor.dtype()));
  for (int64_t i = 0; i < tensor.size(dim).value(); ++i)
    collect_elements(tensor, dim + 1, offset + i * tensor.stride(dim).value(), elements);
}

inline Elements elements_of(const Tensor& tensor) {
  Elements elements;
  collect_elements(on_host(tensor), 0, 0, elements);
  return elements;
}

/// The tolerance is only for finite floats, and not for the sign of a zero.
inline bool is_close(const Element& got, const Element& expected, double tolerance) {
  if (got.dtype() != expected.dtype() || !is_floating(got.dtype())) return got == expected;
  const double a = got.to_double();
  const double b = expected.to_double();
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) && std::isnan(b);
  if (a == b || std::isinf(a) || std::isinf(b)) return got == expected;
  return std::abs(a - b) <= tolerance * (1 + std::abs(b));
}

inline ::testing::AssertionResult agree(const Elements& got, const Elements& expected,
                                        double tolerance = 0) {
  if (got.size() != expected.size())
    return ::testing::AssertionFailure() << got.size() << " elements, not " << expected.size();
  for (size_t i = 0; i < got.size(); ++i) {
    if (is_close(got[i], expected[i], tolerance)) continue;
    return ::testing::AssertionFailure()
           << fmt::format("element {} is {} {}, not {} {}", i, got[i].dtype(), got[i],
                          expected[i].dtype(), expected[i]);
  }
  return ::testing::AssertionSuccess();
}

/// Compiles a function for inputs of just these sizes and strides.
inline Compiled compile_for(const Tensors& inputs,
                            const std::function<Argument(const Tensors&)>& function) {
  Trace trace;
  for (const Tensor& input : inputs) trace.input(input);
  return trace.compile(function(inputs));
}

}  // namespace wick::testing
