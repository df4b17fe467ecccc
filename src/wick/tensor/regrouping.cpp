#include "wick/tensor/regrouping.h"

#include <bit>

namespace wick {
namespace {

using ir::Expr;
using ir::ScalarOp;

DType bits_of(DType dtype) {
  const int doublings = std::countr_zero(static_cast<uint64_t>(size_of(dtype)));
  return static_cast<DType>(static_cast<int>(DType::UInt8) + doublings);
}

Expr bitcast(Expr x, DType dtype) {
  return {x.graph, x.graph->map(ScalarOp::Bitcast, {x.value}, dtype)};
}

Expr joined(Expr parts, DType wide) {
  const int64_t each = size_of(wide) / size_of(parts.dtype());
  const Shape sizes{sym::ceil_div(parts.sizes()[0], each)};
  parts = parts.with_length(0, sizes[0] * each);
  const Sym first = sym::axes_of(sizes)[0] * each;
  Expr whole = parts.view(sizes, {first}).to(wide);
  for (int64_t i = 1; i < each; ++i) {
    const auto shift = static_cast<double>(8 * i * size_of(parts.dtype()));
    const Expr part = parts.view(sizes, {first + i}).to(wide);
    whole = apply(ScalarOp::Or, whole, apply(ScalarOp::Shl, part, shift));
  }
  return whole;
}

Expr cut(Expr wholes, DType narrow) {
  const int64_t each = size_of(wholes.dtype()) / size_of(narrow);
  const Shape sizes{wholes.sizes()[0], each};
  const sym::Index at = sym::axes_of(sizes);
  const Expr shifts{
      wholes.graph,
      wholes.graph->add({ir::Iota{at[1] * 8 * size_of(narrow)}, {}, DType::Int64, sizes})};
  return apply(ScalarOp::Shr, wholes.view(sizes, {at[0]}), shifts.to(wholes.dtype()))
      .to(narrow)
      .reshape({product(sizes)});
}

}  // namespace

Expr regrouped(Expr flat, DType dtype) {
  const Expr bits = bitcast(flat, bits_of(flat.dtype()));
  return bitcast((size_of(dtype) > size_of(flat.dtype()) ? joined : cut)(bits, bits_of(dtype)),
                 dtype);
}

}  // namespace wick
