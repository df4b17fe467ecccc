#include "wick/ops/support.h"

#include <algorithm>
#include <numeric>

#include "wick/ops/complex.h"
#include "wick/ops/pointwise.h"
#include "wick/sym/index.h"

namespace wick {
namespace {

constexpr std::string_view option_parameters =
    "ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None";

/// As in ATen, an unsigned dtype also takes the negatives of its values, which wrap around.
bool fits(double value, DType dtype) {
  const double highest = Element::highest(dtype).to_double();
  return value <= highest && value >= (is_unsigned(dtype) ? -highest : -highest - 1);
}

}  // namespace

Ints dim_range(int64_t begin, int64_t end) {
  Ints dims(std::max<int64_t>(end - begin, 0));
  std::iota(dims.begin(), dims.end(), begin);
  return dims;
}

Ints wrap_dims(const Ints& dims, int64_t rank) {
  Ints wrapped;
  for (const int64_t given : dims) {
    const int64_t dim = wrap_dim(given, rank);
    if (std::ranges::count(wrapped, dim) > 0)
      fail("dimension {} appears twice in {}", dim, to_string(dims));
    wrapped.push_back(dim);
  }
  return rank == 0 ? Ints{} : wrapped;
}

Sym wrap_position(const Sym& position, const Sym& size) {
  if (known(position >= 0)) return position;
  if (known(position < 0)) return position + size;
  return sym::select(position < 0, position + size, position);
}

Sym smaller(const Sym& a, const Sym& b) {
  if (known(a <= b)) return a;
  return known(b <= a) ? b : sym::min(a, b);
}

Sym larger(const Sym& a, const Sym& b) {
  if (known(a >= b)) return a;
  return known(b >= a) ? b : sym::max(a, b);
}

Tensor drop_dims(const Tensor& x, const Ints& dims) {
  Shape sizes;
  Shape strides;
  sizes.reserve(x.dim());
  strides.reserve(x.dim());
  for (int64_t dim = 0; dim < x.dim(); ++dim) {
    if (std::ranges::count(dims, dim) != 0) continue;
    sizes.push_back(x.size(dim));
    strides.push_back(x.stride(dim));
  }
  return x.restride(std::move(sizes), std::move(strides), x.offset());
}

Tensor append_dims(const Tensor& x, int64_t count) {
  const Shape ones(count, 1);
  return x.restride(joined(x.sizes(), ones), joined(x.strides(), ones), x.offset());
}

Tensor with_a_dim(const Tensor& x) { return x.dim() == 0 ? append_dims(x, 1) : x; }

Tensor positions_along(const Shape& sizes, int64_t dim) {
  return prim::iota(replaced(Shape(sizes.size(), 1), dim, sizes[dim]),
                    [&](const Index& index) { return index[dim]; });
}

void check_floating(const Tensor& x, std::string_view name) {
  check(is_floating(x.dtype()), "expected {} to have a floating-point dtype, but got {}", name,
        x.dtype());
}

void check_inexact(const Tensor& x, std::string_view name) {
  check(is_floating(real_type(x.dtype())),
        "expected {} to have a floating-point or complex dtype, but got {}", name, x.dtype());
}

void check_complex(const Tensor& x, std::string_view name) {
  check(is_complex(x.dtype()), "expected {} to be complex, but got {}", name, x.dtype());
}

void check_real(const Tensor& x, std::string_view name) {
  check(!is_complex(x.dtype()), "expected {} to be real, but got {}", name, x.dtype());
}

void check_not_bool(const Tensor& x, std::string_view name) {
  check(x.dtype() != DType::Bool, "expected {} to be numeric, but got bool", name);
}

void check_dtype(const Tensor& x, DType expected, std::string_view name) {
  check(x.dtype() == expected, "expected {} to have dtype {}, but got {}", name, expected,
        x.dtype());
}

void check_rank(const Tensor& x, int64_t rank, std::string_view name) {
  check(x.dim() == rank, "expected {} to have {} dimensions, but got sizes {}", name, rank,
        x.sizes());
}

void check_least_rank(const Tensor& x, int64_t rank, std::string_view name) {
  check(x.dim() >= rank, "expected {} to have at least {} dimensions, but got sizes {}", name, rank,
        x.sizes());
}

void require_sizes(const Tensor& x, const Shape& expected, std::string_view name) {
  check_rank(x, std::ssize(expected), name);
  for (int64_t dim = 0; dim < x.dim(); ++dim) {
    require(x.size(dim) == expected[dim], "expected {} to have sizes {}, but got {}", name,
            expected, x.sizes());
  }
}

void require_valid_sizes(const Shape& sizes) {
  for (const Sym& size : sizes) require(size >= 0, "expected no negative size, but got {}", sizes);
}

void require_valid_layout(const Shape& sizes, const Shape& strides) {
  check(sizes.size() == strides.size(), "expected a stride for each of the sizes {}, but got {}",
        sizes, strides);
  require_valid_sizes(sizes);
  for (const Sym& stride : strides) {
    require(stride >= 0, "expected no negative stride, but got {}", strides);
  }
}

void require_all(const Tensor& holds, const std::string& message) {
  if (holds.device() == Device::Meta) return;
  prim::host({"check", {{message}}}, {reduce_over(ScalarOp::Min, holds, dim_range(0, holds.dim()))},
             {});
}

Tensor cast_to(const Tensor& x, DType dtype) {
  return x.dtype() == dtype && !x.is_number() ? x : prim::cast(x, dtype);
}

Tensor widen(const Tensor& x) { return cast_to(x, compute_type(x.dtype())); }

Tensor constant(const Scalar& value, DType dtype) {
  if (is_integer(dtype) && value.is_constant()) {
    check(fits(value.to_double(), dtype), "{} does not fit in {}", value, dtype);
  }
  return prim::full({}, value, dtype);
}

Tensor single_value(const Tensor& value, DType dtype) {
  check_rank(value, 0, "value");
  if (is_complex(value.dtype()) && !is_complex(dtype) && !value.is_number())
    require_all(binary<ScalarOp::Eq>(imag_part(value), constant(0, real_type(value.dtype()))),
                fmt::format("a complex value does not fit in {}", dtype));
  return value.is_number() ? constant(*value.storage()->number, dtype) : cast_to(value, dtype);
}

double largest_finite(DType floating) {
  return Element::from_bits(Element::highest(floating).bits() - 1, floating).to_double();
}

double epsilon_of(DType inexact) {
  const DType dtype = real_type(inexact);
  return Element::from_bits(Element::from_int(1, dtype).bits() + 1, dtype).to_double() - 1;
}

Scalar neutral(ScalarOp combiner, DType dtype) {
  dtype = real_type(dtype);
  const Element element = ir::identity(combiner, dtype);
  return is_floating(dtype) ? Scalar(element.to_double()) : Scalar(element.to_int());
}

Tensor squared_magnitude(const Tensor& x) {
  if (!is_complex(x.dtype())) return binary<ScalarOp::Mul>(x, x);
  return binary<ScalarOp::Add>(squared_magnitude(real_part(x)), squared_magnitude(imag_part(x)));
}

Tensor with_slope(const Tensor& y, const Tensor& x, Tensor (*slope)(const Tensor&, const Tensor&)) {
  return with_gradient(
      y, {x}, [slope](const Backward& b) { return b.gradient * conj(slope(b[0], b.result)); });
}

Tensor flat_at_zero(const Tensor& x) {
  return with_gradient(x, {x}, [](const Backward& b) { return where(b[0] == 0, 0, b.gradient); });
}

Tensor times(const Tensor& x, const Scalar& factor) {
  return factor.is(1) ? x : binary<ScalarOp::Mul>(x, constant(factor, x.dtype()));
}

Tensor scaled(const Tensor& x, const Tensor& factor) {
  if (!is_complex(x.dtype())) return binary<ScalarOp::Mul>(x, cast_to(factor, x.dtype()));
  return prim::complex(scaled(real_part(x), factor), scaled(imag_part(x), factor));
}

Tensor reduce_over(ScalarOp combiner, const Tensor& x, const Ints& dims) {
  return dims.empty() ? x : prim::reduce(combiner, x, dims);
}

Tensor mean_over(const Tensor& x, const Ints& dims) {
  return binary<ScalarOp::Div>(reduce_over(ScalarOp::Add, x, dims),
                               constant(count_over(x, dims), x.dtype()));
}

Sym count_over(const Tensor& x, const Ints& dims) {
  Sym count = 1;
  for (const int64_t dim : dims) count *= x.size(dim);
  return count;
}

Tensor store_result(const Tensor& self, const Tensor& result) {
  check(category(result.dtype()) <= category(self.dtype()),
        "cannot store a {} result in a {} tensor", result.dtype(), self.dtype());
  require_sizes(result, self.sizes(), "the result");
  prim::write(self, cast_to(result, self.dtype()));
  return self;
}

DimOrder format_order(const Tensor& x, const MemoryFormat& format) {
  if (!format || format == "preserve_format") return memory_order(x);
  if (format == "contiguous_format") return dim_range(0, x.dim());
  check(format == "channels_last" || format == "channels_last_3d", "unknown memory format '{}'",
        *format);
  check_rank(x, format == "channels_last" ? 4 : 5, "a " + *format + " tensor");
  return channels_last_order(x.dim());
}

bool is_channels_last(const Tensor& x) {
  if ((x.dim() != 4 && x.dim() != 5) || x.stride(1).is(0) || x.numel().is(0)) return false;
  const DimOrder order = channels_last_order(x.dim());
  for (size_t outer = 0; outer + 1 < order.size(); ++outer) {
    const int64_t inner = order[outer + 1];
    if (!known(x.stride(order[outer]) >= x.stride(inner) * x.size(inner))) return false;
  }
  // With one element per batch entry the formats cannot be told apart, and contiguous wins.
  return !known(x.stride(2) * x.size(2) == x.stride(1));
}

Tensor ordered_like(const Tensor& result, const Tensor& model) {
  return prim::with_order(result, memory_order(model));
}

Tensor formatted(const Tensor& result, bool channels_last) {
  const int64_t rank = result.dim();
  return prim::with_order(result, channels_last ? channels_last_order(rank) : dim_range(0, rank));
}

std::string factory_schema(std::string_view start) {
  return fmt::format("{}, {}) -> Tensor", start, option_parameters);
}

std::string format_factory_schema(std::string_view start) {
  return fmt::format("{}, {}, MemoryFormat? memory_format=None) -> Tensor", start,
                     option_parameters);
}

TensorOptions::TensorOptions(std::optional<DType> dtype, const std::optional<std::string>& layout,
                             std::optional<Device> /*device*/, std::optional<bool> /*pin_memory*/,
                             MemoryFormat format)
    : dtype_(dtype), format_(std::move(format)) {
  if (layout && layout != "strided") {
    fail<UnsupportedError>("the {} layout is not supported, only strided", *layout);
  }
}

}  // namespace wick
