// Random tensors. They follow PyTorch's distributions, but are not PyTorch's values.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

/// Absent for the default generator.
using OptionalGenerator = std::optional<Generator>;

extern const FactoryOp<const Shape&> rand, randn;
/// From a lowest value, a value past the highest, and sizes.
extern const FactoryOp<const Sym&, const Sym&, const Shape&> randint;

extern const FactoryOp<const Sym&> randperm;

/// Positions along the last dimension, drawn in proportion to the weights there.
extern const Op<Tensor(const Tensor& self, const Sym& num_samples, bool replacement,
                       const OptionalGenerator& generator)>
    multinomial;

// These give a tensor like `self`, whose values they do not read.

/// Never 0 or infinite, in any dtype.
extern const Op<Tensor(const Tensor& self, double lambd, const OptionalGenerator& generator)>
    exponential;
extern const Op<Tensor(const Tensor& self, double from, double to,
                       const OptionalGenerator& generator)>
    uniform;
extern const Op<Tensor(const Tensor& self, double mean, double std,
                       const OptionalGenerator& generator)>
    normal;
extern const Op<Tensor(const Tensor& self, const Tensor& p, const OptionalGenerator& generator)>
    bernoulli;

}  // namespace wick

#pragma GCC visibility pop
