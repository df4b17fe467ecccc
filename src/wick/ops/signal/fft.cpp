#include "wick/ops/fft.h"

#include "wick/ops/complex.h"
#include "wick/ops/joining.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"
#include "wick/ops/widest_float.h"

namespace wick {
namespace {

/// With `FromReal` and `ToReal`, the complex side holds only half of the last dimension.
enum class Kind : uint8_t { Complex, FromReal, ToReal };
enum class Direction : uint8_t { Forward, Inverse };
/// What the result is divided by, in ATen's numbering.
enum class Scaling : uint8_t { None, RootOfCount, Count };

/// `order`, but with `dims` innermost, which is where ATen leaves the dimensions it transforms.
DimOrder with_innermost(const DimOrder& order, const Ints& dims) {
  DimOrder outer;
  DimOrder inner;
  for (const int64_t dim : order)
    (std::ranges::count(dims, dim) == 0 ? outer : inner).push_back(dim);
  return joined(outer, inner);
}

/// The memory order of ATen's result.
DimOrder result_order(const Tensor& input, const Ints& dims, Kind kind, Direction direction) {
  const Ints others = without_last(dims, 1);
  DimOrder order = with_innermost(memory_order(input), kind == Kind::ToReal ? others : dims);
  if (kind != Kind::Complex || !is_complex(input.dtype()))
    order = with_innermost(order, {dims.back()});
  if (kind == Kind::FromReal && direction == Direction::Inverse)
    order = with_innermost(order, others);
  return order;
}

Ints places_in(const DimOrder& order, const Ints& dims) {
  Ints places;
  for (const int64_t dim : dims) places.push_back(std::ranges::find(order, dim) - order.begin());
  return places;
}

runtime::Attribute as_attribute(const Ints& numbers) {
  runtime::Attribute::List list;
  for (const int64_t number : numbers) list.push_back({Sym(number)});
  return {list};
}

struct Transform {
  /// `last_size` is the signal's length along the last of `dims`.
  Tensor operator()(const Tensor& x, const Sym& last_size, const DimOrder& order) const {
    check(x.dtype() >= DType::Float32, "expected float32, float64 or a complex dtype, but got {}",
          x.dtype());
    const Ints others = without_last(dims, 1);
    require(count_over(x, others) * last_size > 0,
            "expected at least 1 point along each dimension, but got sizes {}", x.sizes());
    if (kind == Kind::ToReal && !others.empty()) {
      const Tensor rows = Transform{others, Kind::Complex, direction, scaling}(
          x, x.size(others.back()), memory_order(x));
      return Transform{{dims.back()}, kind, direction, scaling}(rows, last_size, order);
    }
    // The routine reads and writes in any memory order, so neither side is copied.
    const DimOrder own = memory_order(x);
    const Shape sizes =
        replaced(x.sizes(), dims.back(), kind == Kind::FromReal ? last_size / 2 + 1 : last_size);
    Shape stored;
    for (const int64_t dim : order) stored.push_back(sizes[dim]);
    const Tensor y = prim::host(
        {"fft",
         {as_attribute(places_in(order, own)),
          as_attribute(places_in(own, dims)),
          {Sym(direction == Direction::Inverse ? 1 : 0)},
          {Sym(static_cast<int>(scaling))}}},
        {permute(x, own)},
        {{kind == Kind::ToReal ? real_type(x.dtype()) : complex_type(x.dtype()), stored}})[0];
    return with_gradient(permute(y, places_in(order, dim_range(0, x.dim()))), {x},
                         [*this](const Backward& b) { return pull_back(b.gradient, b[0]); });
  }

  /// The adjoint is the transform in the other direction, with the same scale.
  Tensor pull_back(const Tensor& gradient, const Tensor& x) const {
    const int64_t dim = dims.back();
    const DimOrder order = dim_range(0, x.dim());
    const auto padded = [&](const Tensor& half) {
      const Shape none(x.dim());
      return prim::pad(half, none, replaced(none, dim, x.size(dim) - half.size(dim)), 0);
    };
    const Transform back{dims, kind == Kind::ToReal ? Kind::FromReal : Kind::Complex,
                         direction == Direction::Forward ? Direction::Inverse : Direction::Forward,
                         scaling};
    if (kind != Kind::ToReal) return back(padded(gradient), x.size(dim), order);
    // A frequency that is not its own mirror image stands for two.
    const Tensor half = back(gradient, gradient.size(dim), order);
    const Tensor k = positions_along(half.sizes(), dim);
    return padded(where((k == 0) | (2 * k == gradient.size(dim)), half, half + half));
  }

  Ints dims;
  Kind kind;
  Direction direction;
  Scaling scaling;
};

using Norm = std::optional<std::string>;

Scaling scaling_named(const Norm& norm, Direction direction) {
  const std::string name = norm.value_or("backward");
  if (name == "ortho") return Scaling::RootOfCount;
  check(name == "forward" || name == "backward",
        "expected norm 'forward', 'backward' or 'ortho', but got '{}'", name);
  return (name == "forward") == (direction == Direction::Forward) ? Scaling::Count : Scaling::None;
}

/// Crops or pads each dimension to its size, and transforms. A size of -1 is the input's own.
template <Kind Of, Direction Way>
Tensor over_dims(const Tensor& input, const std::optional<Shape>& sizes,
                 const std::optional<Ints>& given, const Norm& norm) {
  const int64_t rank = input.dim();
  const int64_t count = sizes ? std::ssize(*sizes) : rank;
  check(given || count <= rank, "expected at most {} sizes, but got {}", rank, count);
  if (given) check_least_rank(input, 1);
  const Ints dims = given ? wrap_dims(*given, rank) : dim_range(rank - count, rank);
  check(!sizes || sizes->size() == dims.size(), "expected a size for each of the dimensions {}",
        to_string(dims));
  if (Of == Kind::FromReal) check_real(input);
  Tensor x = input.dtype() <= DType::Int64 ? cast_to(input, DType::Float32) : input;
  check(!is_half(x.dtype()), "expected float32, float64 or a complex dtype, but got {}", x.dtype());
  // ATen makes these complex, which decides their layout. A real signal costs half, and stays real.
  const bool is_promoted = Of == Kind::ToReal || (Of == Kind::Complex && dims.size() != 1);
  const Tensor model = is_promoted ? cast_to(x, complex_type(x.dtype())) : x;
  if (Of == Kind::ToReal) x = model;
  if (dims.empty()) {
    check(Of == Kind::Complex, "expected at least one dimension to transform");
    return model;
  }
  Shape after(rank);
  Sym size;
  for (size_t i = 0; i < dims.size(); ++i) {
    const bool is_halved = Of == Kind::ToReal && i + 1 == dims.size();
    const Sym& own = x.size(dims[i]);
    size = is_halved ? 2 * (own - 1) : own;
    if (sizes && !(*sizes)[i].is(-1)) size = (*sizes)[i];
    require(size > 0, "expected at least 1 point, but got {}", size);
    after[dims[i]] = (is_halved ? size / 2 + 1 : size) - own;
  }
  const auto resized = [&](const Tensor& y) { return prim::pad(y, Shape(rank), after, 0); };
  const bool fits = std::ranges::all_of(after, [](const Sym& n) { return known(n == 0); });
  const bool only_crops = std::ranges::all_of(after, [](const Sym& n) { return known(n <= 0); });
  const DimOrder order = result_order(
      only_crops ? ordered_like(resized(model), model) : resized(model), dims, Of, Way);
  return Transform{dims, Of, Way, scaling_named(norm, Way)}(fits ? x : ordered_like(resized(x), x),
                                                            size, order);
}

/// Registers the forms for two and for any number of dimensions, and returns that for one.
template <Kind Of, Direction Way>
FourierOp family(std::string_view name) {
  // PyTorch's policy leaves out the Hermitian transforms of several dimensions.
  const bool is_hermitian =
      Of != Kind::Complex && (Of == Kind::ToReal) == (Way == Direction::Forward);
  const auto schema = [&](std::string_view suffix, std::string_view parameters) {
    return fmt::format("fft_{}{}(Tensor self, {}, str? norm=None) -> Tensor", name, suffix,
                       parameters);
  };
  const Op<decltype(over_dims<Of, Way>)> several{
      {schema("2", "SymInt[1]? s=None, int[1] dim=[-2,-1]"),
       schema("n", "SymInt[1]? s=None, int[1]? dim=None")},
      is_hermitian ? KeepOrder : KeepOrder | AutocastWide,
      over_dims<Of, Way>};
  return {{schema("", "SymInt? n=None, int dim=-1")},
          KeepOrder | AutocastWide,
          [](const Tensor& x, const std::optional<Sym>& size, int64_t dim, const Norm& norm) {
            if (size) require(*size > 0, "expected at least 1 point, but got {}", *size);
            return over_dims<Of, Way>(x, Shape{size.value_or(-1)}, Ints{dim}, norm);
          }};
}

Tensor core_transform(const Tensor& x, const Ints& given, const std::optional<Sym>& size, Kind kind,
                      Direction direction, int64_t scaling) {
  check(scaling >= 0 && scaling <= 2, "expected a normalization from 0 to 2, but got {}", scaling);
  const Ints dims = wrap_dims(given, x.dim());
  if (dims.empty()) return x;
  if (size)
    require(x.size(dims.back()) > *size / 2, "sizes {} are too few for {} points", x.sizes(),
            *size);
  return Transform{dims, kind, direction, static_cast<Scaling>(scaling)}(
      x, size.value_or(x.size(dims.back())), result_order(x, dims, kind, direction));
}

const Op complex_to_complex{
    "_fft_c2c(Tensor self, SymInt[] dim, int normalization, bool forward) -> Tensor", KeepOrder,
    [](const Tensor& x, const Ints& dims, int64_t scaling, bool forward) {
      check_complex(x);
      return core_transform(x, dims, {}, Kind::Complex,
                            forward ? Direction::Forward : Direction::Inverse, scaling);
    }};

const Op real_to_complex{
    "_fft_r2c(Tensor self, int[] dim, int normalization, bool onesided) -> Tensor", KeepOrder,
    [](const Tensor& x, const Ints& dims, int64_t scaling, bool one_sided) {
      check_floating(x);
      return core_transform(x, dims, {}, one_sided ? Kind::FromReal : Kind::Complex,
                            Direction::Forward, scaling);
    }};

const Op complex_to_real{
    "_fft_c2r(Tensor self, int[] dim, int normalization, SymInt last_dim_size) -> Tensor",
    KeepOrder, [](const Tensor& x, const Ints& dims, int64_t scaling, const Sym& size) {
      check_complex(x);
      return core_transform(x, dims, size, Kind::ToReal, Direction::Inverse, scaling);
    }};

template <Direction Way>
Tensor shifted(const Tensor& x, const std::optional<Ints>& given) {
  const Ints dims = given.value_or(dim_range(0, x.dim()));
  Shape shifts;
  for (const int64_t dim : dims)
    shifts.push_back((x.size(dim) + (Way == Direction::Forward ? 0 : 1)) / 2);
  return dims.empty() ? x : roll(x, shifts, dims);
}

using ShiftOp = Op<decltype(shifted<Direction::Forward>)>;
const ShiftOp fftshift{"fft_fftshift(Tensor self, int[1]? dim=None) -> Tensor", KeepOrder,
                       shifted<Direction::Forward>};
const ShiftOp ifftshift{"fft_ifftshift(Tensor self, int[1]? dim=None) -> Tensor", KeepOrder,
                        shifted<Direction::Inverse>};

template <bool TwoSided>
constexpr auto frequencies = [](const Sym& n, const SymFloat& spacing, const auto&... options) {
  require_valid_sizes({n});
  const Tensor k = positions_along({TwoSided ? n : n / 2 + 1}, 0);
  const Tensor cycles = cast_to(TwoSided ? where(2 * k < n, k, k - n) : k, widest_float());
  return cast_to(cycles / (SymFloat::from_int(n) * spacing),
                 TensorOptions(options...).dtype_or(DType::Float32));
};

const FactoryOp<const Sym&, const SymFloat&> fftfreq{
    {factory_schema("fft_fftfreq(int n, float d=1.0, *")}, Plain, frequencies<true>};
const FactoryOp<const Sym&, const SymFloat&> rfftfreq{
    {factory_schema("fft_rfftfreq(int n, float d=1.0, *")}, Plain, frequencies<false>};

}  // namespace

const FourierOp fft_fft = family<Kind::Complex, Direction::Forward>("fft");
const FourierOp fft_ifft = family<Kind::Complex, Direction::Inverse>("ifft");
const FourierOp fft_rfft = family<Kind::FromReal, Direction::Forward>("rfft");
const FourierOp fft_irfft = family<Kind::ToReal, Direction::Inverse>("irfft");
const FourierOp fft_hfft = family<Kind::ToReal, Direction::Forward>("hfft");
const FourierOp fft_ihfft = family<Kind::FromReal, Direction::Inverse>("ihfft");

}  // namespace wick
