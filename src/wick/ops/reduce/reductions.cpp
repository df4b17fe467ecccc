#include "wick/ops/reductions.h"

#include "wick/ops/comparison.h"
#include "wick/ops/complex.h"
#include "wick/ops/creation.h"
#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

/// Which dimensions a call reduces, and the form of its result.
class Reduction {
 public:
  Reduction(const Tensor& x, const ReducedDims& dims, bool keepdim)
      : dims_(dims && !dims->empty() ? wrap_dims(*dims, x.dim()) : dim_range(0, x.dim())),
        count_(count_over(x, dims_)),
        keepdim_(keepdim) {}

  const Ints& dims() const { return dims_; }
  const Sym& count() const { return count_; }

  /// The reduced dimensions remain until `finish`.
  Tensor combine(ScalarOp combiner, const Tensor& x) const {
    return reduce_over(combiner, x, dims_);
  }

  /// The `Min` or `Max`, which nothing has.
  Tensor extreme(ScalarOp which, const Tensor& x) const {
    require(count_ > 0, "cannot reduce the empty dimensions {} of sizes {}", to_string(dims_),
            x.sizes());
    return combine(which, x);
  }

  Tensor finish(const Tensor& result, DType dtype) const {
    return cast_to(keepdim_ ? result : drop_dims(result, dims_), dtype);
  }

 private:
  Ints dims_;
  Sym count_;
  bool keepdim_;
};

template <ScalarOp Combiner>
Tensor accumulate(const Tensor& x, const ReducedDims& dims, bool keepdim,
                  std::optional<DType> given) {
  const DType dtype = given.value_or(accumulated_type(x.dtype()));
  const Reduction reduction(x, dims, keepdim);
  return reduction.finish(reduction.combine(Combiner, widen(cast_to(x, dtype))), dtype);
}

template <const AccumulationOp& Accumulation>
Tensor accumulate_all(const Tensor& x, std::optional<DType> dtype) {
  return Accumulation(x, {}, false, dtype);
}

template <ScalarOp Which>
Tensor extreme(const Tensor& x, const ReducedDims& dims, bool keepdim) {
  const Reduction reduction(x, dims, keepdim);
  return reduction.finish(reduction.extreme(Which, widen(x)), x.dtype());
}

template <ScalarOp Which>
TensorPair extreme_and_position(const Tensor& input, int64_t dim, bool keepdim) {
  const Tensor x = widen(with_a_dim(input));
  const Reduction reduction(x, Ints{dim}, keepdim && input.dim() > 0);
  const Tensor best = reduction.extreme(Which, x);
  // Narrow positions fill a vector as the values do.
  const bool fits_int32 = known(reduction.count() <= std::numeric_limits<int32_t>::max());
  const DType position_type = fits_int32 ? DType::Int32 : DType::Int64;
  const Tensor positions = cast_to(positions_along(x.sizes(), reduction.dims()[0]), position_type);
  const Tensor candidates =
      where((x == best) | isnan(x), positions, neutral(ScalarOp::Min, position_type));
  const Tensor winner = reduction.combine(ScalarOp::Min, candidates);
  const Tensor y = with_gradient(best, {x, positions, winner}, [](const Backward& b) {
    return where(b[1] == b[2], b.gradient, 0);
  });
  return {reduction.finish(y, input.dtype()), reduction.finish(winner, DType::Int64)};
}

template <ScalarOp Which>
Tensor extreme_position(const Tensor& x, std::optional<int64_t> dim, bool keepdim) {
  check_not_bool(x);
  if (dim) return std::get<1>(extreme_and_position<Which>(x, *dim, keepdim));
  return append_dims(extreme_position<Which>(flatten(x), 0, false), keepdim ? x.dim() : 0);
}

template <ScalarOp Combiner>
Tensor truth(const Tensor& x, const ReducedDims& dims, bool keepdim) {
  const DType dtype = x.dtype() == DType::UInt8 ? DType::UInt8 : DType::Bool;
  const Tensor flags = cast_to(x, DType::Bool);
  if (dims && dims->empty()) return cast_to(flags, dtype);
  const Reduction reduction(x, dims, keepdim);
  return reduction.finish(reduction.combine(Combiner, flags), dtype);
}

enum class Spread : uint8_t { Variance, Deviation };

template <Spread Kind>
TensorPair spread_and_mean(const Tensor& input, const ReducedDims& dims,
                           const std::optional<Scalar>& correction, bool keepdim) {
  check_inexact(input);
  const Reduction reduction(input, dims, keepdim);
  const Tensor x = widen(input);
  const Tensor centre = mean_over(x, reduction.dims());
  const Tensor freedom =
      maximum(constant(reduction.count(), real_type(x.dtype())) - correction.value_or(1), 0);
  const Tensor variance = reduction.combine(ScalarOp::Add, squared_magnitude(x - centre)) / freedom;
  return {reduction.finish(Kind == Spread::Variance ? variance : sqrt(flat_at_zero(variance)),
                           real_type(input.dtype())),
          reduction.finish(centre, input.dtype())};
}

template <Spread Kind>
Tensor spread(const Tensor& x, const ReducedDims& dims, const std::optional<Scalar>& correction,
              bool keepdim) {
  return std::get<0>(spread_and_mean<Kind>(x, dims, correction, keepdim));
}

/// Registers the overload with a correction, which it returns, and the two that say `unbiased`.
template <auto Definition>
auto spread_family(std::string_view name, std::string_view returns) {
  const auto schema = [&](std::string_view rest) {
    return fmt::format("{}{} -> {}", name, rest, returns);
  };
  const Op everything{
      {schema("(Tensor self, bool unbiased=True)")}, Plain, [](const Tensor& x, bool unbiased) {
        return Definition(x, {}, unbiased, false);
      }};
  const Op over_dims{
      {schema(".dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False)")},
      Plain,
      [](const Tensor& x, const ReducedDims& dims, bool unbiased, bool keepdim) {
        return Definition(x, dims, unbiased, keepdim);
      }};
  return Op<std::remove_pointer_t<decltype(Definition)>>{
      {schema(".correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, "
              "bool keepdim=False)")},
      Plain,
      Definition};
}

Tensor p_norm(const Reduction& reduction, const Tensor& magnitudes, const Scalar& order) {
  require(!(order.to_sym_float() < 0.0) || reduction.count() > 0,
          "a norm of order {} needs at least 1 element", order);
  if (order.is(infinity)) return reduction.extreme(ScalarOp::Max, magnitudes);
  if (order.is(-infinity)) return reduction.extreme(ScalarOp::Min, magnitudes);
  if (order.is(0))
    return reduction.combine(ScalarOp::Add, cast_to(magnitudes != 0, magnitudes.dtype()));
  return pow(flat_at_zero(reduction.combine(ScalarOp::Add, pow(flat_at_zero(magnitudes), order))),
             Scalar(SymFloat(1.0) / order.to_sym_float()));
}

using TotalOp = Op<Tensor(const Tensor&, std::optional<DType>)>;

const TotalOp sum_all{"sum(Tensor self, *, ScalarType? dtype=None) -> Tensor", Plain,
                      accumulate_all<sum>};
const TotalOp mean_all{"mean(Tensor self, *, ScalarType? dtype=None) -> Tensor", Plain,
                       accumulate_all<mean>};
const TotalOp prod_all{"prod(Tensor self, *, ScalarType? dtype=None) -> Tensor", AutocastWide,
                       accumulate_all<prod>};

const UnaryOp max_all{"max(Tensor self) -> Tensor", Plain, [](const Tensor& x) { return amax(x); }};
const UnaryOp min_all{"min(Tensor self) -> Tensor", Plain, [](const Tensor& x) { return amin(x); }};
const UnaryOp all_of_all{"all(Tensor self) -> Tensor", Plain,
                         [](const Tensor& x) { return all(x); }};
const UnaryOp any_of_all{"any(Tensor self) -> Tensor", Plain,
                         [](const Tensor& x) { return any(x); }};

const Op aminmax{
    "aminmax(Tensor self, *, int? dim=None, bool keepdim=False) -> (Tensor min, Tensor max)", Plain,
    [](const Tensor& x, const ReducedDims& dim, bool keepdim) {
      return TensorPair{amin(x, dim, keepdim), amax(x, dim, keepdim)};
    }};

const Op count_nonzero{{"count_nonzero(Tensor self, int? dim=None) -> Tensor",
                        "count_nonzero.dim_IntList(Tensor self, int[] dim) -> Tensor"},
                       Plain,
                       [](const Tensor& x, const ReducedDims& dims) { return sum(x != 0, dims); }};

const auto deviation = spread_family<spread<Spread::Deviation>>("std", "Tensor");
const auto var_mean =
    spread_family<spread_and_mean<Spread::Variance>>("var_mean", "(Tensor, Tensor)");
const auto std_mean =
    spread_family<spread_and_mean<Spread::Deviation>>("std_mean", "(Tensor, Tensor)");

const Op norm_all{
    "norm.Scalar(Tensor self, Scalar p=2) -> Tensor", Plain,
    [](const Tensor& x, const Scalar& order) { return linalg_vector_norm(x, order); }};

const Op norm{
    "norm.ScalarOpt_dim(Tensor self, Scalar? p, int[1] dim, bool keepdim=False) -> Tensor", Plain,
    [](const Tensor& x, const std::optional<Scalar>& order, const ReducedDims& dims, bool keepdim) {
      return linalg_vector_norm(x, order.value_or(2), dims, keepdim);
    }};

const Op typed_norm_all{
    "norm.ScalarOpt_dtype(Tensor self, Scalar? p, *, ScalarType dtype) -> Tensor", Plain,
    [](const Tensor& x, const std::optional<Scalar>& order, DType dtype) {
      return norm_all(cast_to(x, dtype), order.value_or(2));
    }};

const Op typed_norm{
    "norm.ScalarOpt_dim_dtype(Tensor self, Scalar? p, int[1] dim, bool keepdim, *, ScalarType "
    "dtype) -> Tensor",
    Plain,
    [](const Tensor& x, const std::optional<Scalar>& order, const ReducedDims& dims, bool keepdim,
       DType dtype) { return norm(cast_to(x, dtype), order, dims, keepdim); }};

const Op renorm{
    "renorm(Tensor self, Scalar p, int dim, Scalar maxnorm) -> Tensor", Promote | InPlace,
    [](const Tensor& x, double order, int64_t dim, double limit) {
      check_least_rank(x, 2);
      check(order > 0 && limit >= 0,
            "expected a positive p and no negative maxnorm, but got {} and {}", order, limit);
      const Tensor lengths =
          linalg_vector_norm(x, order, erased(dim_range(0, x.dim()), wrap_dim(dim, x.dim())), true);
      return x * where(lengths > limit, limit / (lengths + 1e-7), 1);
    }};

const Op nanmean{
    "nanmean(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> "
    "Tensor",
    Plain, [](const Tensor& x, const ReducedDims& dims, bool keepdim, std::optional<DType> dtype) {
      check_inexact(x);
      return nansum(x, dims, keepdim, dtype) / sum(~isnan(x), dims, keepdim);
    }};

const Op trace{"trace(Tensor self) -> Tensor", AutocastWide, [](const Tensor& a) {
                 check_rank(a, 2, "input");
                 return sum(diagonal(a));
               }};

const Op sum_to_size{"sum_to_size(Tensor self, SymInt[] size) -> Tensor", View,
                     [](const Tensor& x, const Shape& sizes) {
                       const int64_t extra = x.dim() - std::ssize(sizes);
                       check(extra >= 0, "cannot sum sizes {} to the sizes {}", x.sizes(), sizes);
                       Ints dims = dim_range(0, extra);
                       for (int64_t dim = extra; dim < x.dim(); ++dim) {
                         const Sym& size = sizes[dim - extra];
                         if (size.is(1) && !x.size(dim).is(1)) dims.push_back(dim);
                         require(size == 1 || size == x.size(dim),
                                 "cannot sum sizes {} to the sizes {}", x.sizes(), sizes);
                       }
                       return dims.empty() && !sizes.empty() ? x : view(sum(x, dims, true), sizes);
                     }};

}  // namespace

const AccumulationOp sum{
    "sum.dim_IntList(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) "
    "-> "
    "Tensor",
    Plain, accumulate<ScalarOp::Add>};

const AccumulationOp nansum{
    "nansum(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> "
    "Tensor",
    Plain, [](const Tensor& x, const ReducedDims& dims, bool keepdim, std::optional<DType> dtype) {
      return sum(where(isnan(x), false, x), dims, keepdim, dtype);
    }};

const AccumulationOp mean{
    "mean.dim(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> "
    "Tensor",
    Plain,
    [](const Tensor& input, const ReducedDims& dims, bool keepdim, std::optional<DType> dtype) {
      const Tensor x = cast_to(input, dtype.value_or(input.dtype()));
      check_inexact(x);
      const Reduction reduction(x, dims, keepdim);
      return reduction.finish(mean_over(widen(x), reduction.dims()), x.dtype());
    }};

const AccumulationOp prod{
    "prod.dim_int(Tensor self, int dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
    AutocastWide, accumulate<ScalarOp::Mul>};

const ReductionOp amax{"amax(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor", Plain,
                       extreme<ScalarOp::Max>};
const ReductionOp amin{"amin(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor", Plain,
                       extreme<ScalarOp::Min>};

const ReductionOp logsumexp{
    "logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor", Promote | ToFloat,
    [](const Tensor& x, const ReducedDims& dims, bool keepdim) {
      const Reduction reduction(x, dims, keepdim);
      const Tensor peak = reduction.combine(ScalarOp::Max, real(x));
      const Tensor shift = without_gradient(where(isinf(peak), 0, peak));
      return reduction.finish(log(reduction.combine(ScalarOp::Add, exp(x - shift))) + shift,
                              x.dtype());
    }};

const ReductionOp all{{"all.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor",
                       "all.dim(Tensor self, int dim, bool keepdim=False) -> Tensor"},
                      Plain,
                      truth<ScalarOp::Min>};
const ReductionOp any{{"any.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor",
                       "any.dim(Tensor self, int dim, bool keepdim=False) -> Tensor"},
                      Plain,
                      truth<ScalarOp::Max>};

const decltype(argmax) argmax{"argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor",
                              Plain, extreme_position<ScalarOp::Max>};
const decltype(argmin) argmin{"argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor",
                              Plain, extreme_position<ScalarOp::Min>};

const decltype(max) max{
    "max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)", Plain,
    extreme_and_position<ScalarOp::Max>};
const decltype(min) min{
    "min.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)", Plain,
    extreme_and_position<ScalarOp::Min>};

const decltype(var) var = spread_family<spread<Spread::Variance>>("var", "Tensor");

const decltype(linalg_vector_norm) linalg_vector_norm{
    "linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, "
    "ScalarType? dtype=None) -> Tensor",
    ComputesInDType,
    [](const Tensor& x, const Scalar& order, const ReducedDims& dims, bool keepdim,
       std::optional<DType> given) {
      check_inexact(x);
      const DType dtype = given.value_or(x.dtype());
      check(promote_types(x.dtype(), dtype) == dtype, "dtype {} cannot hold a {} input", dtype,
            x.dtype());
      const Reduction reduction(x, dims, keepdim);
      return reduction.finish(p_norm(reduction, abs(widen(cast_to(x, dtype))), order),
                              real_type(dtype));
    }};

}  // namespace wick
