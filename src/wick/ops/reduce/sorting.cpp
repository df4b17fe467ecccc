#include "wick/ops/sorting.h"

#include "wick/ops/indexing.h"
#include "wick/ops/joining.h"
#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reduce/ranking.h"
#include "wick/ops/reductions.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

/// A tensor seen as rows along one of its dimensions.
class Rows {
 public:
  Rows(const Tensor& x, int64_t dim)
      : dim_(wrap_dim(dim, x.dim())),
        is_single_(x.dim() == 0),
        values_(movedim(with_a_dim(x), {dim_}, {-1})) {}

  const Tensor& values() const { return values_; }
  const Sym& length() const { return values_.size(-1); }
  Tensor keys(bool descending = false) const {
    return descending ? ~sort_keys(values_) : sort_keys(values_);
  }
  Tensor order() const { return least_positions(keys(), length()); }
  Tensor count_nans() const { return sum(isnan(values_), Ints{-1}, true); }

  void require_elements() const {
    require(length() > 0, "expected dimension {} not to be empty", dim_);
  }

  /// The elements at these positions of each row, and the positions, arranged as the tensor was.
  TensorPair pick(const Tensor& positions, bool keepdim = true) const {
    const auto restore = [&](const Tensor& y) {
      return keepdim && !is_single_ ? movedim(y, {-1}, {dim_}) : drop_dims(y, {y.dim() - 1});
    };
    return {restore(gather(values_, -1, positions)), restore(positions)};
  }

 private:
  int64_t dim_;
  bool is_single_;
  Tensor values_;
};

enum class Nans : uint8_t { Spread, Skipped };

template <Nans Rule>
TensorPair middle(const Tensor& x, int64_t dim, bool keepdim) {
  check_not_bool(x);
  const Rows rows(x, dim);
  rows.require_elements();
  Tensor rank = Scalar((rows.length() - 1) / 2);
  if (is_floating(x.dtype())) {
    const Tensor numbers = rows.length() - rows.count_nans();
    rank = Rule == Nans::Spread ? where(numbers < rows.length(), numbers, rank)
                                : floor_divide(maximum(numbers - 1, 0), 2);
  }
  return rows.pick(position_of_rank(rows.keys(), rank), keepdim);
}

template <Nans Rule>
Tensor middle_of_all(const Tensor& x) {
  if (!x.numel().is(0)) return std::get<0>(middle<Rule>(flatten(x), 0, false));
  return cast_to(std::numeric_limits<double>::quiet_NaN(), x.dtype());
}

template <Nans Rule>
Tensor quantiles(const Tensor& input, const Tensor& q, std::optional<int64_t> dim, bool keepdim,
                 const std::string& interpolation) {
  check_floating(input);
  check(q.dim() <= 1, "expected q to be a number or a vector, but got sizes {}", q.sizes());
  constexpr auto range_message = "expected q to lie from 0 to 1";
  if (q.is_number()) {
    const SymFloat share = q.storage()->number->to_sym_float();
    require(SymFloat(0.0) <= share && share <= 1.0, range_message);
  } else {
    check_dtype(q, input.dtype(), "q");
    require_all((q >= 0) & (q <= 1), range_message);
  }
  const Rows rows(dim ? input : flatten(input), dim.value_or(0));
  rows.require_elements();
  const Tensor sorted = gather(rows.values(), -1, rows.order());
  const auto at = [&](const Tensor& rank) {
    return gather(sorted, -1, cast_to(rank, DType::Int64));
  };

  // The last of a row is NaN if any is.
  const Tensor nans = rows.count_nans();
  const Tensor end = maximum(rows.length() - 1 - (Rule == Nans::Skipped ? nans : Tensor(0)), 0);
  Tensor rank = with_a_dim(cast_to(q, input.dtype())) * end;
  if (Rule == Nans::Spread) rank = where(nans > 0, end, rank);
  Tensor y;
  if (interpolation == "linear" || interpolation == "midpoint") {
    y = lerp(at(floor(rank)), at(ceil(rank)), interpolation == "linear" ? frac(rank) : Tensor(0.5));
  } else if (interpolation == "lower" || interpolation == "higher") {
    y = at(interpolation == "lower" ? floor(rank) : ceil(rank));
  } else {
    check(
        interpolation == "nearest",
        "expected interpolation 'linear', 'lower', 'higher', 'midpoint' or 'nearest', but got '{}'",
        interpolation);
    y = at(round(rank));
  }
  Shape sizes = without_last(y.sizes(), 1);
  if (keepdim && input.dim() > 0)
    sizes = dim ? replaced(input.sizes(), wrap_dim(*dim, input.dim()), 1) : Shape(input.dim(), 1);
  return reshape(movedim(y, {-1}, {0}), joined(q.sizes(), sizes));
}

const Op sort_stable{
    "sort.stable(Tensor self, *, bool? stable, int dim=-1, bool descending=False) -> (Tensor "
    "values, Tensor indices)",
    InheritOrder | ExactOut,
    [](const Tensor& x, std::optional<bool> /*stable*/, int64_t dim, bool descending) {
      return sort(x, dim, descending);
    }};

const Op argsort_stable{
    "argsort.stable(Tensor self, *, bool stable, int dim=-1, bool descending=False) -> Tensor",
    InheritOrder | ExactOut, [](const Tensor& x, bool /*stable*/, int64_t dim, bool descending) {
      return argsort(x, dim, descending);
    }};

const Op msort{"msort(Tensor self) -> Tensor", InheritOrder | ExactOut,
               [](const Tensor& x) { return std::get<0>(sort(x, 0)); }};

const UnaryOp median_of_all{"median(Tensor self) -> Tensor", Plain, middle_of_all<Nans::Spread>};
const UnaryOp nanmedian_of_all{"nanmedian(Tensor self) -> Tensor", Plain,
                               middle_of_all<Nans::Skipped>};

using QuantileOp = Op<decltype(quantiles<Nans::Spread>)>;
const QuantileOp quantile{{"quantile(Tensor self, Tensor q, int? dim=None, bool keepdim=False, *, "
                           "str interpolation='linear') -> Tensor",
                           "quantile.scalar(Tensor self, float q, int? dim=None, bool "
                           "keepdim=False, *, str interpolation='linear') -> Tensor"},
                          KeepOrder | AutocastWide,
                          quantiles<Nans::Spread>};
const QuantileOp nanquantile{{"nanquantile(Tensor self, Tensor q, int? dim=None, bool "
                              "keepdim=False, *, str interpolation='linear') -> Tensor",
                              "nanquantile.scalar(Tensor self, float q, int? dim=None, bool "
                              "keepdim=False, *, str interpolation='linear') -> Tensor"},
                             KeepOrder | AutocastWide,
                             quantiles<Nans::Skipped>};

}  // namespace

const decltype(sort) sort{
    "sort(Tensor self, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)",
    InheritOrder | ExactOut, [](const Tensor& x, int64_t dim, bool descending) {
      const Rows rows(x, dim);
      return rows.pick(least_positions(rows.keys(descending), rows.length()));
    }};

const decltype(argsort) argsort{"argsort(Tensor self, int dim=-1, bool descending=False) -> Tensor",
                                InheritOrder | ExactOut,
                                [](const Tensor& x, int64_t dim, bool descending) {
                                  return std::get<1>(sort(x, dim, descending));
                                }};

const decltype(topk) topk{
    "topk(Tensor self, SymInt k, int dim=-1, bool largest=True, bool sorted=True) -> (Tensor "
    "values, Tensor indices)",
    Plain, [](const Tensor& x, const Sym& k, int64_t dim, bool largest, bool /*sorted*/) {
      check_not_bool(x);
      const Rows rows(x, dim);
      require(k >= 0 && k <= rows.length(), "expected k from 0 to {}, but got {}", rows.length(),
              k);
      return rows.pick(least_positions(rows.keys(largest), x.dim() == 0 ? 1 : k));
    }};

const decltype(kthvalue) kthvalue{
    "kthvalue(Tensor self, SymInt k, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor "
    "indices)",
    Disjoint, [](const Tensor& x, const Sym& k, int64_t dim, bool keepdim) {
      check_not_bool(x);
      const Rows rows(x, dim);
      require(k >= 1 && k <= rows.length(), "expected k from 1 to {}, but got {}", rows.length(),
              k);
      return rows.pick(position_of_rank(rows.keys(), Scalar(k - 1)), keepdim);
    }};

const decltype(median) median{
    "median.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)",
    Plain, middle<Nans::Spread>};
const decltype(nanmedian) nanmedian{
    "nanmedian.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)",
    Plain, middle<Nans::Skipped>};

const decltype(mode) mode{
    "mode(Tensor self, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)", Plain,
    [](const Tensor& x, int64_t dim, bool keepdim) {
      const Rows rows(x, dim);
      rows.require_elements();
      const Tensor order = rows.order();
      const Tensor sorted = gather(rows.values(), -1, order);
      const int64_t inner = sorted.dim() - 1;
      const Tensor places = positions_along(sorted.sizes(), inner);
      const Tensor run_starts =
          prim::scan(ScalarOp::Max, where(sorted != roll(sorted, {1}, {inner}), places, 0), inner);
      return rows.pick(gather(order, -1, argmax(places - run_starts, -1, true)), keepdim);
    }};

}  // namespace wick
