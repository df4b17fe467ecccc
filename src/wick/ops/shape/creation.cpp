#include "wick/ops/creation.h"

#include <cmath>

#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/scans.h"
#include "wick/ops/searching.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"
#include "wick/ops/widest_float.h"
#include "wick/tensor/forms.h"

namespace wick {
namespace {

Tensor filled(const Shape& sizes, const Scalar& value, DType dtype) {
  require_valid_sizes(sizes);
  return broadcast_view(constant(value, dtype), sizes);
}

Tensor filled_like(const Tensor& x, const Scalar& value, const TensorOptions& options) {
  return prim::with_order(filled(x.sizes(), value, options.dtype_or(x.dtype())),
                          options.order_for(x));
}

template <int Value>
constexpr auto make_filled = [](const Shape& sizes, const auto&... options) {
  return filled(sizes, Value, TensorOptions(options...).dtype_or(DType::Float32));
};

template <int Value>
constexpr auto make_filled_like = [](const Tensor& x, const auto&... options) {
  return filled_like(x, Value, TensorOptions(options...));
};

template <int Value>
constexpr auto make_new_filled = [](const Tensor& x, const Shape& sizes, const auto&... options) {
  return filled(sizes, Value, TensorOptions(options...).dtype_or(x.dtype()));
};

/// Whether integer arithmetic on the number, which keeps sizes simple, is also exact.
bool is_whole(const Scalar& number) {
  if (!is_floating(number.dtype())) return true;
  if (!number.is_constant()) return false;
  const double value = number.to_double();
  return value == std::trunc(value) && std::abs(value) < 0x1p52;
}

Tensor whole_range(const Sym& start, const Sym& end, const Sym& step) {
  require((step > 0 && start <= end) || (step < 0 && start >= end),
          "a step of {} does not lead from {} to {}", step, start, end);
  return prim::iota({-((start - end) / step)},
                    [&](const Index& index) { return start + index[0] * step; });
}

Tensor fractional_range(const SymFloat& start, const SymFloat& end, const SymFloat& step) {
  const SymFloat count = (end - start) / step;
  require(SymFloat(0.0) <= count && count < SymFloat(0x1p62),
          "a step of {} does not lead from {} to {}", step, start, end);
  return start + cast_to(positions_along({sym::ceil(count)}, 0), widest_float()) * step;
}

Tensor range(const Scalar& start, const Scalar& end, const Scalar& step,
             const TensorOptions& options) {
  const bool any_float =
      is_floating(start.dtype()) || is_floating(end.dtype()) || is_floating(step.dtype());
  const DType dtype = options.dtype_or(any_float ? DType::Float32 : DType::Int64);
  check(dtype != DType::Bool, "expected a numeric dtype, but got bool");
  if (is_whole(start) && is_whole(end) && is_whole(step)) {
    return cast_to(whole_range(start.to_sym(), end.to_sym(), step.to_sym()), dtype);
  }
  const Tensor exact =
      fractional_range(start.to_sym_float(), end.to_sym_float(), step.to_sym_float());
  if (!is_integer(dtype)) return cast_to(exact, dtype);
  // ATen truncates the start and the step, not each element.
  return cast_to(start.to_sym() + positions_along(exact.sizes(), 0) * step.to_sym(), dtype);
}

DType spaced_type(const Tensor& start, const Tensor& end, const TensorOptions& options) {
  const bool any_complex = is_complex(start.dtype()) || is_complex(end.dtype());
  const DType dtype = options.dtype_or(any_complex ? DType::Complex64 : DType::Float32);
  check(is_complex(dtype) || !any_complex, "cannot make {} steps between complex ends", dtype);
  return dtype;
}

/// Whether each element's column less its row is at most `diagonal`.
Tensor on_or_below(const Tensor& x, const Sym& diagonal) {
  check_least_rank(x, 2);
  return prim::mask(last(x.sizes(), 2),
                    [&](const Index& index) { return index[1] - index[0] <= diagonal; });
}

const FactoryOp<const Scalar&> arange_end{
    {factory_schema("arange(Scalar end, *")}, Plain, [](const Scalar& end, const auto&... options) {
      return arange(0, end, 1, options...);
    }};

const FactoryOp<const Scalar&, const Scalar&> arange_start{
    {factory_schema("arange.start(Scalar start, Scalar end, *")},
    Plain,
    [](const Scalar& start, const Scalar& end, const auto&... options) {
      return arange(start, end, 1, options...);
    }};

const FactoryOp<const Sym&> square_eye{
    {factory_schema("eye(SymInt n, *")}, Plain, [](const Sym& n, const auto&... options) {
      return eye(n, n, options...);
    }};

const FactoryOp<const Scalar&> scalar_tensor{
    {factory_schema("scalar_tensor(Scalar s, *")},
    Plain,
    [](const Scalar& value, const auto&... options) {
      return constant(value, TensorOptions(options...).dtype_or(DType::Float32));
    }};

const FactoryOp<const Shape&, const Ints&> empty_permuted{
    {factory_schema("empty_permuted(SymInt[] size, int[] physical_layout, *")},
    KeepOrder,
    [](const Shape& sizes, const Ints& order, const auto&... options) {
      check(order.size() == sizes.size(), "expected a layout of {} dimensions, but got {}",
            sizes.size(), to_string(order));
      return prim::with_order(zeros(sizes, options...), wrap_dims(order, std::ssize(sizes)));
    }};

const FactoryOp<const Tensor&, const Shape&> new_zeros{
    {factory_schema("new_zeros(Tensor self, SymInt[] size, *"),
     factory_schema("new_empty(Tensor self, SymInt[] size, *")},
    Plain,
    make_new_filled<0>};

const FactoryOp<const Tensor&, const Shape&> new_ones{
    {factory_schema("new_ones(Tensor self, SymInt[] size, *")}, Plain, make_new_filled<1>};

const FactoryOp<const Tensor&, const Shape&, const Scalar&> new_full{
    {factory_schema("new_full(Tensor self, SymInt[] size, Scalar fill_value, *")},
    Plain,
    [](const Tensor& x, const Shape& sizes, const Scalar& value, const auto&... options) {
      return filled(sizes, value, TensorOptions(options...).dtype_or(x.dtype()));
    }};

const FactoryOp<const Tensor&, const Shape&, const Shape&> new_empty_strided{
    {factory_schema("new_empty_strided(Tensor self, SymInt[] size, SymInt[] stride, *")},
    View,
    [](const Tensor& x, const Shape& sizes, const Shape& strides, const auto&... options) {
      require_valid_layout(sizes, strides);
      return new_zeros(x, {span_of(sizes, strides)}, options...).restride(sizes, strides, 0);
    }};

const Op zero{"zero(Tensor self) -> Tensor", Elementwise | InPlace,
              [](const Tensor& x) { return fill(x, 0); }};

template <bool Lower>
constexpr auto triangle_indices = [](const Sym& rows, const Sym& columns, int64_t diagonal,
                                     const auto&... options) {
  require_valid_sizes({rows, columns});
  // How many elements have a column less their row of at most `limit`.
  const auto count_up_to = [&](const Sym& limit) {
    const auto corner = [](const Sym& side) { return larger(side, 0) * (larger(side, 0) + 1) / 2; };
    return corner(rows + limit) - corner(limit) - corner(rows + limit - columns) +
           corner(limit - columns);
  };
  const Sym count = Lower ? count_up_to(diagonal) : rows * columns - count_up_to(Sym(diagonal) - 1);
  const Tensor all = ones({rows, columns}, DType::Bool);
  const Tensor found = nonzero_static(Lower ? tril(all, diagonal) : triu(all, diagonal), count);
  return cast_to(transpose(found, 0, 1), TensorOptions(options...).dtype_or(DType::Int64));
};

const Op fill_diagonal{
    "fill_diagonal_(Tensor(a!) self, Scalar fill_value, bool wrap=False) -> Tensor(a!)", Mutates,
    [](const Tensor& x, const Scalar& value, bool wrap) {
      check_least_rank(x, 2);
      for (const Sym& size : x.dim() > 2 ? x.sizes() : Shape())
        require(size == x.size(0), "expected equal sizes, but got {}", x.sizes());
      const Tensor on_diagonal = prim::mask(x.sizes(), [&](const Index& index) {
        // A tall matrix wraps by starting again after a gap of one row.
        const Sym first = wrap ? index[0] % (x.size(1) + 1) : index[0];
        SymBool all_equal = true;
        for (const Sym& position : std::span(index).subspan(1))
          all_equal = all_equal && position == first;
        return all_equal;
      });
      prim::write(x, where(on_diagonal, full({}, value, x.dtype()), x));
      return x;
    }};

const FactoryOp<const Tensor&, const Tensor&, const Sym&, double> logspace{
    {factory_schema(
         "logspace.Tensor_Tensor(Tensor start, Tensor end, int steps, float base=10.0, *"),
     factory_schema(
         "logspace.Tensor_Scalar(Tensor start, Scalar end, int steps, float base=10.0, *"),
     factory_schema(
         "logspace.Scalar_Tensor(Scalar start, Tensor end, int steps, float base=10.0, *"),
     factory_schema("logspace(Scalar start, Scalar end, int steps, float base=10.0, *")},
    Plain,
    [](const Tensor& start, const Tensor& end, const Sym& steps, double base,
       const auto&... options) {
      const DType dtype = spaced_type(start, end, TensorOptions(options...));
      // For an integer result, ATen truncates the two exponents first.
      const auto exponent = [&](const Tensor& x) {
        return is_integer(dtype) ? cast_to(x, dtype) : x;
      };
      return cast_to(pow(base, linspace(exponent(start), exponent(end), steps,
                                        promote_types(dtype, widest_float()))),
                     dtype);
    }};

/// Where the storage is too short, the result has a new one, which starts with its elements.
const Op resize{
    "resize_(Tensor(a!) self, SymInt[] size, *, MemoryFormat? memory_format=None) -> Tensor(a!)",
    Mutates | SeesStorage, [](const Tensor& x, const Shape& sizes, const MemoryFormat& format) {
      require_valid_sizes(sizes);
      check(format != "preserve_format", "cannot preserve a memory format while resizing");
      const Tensor model = empty(sizes, x.dtype(), {}, {}, {}, format);
      if (!format && same(sizes, x.sizes())) return x;
      if (const OptionalTensor inside = resized_in_storage(x, sizes, model.strides()))
        return *inside;
      const Sym held = x.storage()->bytes / size_of(x.dtype()) - x.offset();
      return prim::pad(x.restride({held}, {1}, x.offset()), {0}, {model.numel() - held}, 0)
          .restride(sizes, model.strides(), 0);
    }};

const Op resize_as{
    "resize_as_(Tensor(a!) self, Tensor the_template, *, MemoryFormat? memory_format=None) -> "
    "Tensor(a!)",
    Mutates | SeesStorage, [](const Tensor& x, const Tensor& model, const MemoryFormat& format) {
      return resize(x, model.sizes(), format);
    }};

const Op vander{"linalg_vander(Tensor x, *, SymInt? N=None) -> Tensor", Plain,
                [](const Tensor& x, const std::optional<Sym>& given) {
                  check_not_bool(x);
                  const Tensor column = append_dims(with_a_dim(x), 1);
                  const Sym count = given.value_or(column.size(-2));
                  require(count > 1, "expected N to be at least 2, but got {}", count);
                  return cumprod(where(positions_along({count}, 0) == 0, 1, column), -1);
                }};

}  // namespace

const decltype(full) full{{factory_schema("full(SymInt[] size, Scalar fill_value, *")},
                          Plain,
                          [](const Shape& sizes, const Scalar& value, const auto&... options) {
                            const DType inferred = result_type(Tensors{Tensor(value)});
                            return filled(sizes, value,
                                          TensorOptions(options...).dtype_or(inferred));
                          }};

const decltype(zeros) zeros{{factory_schema("zeros(SymInt[] size, *"),
                             factory_schema("_efficientzerotensor(SymInt[] size, *")},
                            Plain,
                            make_filled<0>};
const decltype(ones) ones{{factory_schema("ones(SymInt[] size, *")}, Plain, make_filled<1>};

const decltype(empty) empty{{format_factory_schema("empty.memory_format(SymInt[] size, *")},
                            KeepOrder,
                            [](const Shape& sizes, const auto&... options) {
                              return zeros_like(zeros(sizes), options...);
                            }};

const decltype(empty_strided) empty_strided{
    {factory_schema("empty_strided(SymInt[] size, SymInt[] stride, *")},
    View,
    [](const Shape& sizes, const Shape& strides, const auto&... options) {
      require_valid_layout(sizes, strides);
      return zeros({span_of(sizes, strides)}, options...).restride(sizes, strides, 0);
    }};

const decltype(full_like) full_like{
    {format_factory_schema("full_like(Tensor self, Scalar fill_value, *")},
    KeepOrder | PerElement,
    [](const Tensor& x, const Scalar& value, const auto&... options) {
      return filled_like(x, value, TensorOptions(options...));
    }};

const decltype(zeros_like) zeros_like{{format_factory_schema("zeros_like(Tensor self, *")},
                                      KeepOrder | PerElement,
                                      make_filled_like<0>};
const decltype(ones_like) ones_like{{format_factory_schema("ones_like(Tensor self, *")},
                                    KeepOrder | PerElement,
                                    make_filled_like<1>};
const decltype(empty_like) empty_like{{format_factory_schema("empty_like(Tensor self, *")},
                                      KeepOrder | PerElement,
                                      make_filled_like<0>};

const decltype(arange) arange{
    {factory_schema("arange.start_step(Scalar start, Scalar end, Scalar step=1, *")},
    Plain,
    [](const Scalar& start, const Scalar& end, const Scalar& step, const auto&... options) {
      return range(start, end, step, TensorOptions(options...));
    }};

const decltype(linspace) linspace{
    {factory_schema("linspace.Tensor_Tensor(Tensor start, Tensor end, int steps, *"),
     factory_schema("linspace.Tensor_Scalar(Tensor start, Scalar end, int steps, *"),
     factory_schema("linspace.Scalar_Tensor(Scalar start, Tensor end, int steps, *"),
     factory_schema("linspace(Scalar start, Scalar end, int steps, *")},
    Plain,
    [](const Tensor& start, const Tensor& end, const Sym& steps, const auto&... options) {
      require(steps >= 0, "expected at least 0 steps, but got {}", steps);
      const DType dtype = spaced_type(start, end, TensorOptions(options...));
      const Tensor from = cast_to(single_value(start, dtype), promote_types(dtype, widest_float()));
      const Tensor to = cast_to(single_value(end, dtype), from.dtype());
      const Tensor step = (to - from) / larger(steps - 1, 1);
      const Tensor i = positions_along({steps}, 0);
      // Each half counts from its own end, so that both ends are exact.
      return cast_to(where(i < larger(steps / 2, 1), from + step * i, to - step * (steps - 1 - i)),
                     dtype);
    }};

const decltype(eye) eye{
    {factory_schema("eye.m(SymInt n, SymInt m, *")},
    Plain,
    [](const Sym& rows, const Sym& columns, const auto&... options) {
      require_valid_sizes({rows, columns});
      return cast_to(prim::mask({rows, columns}, [](const Index& i) { return i[0] == i[1]; }),
                     TensorOptions(options...).dtype_or(DType::Float32));
    }};

const decltype(fill) fill{{"fill.Tensor(Tensor self, Tensor value) -> Tensor",
                           "fill.Scalar(Tensor self, Scalar value) -> Tensor"},
                          Elementwise | InPlace,
                          [](const Tensor& x, const Tensor& value) {
                            return broadcast_view(single_value(value, x.dtype()), x.sizes());
                          }};

const decltype(tril) tril{
    "tril(Tensor self, SymInt diagonal=0) -> Tensor", InPlace,
    [](const Tensor& x, const Sym& diagonal) { return where(on_or_below(x, diagonal), x, false); }};

const decltype(triu) triu{"triu(Tensor self, SymInt diagonal=0) -> Tensor", InPlace,
                          [](const Tensor& x, const Sym& diagonal) {
                            return where(on_or_below(x, diagonal - 1), false, x);
                          }};

const decltype(tril_indices) tril_indices{
    {factory_schema("tril_indices(int row, int col, int offset=0, *")},
    WideIntegers,
    triangle_indices<true>};
const decltype(triu_indices) triu_indices{
    {factory_schema("triu_indices(int row, int col, int offset=0, *")},
    WideIntegers,
    triangle_indices<false>};

}  // namespace wick
