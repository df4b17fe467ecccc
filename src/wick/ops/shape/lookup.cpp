#include "wick/ops/shape/lookup.h"

#include "wick/ops/pointwise.h"

namespace wick {

Tensor as_positions(const Tensor& indices) {
  check(indices.dtype() == DType::Int64 || indices.dtype() == DType::Int32,
        "expected int32 or int64 indices, but got {}", indices.dtype());
  return cast_to(indices, DType::Int64);
}

Tensor wrap_positions(const Tensor& positions, const Sym& size) {
  // One that is out of range stays as it is, for the error to name.
  return where((positions < 0) & (positions >= -size), positions + size, positions);
}

prim::Lookup lookup_slices(const Tensor& x, int64_t dim, const Tensor& indices) {
  dim = wrap_dim(dim, x.dim());
  check_rank(with_a_dim(indices), 1, "index");
  return {dim, append_dims(with_a_dim(as_positions(indices)), x.dim() - 1 - dim)};
}

prim::Lookup lookup_elements(const Tensor& x, int64_t dim, const Tensor& indices) {
  dim = wrap_dim(dim, x.dim());
  const Tensor positions = with_a_dim(as_positions(indices));
  check_rank(positions, x.dim(), "index");
  for (const int64_t other : erased(dim_range(0, x.dim()), dim)) {
    require(positions.size(other) <= x.size(other),
            "expected index to fit in the sizes {} apart from dimension {}, but got {}", x.sizes(),
            dim, positions.sizes());
  }
  return {dim, positions};
}

}  // namespace wick
