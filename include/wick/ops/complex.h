// The parts of complex numbers.
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

/// Views. A real tensor is its own real part, and its own conjugate.
extern const UnaryOp view_as_real, view_as_complex, real, imag, conj;
/// The conjugate, with the last two dimensions swapped.
extern const UnaryOp adjoint;
/// Itself, or a copy if it is the view of a conjugate or of a conjugate's imaginary part.
extern const UnaryOp resolve_conj, resolve_neg;
extern const UnaryOp angle;

/// From real and imaginary parts, or from magnitudes and angles.
extern const BinaryOp complex, polar;

}  // namespace wick

#pragma GCC visibility pop
