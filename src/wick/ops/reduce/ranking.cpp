#include "wick/ops/reduce/ranking.h"

#include "wick/ops/pointwise.h"
#include "wick/ops/support.h"

namespace wick {

Tensor sort_keys(const Tensor& x) {
  check_real(x);
  const DType dtype = size_of(x.dtype()) == 8 ? DType::Int64 : DType::Int32;
  const Tensor greatest = constant(neutral(ScalarOp::Min, dtype), dtype);
  if (!is_floating(x.dtype())) {
    const bool fills_sign = is_unsigned(x.dtype()) && size_of(x.dtype()) == size_of(dtype);
    return fills_sign ? cast_to(x, dtype) ^ ~greatest : cast_to(x, dtype);
  }
  const Tensor bits = prim::bitcast(widen(x), dtype);
  const Tensor magnitude = bits & greatest;
  return where(isnan(x), greatest, where(bits < 0, -magnitude, magnitude));
}

Tensor least_positions(const Tensor& keys, const Sym& count) {
  return prim::host({"sort"}, {keys},
                    {{DType::Int64, replaced(keys.sizes(), keys.dim() - 1, count)}})[0];
}

Tensor position_of_rank(const Tensor& keys, const Tensor& ranks) {
  const Shape sizes = replaced(keys.sizes(), keys.dim() - 1, 1);
  return prim::host({"select"}, {keys, broadcast_view(cast_to(ranks, DType::Int64), sizes)},
                    {{DType::Int64, sizes}})[0];
}

Tensor lexicographic_order(const Tensor& keys) {
  return prim::host({"sort rows"}, {cast_to(keys, DType::Int64)},
                    {{DType::Int64, {keys.size(0)}}})[0];
}

Tensor insertion_points(const Tensor& sorted, const Tensor& values, bool right) {
  check_real(values);
  const DType dtype = is_floating(values.dtype()) ? compute_type(values.dtype()) : DType::Int64;
  return prim::host({right ? "search right" : "search left"},
                    {cast_to(sorted, dtype), cast_to(values, dtype)},
                    {{DType::Int64, values.sizes()}})[0];
}

Tensor true_positions(const Tensor& mask) {
  const Sym total = mask.numel();
  if (total.is(0)) return prim::full({0}, 0, DType::Int64);
  const Sym count =
      prim::data_symbol(total.is_constant() ? sym::Range{0, total.value()} : sym::Range{.min = 0});
  return prim::host({"nonzero", {{count}}}, {mask}, {{DType::Int64, {count}}}, {count})[0];
}

}  // namespace wick
