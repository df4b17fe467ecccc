#include "wick/ops/fft.h"

#include "wick/ops/complex.h"
#include "wick/ops/joining.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

/// The forward transform along the last dimension, unscaled. Of real rows, which are float32 or
/// float64, it gives only the first half and the middle: the rest mirrors those.
Tensor fourier_transform(const Tensor& x) {
  Shape sizes = x.sizes();
  if (!is_complex(x.dtype())) sizes.back() = sizes.back() / 2 + 1;
  return prim::host({"fft"}, {x}, {{complex_type(x.dtype()), sizes}})[0];
}

/// With `FromReal` and `ToReal`, the complex side holds only half of the last dimension.
enum class Kind : uint8_t { Complex, FromReal, ToReal };
enum class Direction : uint8_t { Forward, Inverse };
/// What the result is divided by, in ATen's numbering.
enum class Scaling : uint8_t { None, RootOfCount, Count };

Tensor along(const Tensor& x, int64_t dim) {
  const Tensor y = movedim(fourier_transform(movedim(x, {dim}, {-1})), {-1}, {dim});
  return with_gradient(y, {x}, [dim](const Backward& b) {
    const Shape none(b[0].dim());
    const Sym missing = b[0].size(dim) - b.gradient.size(dim);
    return conj(along(conj(prim::pad(b.gradient, none, replaced(none, dim, missing), 0)), dim));
  });
}

/// All `size` elements of a real signal's spectrum, from the first half.
Tensor mirrored(const Tensor& half, int64_t dim, const Sym& size) {
  const Tensor whole = prim::reindex(half, replaced(half.sizes(), dim, size), [&](const Index& i) {
    return replaced(i, dim, sym::min(i[dim], size - i[dim]));
  });
  return where(2 * positions_along(whole.sizes(), dim) > size, conj(whole), whole);
}

/// `order`, but with `dims` innermost, which is where ATen leaves the dimensions it transforms.
DimOrder with_innermost(const DimOrder& order, const Ints& dims) {
  DimOrder outer;
  DimOrder inner;
  for (const int64_t dim : order)
    (std::ranges::count(dims, dim) == 0 ? outer : inner).push_back(dim);
  return joined(outer, inner);
}

/// `last_size` is the signal's length along the last of `dims`.
Tensor transform(const Tensor& input, const Ints& dims, const Sym& last_size, Kind kind,
                 Direction direction, Scaling scaling) {
  check(input.dtype() >= DType::Float32, "expected float32, float64 or a complex dtype, but got {}",
        input.dtype());
  const int64_t final_dim = dims.back();
  const Ints others = without_last(dims, 1);
  const Sym count = count_over(input, others) * last_size;
  require(count > 0, "expected at least 1 point along each dimension, but got sizes {}",
          input.sizes());
  // The inverse is the forward transform between two conjugations.
  const auto turned = [&](const Tensor& z) {
    return direction == Direction::Inverse ? conj(z) : z;
  };
  Tensor y = turned(input);
  DimOrder order = with_innermost(memory_order(input), dims);
  if (kind != Kind::ToReal) y = along(y, final_dim);
  if (kind == Kind::Complex && !is_complex(input.dtype())) y = mirrored(y, final_dim, last_size);
  for (const int64_t dim : others) y = along(y, dim);
  if (kind == Kind::ToReal) {
    y = real_part(along(mirrored(y, final_dim, last_size), final_dim));
    order = with_innermost(memory_order(input), others);
  }
  if (kind != Kind::Complex || !is_complex(input.dtype()))
    order = with_innermost(order, {final_dim});
  if (kind == Kind::FromReal && direction == Direction::Inverse)
    order = with_innermost(order, others);
  const SymFloat total = SymFloat::from_int(count);
  if (scaling != Scaling::None)
    y = scaled(y, Scalar(SymFloat(1.0) / (scaling == Scaling::Count ? total : sym::sqrt(total))));
  return prim::with_order(turned(y), order);
}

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
  if (Of == Kind::ToReal || dims.size() != 1)
    x = Of == Kind::FromReal ? x : cast_to(x, complex_type(x.dtype()));
  if (dims.empty()) {
    check(Of == Kind::Complex, "expected at least one dimension to transform");
    return x;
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
  const Tensor resized = prim::pad(x, Shape(rank), after, 0);
  const bool only_crops = std::ranges::all_of(after, [](const Sym& n) { return known(n <= 0); });
  return transform(only_crops ? ordered_like(resized, x) : resized, dims, size, Of, Way,
                   scaling_named(norm, Way));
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
  return transform(x, dims, size.value_or(x.size(dims.back())), kind, direction,
                   static_cast<Scaling>(scaling));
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
  const Tensor cycles = cast_to(TwoSided ? where(2 * k < n, k, k - n) : k, DType::Float64);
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
