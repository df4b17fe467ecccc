#include "wick/ops/scans.h"

#include "wick/ops/creation.h"
#include "wick/ops/joining.h"
#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/scatter.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"
#include "wick/ops/widest_float.h"

namespace wick {
namespace {

template <ScalarOp Combiner>
Tensor running(const Tensor& input, int64_t dim, std::optional<DType> given) {
  const DType dtype = given.value_or(accumulated_type(input.dtype()));
  const Tensor x = cast_to(input, dtype);
  dim = wrap_dim(dim, x.dim());
  if (x.dim() == 0) return x;
  // A running total cannot be summed pairwise, so it needs more digits than its elements have.
  const DType wide = real_type(dtype) == DType::Float32 ? promote_types(dtype, widest_float())
                                                        : compute_type(dtype);
  return cast_to(prim::scan(Combiner, cast_to(x, wide), dim), dtype);
}

template <ScalarOp Which>
TensorPair running_extreme(const Tensor& input, int64_t dim) {
  const Tensor x = with_a_dim(input);
  dim = wrap_dim(dim, x.dim());
  const Tensor best = prim::scan(Which, x, dim);
  const Tensor records = where((x == best) | isnan(x), positions_along(x.sizes(), dim), 0);
  const Tensor holders = prim::scan(ScalarOp::Max, records, dim);
  const Tensor y = with_gradient(best, {x, holders}, [dim](const Backward& b) {
    return scatter_add(zeros_like(b[0]), dim, b[1], b.gradient);
  });
  return {view(y, input.sizes()), view(holders, input.sizes())};
}

/// In logarithms too, and so for the gradient's two signs apart.
Tensor logarithms_gradient(const Backward& b) {
  const auto share = [&](const Tensor& weights) {
    const Tensor terms = where(weights > 0, log(weights) - b.result, -infinity);
    return exp(b[0] + flip(logcumsumexp(flip(terms, {-1}), -1), {-1}));
  };
  return share(b.gradient) - share(-b.gradient);
}

}  // namespace

const decltype(cumsum) cumsum{"cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor",
                              InPlace, running<ScalarOp::Add>};

const decltype(cumprod) cumprod{
    "cumprod(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor", InPlace,
    running<ScalarOp::Mul>};

const decltype(cummax) cummax{"cummax(Tensor self, int dim) -> (Tensor values, Tensor indices)",
                              Plain, running_extreme<ScalarOp::Max>};
const decltype(cummin) cummin{"cummin(Tensor self, int dim) -> (Tensor values, Tensor indices)",
                              Plain, running_extreme<ScalarOp::Min>};

const decltype(logcumsumexp) logcumsumexp{
    "logcumsumexp(Tensor self, int dim) -> Tensor", Plain, [](const Tensor& x, int64_t dim) {
      check<UnsupportedError>(!is_complex(x.dtype()), "complex numbers are not supported");
      check_floating(x);
      const Tensor rows =
          cast_to(movedim(with_a_dim(x), {dim}, {-1}), promote_types(x.dtype(), widest_float()));
      const Tensor y =
          with_gradient(prim::host({"logcumsumexp"}, {rows}, {{rows.dtype(), rows.sizes()}})[0],
                        {rows}, logarithms_gradient);
      return reshape(cast_to(movedim(y, {-1}, {dim}), x.dtype()), x.sizes());
    }};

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
