// Padding. Amounts come in pairs, before and after, from the last dimension back; negative ones
// crop.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

/// `mode` is "constant", "reflect", "replicate" or "circular".
extern const Op<Tensor(const Tensor& self, const Shape& pad, const std::string& mode,
                       const std::optional<Scalar>& value)>
    pad;
extern const Op<Tensor(const Tensor& self, const Shape& pad, const Scalar& value)> constant_pad_nd;

}  // namespace wick

#pragma GCC visibility pop
