// Reductions and softmax of nested tensors. Over the ragged dimension, all are made of one
// reduction by member and of pointwise operators.
#include "wick/ops/activations.h"
#include "wick/ops/conversion.h"
#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/shape/segments.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"
#include "wick/transforms/jagged.h"

namespace wick {
namespace {

/// A reduction of each member over the ragged dimension and perhaps others. Its results are dense,
/// and keep all dimensions.
class ByMember {
 public:
  ByMember(Jagged x, const Ints& dims) : x_(std::move(x)) {
    for (const int64_t dim : dims) {
      if (dim != x_.dim + 1) regular_.push_back(dim <= x_.dim ? dim : dim - 1);
    }
  }

  Tensor operator()(ScalarOp combiner, const Tensor& nested) const {
    const Tensor reduced = fused(
        [](int64_t code, const Tensor& rows, const Tensor& offsets, const Ints& dims) {
          const auto op = static_cast<ScalarOp>(code);
          return reduce_segments(op, reduce_over(op, rows, dims), offsets);
        },
        static_cast<int64_t>(combiner), jagged(nested).by_row(), x_.offsets, regular_);
    return unsqueeze(reduced, x_.dim + 1);
  }

  Tensor sum(const Tensor& nested) const { return (*this)(ScalarOp::Add, nested); }
  Tensor count() const {
    return append_dims(x_.lengths() * count_over(x_.by_row(), regular_), x_.values.dim());
  }
  Tensor mean(const Tensor& nested) const { return sum(nested) / count(); }

  /// The highest element, where that can be subtracted.
  Tensor peak(const Tensor& nested) const {
    const Tensor highest = (*this)(ScalarOp::Max, nested);
    return where(isinf(highest), 0, highest);
  }

  /// The extreme along the ragged dimension, and its first position. NaN counts as both extremes.
  TensorPair extreme(ScalarOp combiner, const Tensor& nested) const {
    const Tensor best = (*this)(combiner, nested);
    const Tensor rows =
        fused([](const auto&... arguments) { return positions_in_segments(arguments...); },
              x_.offsets, x_.rows());
    const Tensor positions = append_dims(rows, x_.values.dim() - 1 - x_.dim);
    const Tensor hits = values((nested == best) | isnan(nested));
    const Tensor first = (*this)(ScalarOp::Min, x_.with(where(hits, positions, Scalar(x_.rows()))));
    return {best, where(count() > 0, first, 0)};
  }

 private:
  Jagged x_;
  /// The other dimensions, as those of `by_row`.
  Ints regular_;
};

Tensor widened(const Tensor& x, DType dtype) { return to(to(x, dtype), compute_type(dtype)); }

Tensor variance(NestedCall& call, const ByMember& reduce, const Tensor& x) {
  Scalar correction = call.get<std::optional<Scalar>>("correction").value_or(1);
  if (call.find("unbiased") != nullptr) correction = call.get<bool>("unbiased") ? 1 : 0;
  return reduce.sum(square(abs(x - reduce.mean(x)))) / maximum(reduce.count() - correction, 0);
}

Tensor vector_norm(double order, const ByMember& reduce, const Tensor& x) {
  const Tensor magnitude = abs(x);
  if (order == infinity) return maximum(reduce(ScalarOp::Max, magnitude), 0);
  if (order == -infinity) return reduce(ScalarOp::Min, magnitude);
  if (order == 0) return reduce.sum(to(magnitude != 0, magnitude.dtype()));
  return pow(reduce.sum(pow(magnitude, order)), 1 / order);
}

Argument reduce_members(NestedCall& call, const Ints& dims) {
  const Tensor self = call.tensor(0);
  const ByMember reduce(jagged(self), dims);
  const std::string& name = call.overload.schema().name;
  const auto asked = call.get<std::optional<DType>>("dtype");
  if (name == "amax" || name == "amin")
    return reduce(name == "amax" ? ScalarOp::Max : ScalarOp::Min, self);
  if (name == "max" || name == "min")
    return reduce.extreme(name == "max" ? ScalarOp::Max : ScalarOp::Min, self);
  if (name == "argmax" || name == "argmin")
    return std::get<1>(reduce.extreme(name == "argmax" ? ScalarOp::Max : ScalarOp::Min, self));
  if (name == "any" || name == "all")
    return reduce(name == "any" ? ScalarOp::Max : ScalarOp::Min, to(self, DType::Bool));
  if (name == "sum" || name == "nansum" || name == "prod") {
    const DType dtype = asked.value_or(accumulated_type(self.dtype()));
    const Tensor terms = widened(name == "nansum" ? where(isnan(self), 0, self) : self, dtype);
    return to(reduce(name == "prod" ? ScalarOp::Mul : ScalarOp::Add, terms), dtype);
  }
  const bool is_exact = category(self.dtype()) < category(DType::Float32);
  const DType dtype =
      asked.value_or(name == "logsumexp" && is_exact ? DType::Float32 : self.dtype());
  check_inexact(to(self, dtype));
  const Tensor x = widened(self, dtype);
  if (name == "mean") return to(reduce.mean(x), dtype);
  if (name == "logsumexp") {
    const Tensor peak = reduce.peak(x);
    return to(log(reduce.sum(exp(x - peak))) + peak, dtype);
  }
  if (name == "var") return to(variance(call, reduce, x), real_type(dtype));
  if (name == "std") return to(sqrt(variance(call, reduce, x)), real_type(dtype));
  return to(vector_norm(call.arguments[1].to<std::optional<double>>().value_or(2), reduce, x),
            real_type(dtype));
}

/// The batch and the ragged dimension together are the rows of the values.
Argument reduce_rows(NestedCall& call, const Ints& dims) {
  call.unwrap();
  Ints inner;
  for (const int64_t dim : dims) {
    if (dim > 0) inner.push_back(dim - 1);
  }
  if (Argument* given = call.find("dim"); given != nullptr && !given->is_none()) *given = inner;
  const bool keep = call.get<bool>("keepdim");
  return map_leaves(call(),
                    [&](const Argument& y) { return keep ? unsqueeze(y.to<Tensor>(), 0) : y; });
}

const NestedRule reductions{
    {"sum", "nansum", "prod", "mean", "amax", "amin", "max", "min", "argmax", "argmin", "any",
     "all", "logsumexp", "var", "std", "norm", "linalg_vector_norm"},
    [](NestedCall& call) -> Argument {
      const Tensor self = call.tensor(0);
      Ints dims = wrap_dims(call.get<std::optional<Ints>>("dim").value_or(Ints{}), self.dim());
      if (dims.empty()) dims = dim_range(0, self.dim());
      if (std::ranges::count(dims, jagged(self).dim + 1) == 0) return along_regular_dims(call);
      if (std::ranges::count(dims, 0) > 0) return reduce_rows(call, dims);
      const bool keep = call.get<bool>("keepdim");
      return map_leaves(reduce_members(call, dims), [&](const Argument& y) {
        return keep ? y : drop_dims(y.to<Tensor>(), dims);
      });
    }};

const NestedRule softmaxes{
    {"softmax", "_softmax", "_safe_softmax", "special_softmax", "log_softmax", "_log_softmax",
     "special_log_softmax"},
    [](NestedCall& call) -> Argument {
      const Tensor self = call.tensor(0);
      const int64_t dim = wrap_dim(call.get<int64_t>("dim"), self.dim());
      if (dim != jagged(self).dim + 1) return along_regular_dims(call);
      const DType dtype = call.get<std::optional<DType>>("dtype").value_or(self.dtype());
      const Tensor x = widened(self, dtype);
      check_floating(x);
      const ByMember reduce(jagged(self), {dim});
      const Tensor peak = reduce(ScalarOp::Max, x);
      const Tensor shifted = x - peak;
      const Tensor total = reduce.sum(exp(shifted));
      const std::string& name = call.overload.schema().name;
      if (name.ends_with("log_softmax")) return to(shifted - log(total), dtype);
      const Tensor y = exp(shifted) / total;
      return to(name == "_safe_softmax" ? where(isneginf(peak), 0, y) : y, dtype);
    }};

}  // namespace
}  // namespace wick
