// Covariances, and calculus on sampled functions.
#include "wick/ops/complex.h"
#include "wick/ops/joining.h"
#include "wick/ops/maths.h"
#include "wick/ops/matmul.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/scans.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

Tensor inexact(const Tensor& x) {
  return x.dtype() > DType::Int64 ? x : cast_to(x, DType::Float32);
}

const Op cov{
    "cov(Tensor self, *, int correction=1, Tensor? fweights=None, Tensor? aweights=None) -> Tensor",
    AutocastWide | AutocastNarrow,
    [](const Tensor& input, int64_t correction, const OptionalTensor& frequencies,
       const OptionalTensor& importances) {
      check(input.dim() <= 2, "expected at most 2 dimensions, but got sizes {}", input.sizes());
      check_not_bool(input);
      const DType dtype =
          importances ? promote_types(input.dtype(), importances->dtype()) : inexact(input).dtype();
      const Tensor x = widen(cast_to(input.dim() == 2 ? input : reshape(input, {1, -1}), dtype));
      Tensor weights = prim::full({x.size(1)}, 1, real_type(x.dtype()));
      const auto weigh = [&](const Tensor& given, std::string_view name) {
        require_sizes(with_a_dim(given), weights.sizes(), name);
        require_all(given >= 0, fmt::format("expected no negative {}", name));
        weights = weights * cast_to(given, weights.dtype());
      };
      if (frequencies) {
        check(is_integer(frequencies->dtype()), "expected integer fweights, but got {}",
              frequencies->dtype());
        weigh(*frequencies, "fweights");
      }
      if (importances) {
        check_floating(*importances, "aweights");
        weigh(*importances, "aweights");
      }
      const Tensor total = sum(weights);
      if ((frequencies || importances) && !x.size(1).is(0))
        require_all(total != 0, "the weights sum to 0");
      const Tensor centred = x - sum(x * weights, Ints{1}, true) / total;
      const Tensor lost =
          importances ? correction * sum(weights * *importances) / total : Tensor(correction);
      const Tensor products =
          matmul(centred, adjoint(centred * weights)) / maximum(total - lost, 0);
      return cast_to(squeeze(products, {0, 1}), dtype);
    }};

const Op corrcoef{
    "corrcoef(Tensor self) -> Tensor", AutocastWide | AutocastNarrow, [](const Tensor& x) {
      const Tensor covariances = cov(x);
      if (covariances.dim() == 0) return div(covariances, covariances);
      const Tensor deviations = sqrt(real(diagonal(covariances)));
      const Tensor y = covariances / unsqueeze(deviations, 1) / deviations;
      return is_complex(y.dtype()) ? as_complex(formatted(clamp(as_pairs(y), -1, 1), false))
                                   : clamp(y, -1, 1);
    }};

/// The area between each sample and the next. `x` holds their positions, or is their distance.
Tensor trapezia(const Tensor& y, const Tensor& x, int64_t dim) {
  check_not_bool(y);
  check_not_bool(x, "x");
  check_least_rank(y, 1);
  dim = wrap_dim(dim, y.dim());
  const Tensor heights = slice(y, dim, 1) + slice(y, dim, 0, -1);
  if (x.is_number()) return heights * x / 2;
  const Tensor places = x.dim() == 1 ? append_dims(x, y.dim() - 1 - dim) : x;
  return heights * diff(places, 1, dim - y.dim()) / 2;
}

const Op trapezoid{{"trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor",
                    "trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor"},
                   Plain,
                   [](const Tensor& y, const Tensor& x, int64_t dim) {
                     return sum(trapezia(y, x, dim), Ints{dim});
                   }};

const Op cumulative_trapezoid{
    {"cumulative_trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor",
     "cumulative_trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor"},
    Plain,
    [](const Tensor& y, const Tensor& x, int64_t dim) { return cumsum(trapezia(y, x, dim), dim); }};

/// The slope of the parabola through each sample and its neighbours. At the ends it is that of the
/// nearest parabola, or with an `edge_order` of 1 that of the nearest chord.
Tensor derivative(const Tensor& y, const Tensor& spacing, int64_t dim, int64_t edge_order) {
  const Sym& size = y.size(dim);
  require(size > edge_order, "expected at least {} samples, but got sizes {}", edge_order + 1,
          y.sizes());
  if (spacing.dim() > 0) require_sizes(spacing, {size}, "the coordinates");
  const DType own = inexact(y).dtype();
  const DType dtype = spacing.dim() > 0 ? promote_types(own, spacing.dtype()) : own;
  const Tensor samples = movedim(widen(inexact(y)), {dim}, {-1});
  const Tensor steps = spacing.dim() > 0 ? diff(widen(spacing))
                                         : expand(cast_to(spacing, samples.dtype()), {size - 1});
  const Tensor chords = diff(samples) / steps;
  const auto before = [](const Tensor& x) { return slice(x, -1, 0, -1); };
  const Tensor bends = diff(chords) / (before(steps) + slice(steps, -1, 1));
  const auto end = [&](const Sym& from, const Sym& to, int sign) {
    const auto at = [&](const Tensor& x) { return slice(x, -1, from, to); };
    return edge_order == 1 ? at(chords) : at(chords) + sign * at(bends) * at(steps);
  };
  const Tensor slopes =
      cat({end(0, 1, -1), before(chords) + bends * before(steps), end(-1, size, 1)}, -1);
  return movedim(cast_to(slopes, dtype), {-1}, {dim});
}

// NOLINTNEXTLINE(bugprone-suspicious-missing-comma): each schema takes two lines.
const Op gradient{{"gradient.tensorarray(Tensor self, *, Tensor[] spacing, int[] dim, int "
                   "edge_order=1) -> Tensor[]",
                   "gradient.tensorarrayint(Tensor self, *, Tensor[] spacing, int? dim=None, int "
                   "edge_order=1) -> Tensor[]",
                   "gradient.scalarrayarray(Tensor self, *, Scalar[] spacing, int[] dim, int "
                   "edge_order=1) -> Tensor[]",
                   "gradient.scalarrayint(Tensor self, *, Scalar[] spacing, int? dim=None, int "
                   "edge_order=1) -> Tensor[]",
                   "gradient.scalararray(Tensor self, *, Scalar spacing, int[] dim, int "
                   "edge_order=1) -> Tensor[]",
                   "gradient.scalarint(Tensor self, *, Scalar? spacing=None, int? dim=None, int "
                   "edge_order=1) -> Tensor[]"},
                  Plain,
                  [](const Tensor& y, const Argument& spacing, const std::optional<Ints>& given,
                     int64_t edge_order) {
                    check(y.dtype() != DType::UInt8, "expected a dtype with a sign, but got uint8");
                    check(edge_order == 1 || edge_order == 2,
                          "expected edge_order 1 or 2, but got {}", edge_order);
                    const Ints dims = given ? wrap_dims(*given, y.dim()) : dim_range(0, y.dim());
                    const Tensors spacings =
                        spacing.get_if<Argument::List>() != nullptr
                            ? spacing.to<Tensors>()
                            : Tensors(dims.size(), spacing.to<OptionalTensor>().value_or(1));
                    check(spacings.size() == dims.size(), "expected {} spacings, but got {}",
                          dims.size(), spacings.size());
                    Tensors slopes;
                    for (size_t i = 0; i < dims.size(); ++i)
                      slopes.push_back(derivative(y, spacings[i], dims[i], edge_order));
                    return slopes;
                  }};

const Op unit_gradient{"gradient.array(Tensor self, *, int[] dim, int edge_order=1) -> Tensor[]",
                       Plain, [](const Tensor& y, const Ints& dims, int64_t edge_order) {
                         return gradient(y, {}, dims, edge_order);
                       }};

}  // namespace
}  // namespace wick
