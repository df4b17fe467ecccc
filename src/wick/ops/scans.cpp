#include "wick/ops/scans.h"

#include "wick/ops/joining.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"

namespace wick {
namespace {

template <ScalarOp Combiner>
Tensor running(const Tensor& input, int64_t dim, std::optional<DType> given) {
  const DType dtype = given.value_or(accumulated_type(input.dtype()));
  const Tensor x = cast_to(input, dtype);
  dim = wrap_dim(dim, x.dim());
  if (x.dim() == 0) return x;
  // A running total cannot be summed pairwise, so it needs more digits than its elements have.
  const DType wide = real_type(dtype) == DType::Float32 ? promote_types(dtype, DType::Float64)
                                                        : compute_type(dtype);
  return cast_to(prim::scan(Combiner, cast_to(x, wide), dim), dtype);
}

}  // namespace

const decltype(cumsum) cumsum{"cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor",
                              InPlace, running<ScalarOp::Add>};

const decltype(cumprod) cumprod{
    "cumprod(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor", InPlace,
    running<ScalarOp::Mul>};

const decltype(diff) diff{
    "diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) -> Tensor",
    KeepOrder,
    [](const Tensor& x, int64_t order, int64_t dim, const OptionalTensor& prepend,
       const OptionalTensor& append) {
      check_least_rank(x, 1);
      check(order >= 0, "expected an order of at least 0, but got {}", order);
      Tensor y = x;
      if (prepend && order > 0) y = cat({*prepend, y}, dim);
      if (append && order > 0) y = cat({y, *append}, dim);
      for (int64_t pass = 0; pass < order && !y.size(dim).is(0); ++pass) {
        const Tensor later = slice(y, dim, 1);
        const Tensor earlier = narrow(y, dim, 0, later.size(dim));
        y = y.dtype() == DType::Bool ? later ^ earlier : later - earlier;
      }
      return ordered_like(y, y);
    }};

}  // namespace wick
