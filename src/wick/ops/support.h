// What the definitions of several families share. Not part of the public interface.
#pragma once

#include <algorithm>
#include <limits>
#include <string_view>

#include "wick/autodiff/gradient.h"
#include "wick/ops/types.h"
#include "wick/sym/assumptions.h"
#include "wick/tensor/complex.h"
#include "wick/tensor/primitives.h"
#include "wick/tensor/promotion.h"

namespace wick {

using autodiff::Backward;
using autodiff::with_gradient;
using autodiff::without_gradient;
using prim::Index;
using prim::ScalarOp;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

// Lists of sizes, strides and indices

template <class T>
std::vector<T> replaced(std::vector<T> items, int64_t at, const std::type_identity_t<T>& item) {
  items[at] = item;
  return items;
}

template <class T>
std::vector<T> inserted(std::vector<T> items, int64_t at, const std::type_identity_t<T>& item) {
  items.insert(items.begin() + at, item);
  return items;
}

template <class T>
std::vector<T> erased(std::vector<T> items, int64_t at) {
  items.erase(items.begin() + at);
  return items;
}

template <class T>
std::vector<T> joined(std::vector<T> front, const std::vector<T>& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

template <class T>
std::vector<T> sublist(const std::vector<T>& items, int64_t begin, int64_t end) {
  return {items.begin() + begin, items.begin() + end};
}

template <class T>
std::vector<T> last(const std::vector<T>& items, int64_t count) {
  return {items.end() - count, items.end()};
}

template <class T>
std::vector<T> without_last(const std::vector<T>& items, int64_t count) {
  return {items.begin(), items.end() - count};
}

// Dimensions and positions

/// The dimensions in [begin, end).
Ints dim_range(int64_t begin, int64_t end);

/// Distinct dimensions in [0, rank). A tensor of rank 0 accepts 0 or -1, and has none.
Ints wrap_dims(const Ints& dims, int64_t rank);

/// A position that counts from the end if it is negative.
Sym wrap_position(const Sym& position, const Sym& size);

/// The minimum and maximum, resolved where the guards and assertions so far decide them.
Sym smaller(const Sym& a, const Sym& b);
Sym larger(const Sym& a, const Sym& b);

/// A view without these dimensions, which have size 1.
Tensor drop_dims(const Tensor& x, const Ints& dims);
/// A view with `count` more dimensions of size 1 at the end.
Tensor append_dims(const Tensor& x, int64_t count);
/// A view in which a tensor of rank 0 has one dimension.
Tensor with_a_dim(const Tensor& x);

/// 0, 1, ... along one dimension, shaped to broadcast against `sizes`.
Tensor positions_along(const Shape& sizes, int64_t dim);

/// The index map that changes nothing.
inline Index same_index(const Index& index) { return index; }

// Checks. `name` is the argument's name in the schema.

void check_floating(const Tensor& x, std::string_view name = "input");
/// Floating or complex.
void check_inexact(const Tensor& x, std::string_view name = "input");
void check_complex(const Tensor& x, std::string_view name = "input");
void check_real(const Tensor& x, std::string_view name = "input");
void check_not_bool(const Tensor& x, std::string_view name = "input");
void check_dtype(const Tensor& x, DType expected, std::string_view name);
void check_rank(const Tensor& x, int64_t rank, std::string_view name);
void check_least_rank(const Tensor& x, int64_t rank, std::string_view name = "input");
void require_sizes(const Tensor& x, const Shape& expected, std::string_view name);
void require_valid_sizes(const Shape& sizes);
void require_valid_layout(const Shape& sizes, const Shape& strides);
/// Makes each call throw unless all of a bool tensor is true. A meta tensor passes.
void require_all(const Tensor& holds, const std::string& message);

// Values

template <ScalarOp Operation>
Tensor unary(const Tensor& x) {
  return prim::map(Operation, {x});
}

template <ScalarOp Operation>
Tensor binary(const Tensor& x, const Tensor& y) {
  return prim::map(Operation, {x, y});
}

/// A tensor or number in this dtype.
Tensor cast_to(const Tensor& x, DType dtype);
/// In the dtype that arithmetic is carried out in.
Tensor widen(const Tensor& x);

/// A tensor of rank 0. Refuses a value that an integer dtype cannot hold.
Tensor constant(const Scalar& value, DType dtype);

/// A `value` argument, which is a number or a tensor of rank 0, in this dtype.
Tensor single_value(const Tensor& value, DType dtype);

double largest_finite(DType floating);
/// The distance from 1 to the next number, in the dtype or in its parts.
double epsilon_of(DType inexact);
/// The number that leaves every other unchanged under `Add`, `Mul`, `Min` or `Max`.
Scalar neutral(ScalarOp combiner, DType dtype);

/// `x * x` for real numbers, and the square of the magnitude for complex ones.
Tensor squared_magnitude(const Tensor& x);

/// `x * factor` in x's dtype, with no work for a factor of 1.
Tensor times(const Tensor& x, const Scalar& factor);

/// `x * factor` for a real factor, which scales each part of a complex number by itself.
Tensor scaled(const Tensor& x, const Tensor& factor);

/// The dtype of a sum or product: bool and integers accumulate in int64.
constexpr DType accumulated_type(DType t) { return t < DType::Int64 ? DType::Int64 : t; }

/// As `prim::reduce`, for any number of dimensions, none included.
Tensor reduce_over(ScalarOp combiner, const Tensor& x, const Ints& dims);
/// The mean over dimensions, which remain with size 1.
Tensor mean_over(const Tensor& x, const Ints& dims);
/// How many elements a reduction over these dimensions combines.
Sym count_over(const Tensor& x, const Ints& dims);

/// Stores an in-place operator's result in `self`, which it returns.
Tensor store_result(const Tensor& self, const Tensor& result);

// Gradients

/// `y`, a function of each element of `x` whose derivative is `slope(x, y)`.
Tensor with_slope(const Tensor& y, const Tensor& x,
                  Tensor (*slope)(const Tensor& x, const Tensor& y));

/// `x`, with no gradient where it is zero. That is the subgradient of a norm at its corner.
Tensor flat_at_zero(const Tensor& x);

// Memory formats

/// The order that a format names; by default, and for "preserve_format", that of `x`.
DimOrder format_order(const Tensor& x, const MemoryFormat& format);

/// Whether the strides are those of a channels-last tensor, or of a slice of one.
bool is_channels_last(const Tensor& x);

/// The result in the memory order of `model`.
Tensor ordered_like(const Tensor& result, const Tensor& model);
/// The result with its channels last, or else contiguous.
Tensor formatted(const Tensor& result, bool channels_last);

// Schemas

/// Completes a schema, such as "zeros(SymInt[] size, *", for a `FactoryOp` or `FormatFactoryOp`.
std::string factory_schema(std::string_view start);
std::string format_factory_schema(std::string_view start);

/// The last parameters of a resampling over this many spatial dimensions.
constexpr std::string_view scale_parameters(int rank) {
  if (rank == 1) return "float? scales=None";
  return rank == 2 ? "float? scales_h=None, float? scales_w=None"
                   : "float? scales_d=None, float? scales_h=None, float? scales_w=None";
}

/// An operator over `Rank` spatial dimensions, which replace each '#' in the schema and are the
/// definition's first argument. Its results keep the memory order that the definition gives them.
template <int Rank, auto Definition>
auto ranked(std::string schema, Traits traits = Plain) {
  std::ranges::replace(schema, '#', static_cast<char>('0' + Rank));
  return [&]<class Result, class... Parameters>(Result (*)(int64_t, Parameters...)) {
    return Op<Result(Parameters...)>{{schema}, KeepOrder | traits, [](Parameters... arguments) {
                                       return Definition(Rank, arguments...);
                                     }};
  }(Definition);
}

/// A factory's options, less the device, which the operator's wrapper applies.
class TensorOptions {
 public:
  TensorOptions(std::optional<DType> dtype, const std::optional<std::string>& layout,
                std::optional<Device> device, std::optional<bool> pin_memory,
                MemoryFormat format = {});

  DType dtype_or(DType fallback) const { return dtype_.value_or(fallback); }
  DimOrder order_for(const Tensor& model) const { return format_order(model, format_); }

 private:
  std::optional<DType> dtype_;
  MemoryFormat format_;
};

}  // namespace wick
