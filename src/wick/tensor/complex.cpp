#include "wick/tensor/complex.h"

#include "wick/base/error.h"
#include "wick/tensor/primitives.h"

namespace wick {
namespace {

Tensor part_of(const Tensor& z, int64_t which) {
  Shape strides = z.strides();
  for (Sym& stride : strides) stride *= 2;
  return Tensor(z.storage(), real_type(z.dtype()), z.sizes(), strides, z.offset() * 2 + which)
      .mirrored(z.is_mirrored() && which == 1);
}

Tensor with_last_dim(const Tensor& x, int64_t size) {
  Shape sizes = x.sizes();
  Shape strides = x.strides();
  sizes.emplace_back(size);
  strides.emplace_back(1);
  return x.restride(sizes, strides, x.offset());
}

}  // namespace

Tensor as_pairs(const Tensor& z) {
  return with_last_dim(real_part(z.is_mirrored() ? prim::complex(real_part(z), imag_part(z)) : z),
                       2);
}

Tensor as_complex(const Tensor& pairs) {
  const Shape sizes(pairs.sizes().begin(), pairs.sizes().end() - 1);
  Shape strides(pairs.strides().begin(), pairs.strides().end() - 1);
  for (Sym& stride : strides) stride = stride / 2;
  return {pairs.storage(), complex_type(pairs.dtype()), sizes, strides, pairs.offset() / 2};
}

Tensor real_part(const Tensor& z) { return part_of(z, 0); }
Tensor imag_part(const Tensor& z) { return part_of(z, 1); }

namespace prim {
namespace {

using enum ScalarOp;

Tensor multiply(const Tensor& x, const Tensor& y) { return map(Mul, {x, y}); }

/// Smith's method: scaling by the divisor's larger part keeps its squares from overflowing.
Tensor divide(const Tensor& x, const Tensor& y) {
  const Tensor zero = full({}, 0, real_type(y.dtype()));
  const Tensor one = full({}, 1, zero.dtype());
  const Tensor c = real_part(y);
  const Tensor d = imag_part(y);
  const Tensor is_wide = map(Le, {map(Abs, {d}), map(Abs, {c})});
  const Tensor major = map(Select, {is_wide, c, d});
  const Tensor minor = map(Select, {is_wide, d, c});
  const Tensor ratio = map(Select, {map(Eq, {major, zero}), zero, map(Div, {minor, major})});
  const Tensor scaled_conjugate =
      complex(map(Select, {is_wide, one, ratio}), map(Neg, {map(Select, {is_wide, ratio, one})}));
  const Tensor numerator = multiply(x, scaled_conjugate);
  const Tensor denominator = map(Add, {major, multiply(minor, ratio)});
  return complex(map(Div, {real_part(numerator), denominator}),
                 map(Div, {imag_part(numerator), denominator}));
}

}  // namespace

Tensor complex(const Tensor& real, const Tensor& imag) {
  const Shape sizes = broadcast_sizes(real.sizes(), imag.sizes());
  const auto column = [&](const Tensor& x) { return with_last_dim(broadcast_view(x, sizes), 1); };
  return as_complex(concat({column(real), column(imag)}, std::ssize(sizes)));
}

Tensor complex_map(ScalarOp op, const std::vector<Tensor>& operands) {
  const auto on = [&](Tensor (*part)(const Tensor&)) {
    std::vector<Tensor> parts = operands;
    for (Tensor& x : parts) x = is_complex(x.dtype()) ? part(x) : x;
    return map(op, parts);
  };
  switch (op) {
    case Neg:
    case Add:
    case Sub:
    case Select: return complex(on(real_part), on(imag_part));
    case Eq: return map(And, {on(real_part), on(imag_part)});
    case Ne: return map(Or, {on(real_part), on(imag_part)});
    case Mul: return bilinear(operands[0], operands[1], multiply);
    case Div: return divide(operands[0], operands[1]);
    default: fail("expected real numbers, but got {}", operands.back().dtype());
  }
}

Tensor bilinear(const Tensor& a, const Tensor& b,
                const std::function<Tensor(const Tensor&, const Tensor&)>& product) {
  if (!is_complex(a.dtype())) return product(a, b);
  return complex(
      map(Sub, {product(real_part(a), real_part(b)), product(imag_part(a), imag_part(b))}),
      map(Add, {product(real_part(a), imag_part(b)), product(imag_part(a), real_part(b))}));
}

Tensor combine_complex(ScalarOp combiner, const Tensor& z,
                       const std::function<Tensor(ScalarOp, const Tensor&)>& combine) {
  if (combiner == Add) return complex(combine(Add, real_part(z)), combine(Add, imag_part(z)));
  check(combiner == Mul, "expected real numbers, but got {}", z.dtype());
  // Magnitudes multiply and angles add.
  const Tensor a = cast(real_part(z), DType::Float64);
  const Tensor b = cast(imag_part(z), DType::Float64);
  const Tensor magnitude = combine(Mul, map(Hypot, {a, b}));
  const Tensor angle = combine(Add, map(Atan2, {b, a}));
  return cast(
      complex(multiply(magnitude, map(Cos, {angle})), multiply(magnitude, map(Sin, {angle}))),
      z.dtype());
}

}  // namespace prim
}  // namespace wick
