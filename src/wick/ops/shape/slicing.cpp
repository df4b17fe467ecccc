#include "wick/ops/slicing.h"

#include <algorithm>

#include "wick/base/limits.h"
#include "wick/ops/sizes.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"
#include "wick/tensor/trace.h"

namespace wick {
namespace {

/// One number in a file must not make a graph of any size.
void check_part_count(int64_t count) {
  check(count <= limits::list_items || !Trace::active(),
        "expected at most {} parts in a graph, but got {}", limits::list_items, count);
}

int64_t existing_dim(const Tensor& x, int64_t dim) {
  check_least_rank(x, 1);
  return wrap_dim(dim, x.dim());
}

/// An unchecked slice.
Tensor part(const Tensor& x, int64_t dim, const Sym& start, const Sym& length,
            const Sym& step = 1) {
  return x.restride(replaced(x.sizes(), dim, length),
                    replaced(x.strides(), dim, x.stride(dim) * step),
                    x.offset() + start * x.stride(dim));
}

/// A slice's bound, inside [0, size].
Sym clamp_bound(const Sym& bound, const Sym& size) {
  // An open end is written as an extreme of int64, which arithmetic would overflow.
  constexpr int64_t beyond_any_size = int64_t{1} << 62;
  if (bound.is_constant() && bound.value() >= beyond_any_size) return size;
  if (bound.is_constant() && bound.value() <= -beyond_any_size) return 0;
  return smaller(larger(wrap_position(bound, size), 0), size);
}

/// `count` parts of one length, and the last with what remains.
Tensors equal_parts(const Tensor& x, int64_t dim, int64_t count, const Sym& length) {
  check_part_count(count);
  Shape lengths(count - 1, length);
  lengths.push_back(x.size(dim) - length * (count - 1));
  return split_with_sizes(x, lengths, dim);
}

const Op tensor_split_sections{
    "tensor_split.sections(Tensor(a -> *) self, SymInt sections, int dim=0) -> Tensor(a)[]", View,
    [](const Tensor& x, int64_t sections, int64_t dim) {
      check(sections > 0, "expected at least 1 section, but got {}", sections);
      const Sym& size = x.size(existing_dim(x, dim));
      check_part_count(sections);
      Shape lengths;
      for (int64_t i = 0; i < sections; ++i) lengths.push_back(sym::ceil_div(size - i, sections));
      return split_with_sizes(x, lengths, dim);
    }};

const Op tensor_split_indices{
    "tensor_split.indices(Tensor(a -> *) self, SymInt[] indices, int dim=0) -> Tensor(a)[]", View,
    [](const Tensor& x, const Shape& cuts, int64_t dim) {
      Tensors parts;
      Sym start = 0;
      for (const Sym& end : cuts) parts.push_back(slice(x, dim, std::exchange(start, end), end));
      parts.push_back(slice(x, dim, start));
      return parts;
    }};

const Op tensor_split_by_tensor{
    "tensor_split.tensor_indices_or_sections(Tensor(a -> *) self, Tensor "
    "tensor_indices_or_sections, int dim=0) -> Tensor(a)[]",
    View, [](const Tensor& x, const Tensor& given, int64_t dim) {
      check_dtype(given, DType::Int64, "tensor_indices_or_sections");
      if (given.dim() == 0) return tensor_split_sections(x, item(given).to_int(), dim);
      check_rank(given, 1, "indices");
      Shape cuts;
      for (const Tensor& cut : unbind(given)) cuts.push_back(item(cut).to_sym());
      return tensor_split_indices(x, cuts, dim);
    }};

/// `vsplit`, `hsplit` and `dsplit`, by their dimension. `hsplit` also takes a vector.
template <int64_t Dim>
auto split_family(char letter) {
  return Op{
      {fmt::format("{}split.int(Tensor(a -> *) self, int sections) -> Tensor(a)[]", letter),
       fmt::format("{}split.array(Tensor(a -> *) self, int[] indices) -> Tensor(a)[]", letter)},
      View,
      [](const Tensor& x, const Argument& how) {
        check_least_rank(x, Dim == 0 ? 2 : 2 * Dim - 1);
        const int64_t dim = std::min(Dim, x.dim() - 1);
        if (how.get_if<Argument::List>() != nullptr)
          return tensor_split_indices(x, how.to<Shape>(), dim);
        const auto sections = how.to<int64_t>();
        require(sections > 0 && x.size(dim) % larger(sections, 1) == 0,
                "cannot divide a size of {} into {} equal sections", x.size(dim), sections);
        return tensor_split_sections(x, sections, dim);
      }};
}

const auto vsplit = split_family<0>('v');
const auto hsplit = split_family<1>('h');
const auto dsplit = split_family<2>('d');

const Op narrow_at_tensor{
    "narrow.Tensor(Tensor(a) self, int dim, Tensor start, SymInt length) -> Tensor(a)",
    View | CopyForm, [](const Tensor& x, int64_t dim, const Tensor& start, const Sym& length) {
      check(start.dim() == 0 && is_integer(start.dtype()),
            "expected start to be one integer, but got {}", describe(start));
      return narrow(x, dim, item(start).to_sym(), length);
    }};

const Op linalg_diagonal{
    "linalg_diagonal(Tensor(a) A, *, int offset=0, int dim1=-2, int dim2=-1) -> Tensor(a)",
    View | WideIntegers, [](const Tensor& x, int64_t offset, int64_t rows, int64_t columns) {
      return diagonal(x, offset, rows, columns);
    }};

}  // namespace

const decltype(slice) slice{
    "slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) "
    "-> Tensor(a)",
    View | CopyForm,
    [](const Tensor& x, int64_t dim, const std::optional<Sym>& start, const std::optional<Sym>& end,
       const Sym& step) {
      dim = existing_dim(x, dim);
      require(step > 0, "expected a positive step, but got {}", step);
      const Sym& size = x.size(dim);
      const Sym first = start ? clamp_bound(*start, size) : 0;
      const Sym extent = larger((end ? clamp_bound(*end, size) : size) - first, 0);
      // A step past the end is never taken, and might overflow the stride.
      if (known(step > size)) return part(x, dim, first, smaller(extent, 1));
      return part(x, dim, first, sym::ceil_div(extent, step), step);
    }};

const decltype(narrow) narrow{
    "narrow(Tensor(a) self, int dim, SymInt start, SymInt length) -> Tensor(a)", View | CopyForm,
    [](const Tensor& x, int64_t dim, const Sym& start, const Sym& length) {
      dim = existing_dim(x, dim);
      const Sym first = wrap_position(start, x.size(dim));
      require(first >= 0 && length >= 0 && first + length <= x.size(dim),
              "{} elements from position {} do not lie in a dimension of size {}", length, start,
              x.size(dim));
      return part(x, dim, first, length);
    }};

const decltype(select) select{
    "select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)", View | CopyForm,
    [](const Tensor& x, int64_t dim, const Sym& index) {
      dim = existing_dim(x, dim);
      const Sym& size = x.size(dim);
      require(-size <= index && index < size,
              "index {} is out of range for dimension {} of size {}", index, dim, size);
      return x.restride(erased(x.sizes(), dim), erased(x.strides(), dim),
                        x.offset() + wrap_position(index, size) * x.stride(dim));
    }};

const decltype(diagonal) diagonal{
    "diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)",
    View | WideIntegers | CopyForm,
    [](const Tensor& x, int64_t offset, int64_t row_dim, int64_t column_dim) {
      const Tensor matrices = movedim(x, {row_dim, column_dim}, {-2, -1});
      const Tensor corner =
          offset < 0 ? slice(matrices, -2, -Sym(offset)) : slice(matrices, -1, offset);
      return x.restride(
          joined(without_last(corner.sizes(), 2), {smaller(corner.size(-2), corner.size(-1))}),
          joined(without_last(corner.strides(), 2), {corner.stride(-2) + corner.stride(-1)}),
          corner.offset());
    }};

const decltype(unfold) unfold{
    "unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)", View | CopyForm,
    [](const Tensor& input, int64_t dim, const Sym& size, const Sym& step) {
      const Tensor x = with_a_dim(input);
      dim = wrap_dim(dim, x.dim());
      require(step > 0, "expected a positive step, but got {}", step);
      require(size >= 0 && size <= x.size(dim), "expected a size from 0 to {}, but got {}",
              x.size(dim), size);
      if (input.dim() == 0) return part(x, 0, 0, size);
      const Tensor starts = part(x, dim, 0, (x.size(dim) - size) / step + 1, step);
      return x.restride(joined(starts.sizes(), {size}), joined(starts.strides(), {x.stride(dim)}),
                        x.offset());
    }};

const decltype(split) split{
    "split.Tensor(Tensor(a -> *) self, SymInt split_size, int dim=0) -> Tensor(a)[]",
    View | CopyForm, [](const Tensor& x, const Sym& length, int64_t dim) {
      const Sym& size = x.size(existing_dim(x, dim));
      require(length > 0 || (length == 0 && size == 0),
              "cannot split a dimension of size {} into parts of size {}", size, length);
      const int64_t count = guard_int(larger(sym::ceil_div(size, larger(length, 1)), 1));
      return equal_parts(x, dim, count, length);
    }};

const decltype(split_with_sizes) split_with_sizes{
    {"split_with_sizes(Tensor(a -> *) self, SymInt[] split_sizes, int dim=0) -> Tensor(a)[]",
     "split.sizes(Tensor(a -> *) self, SymInt[] split_size, int dim=0) -> Tensor(a)[]"},
    View | CopyForm,
    [](const Tensor& x, const Shape& lengths, int64_t dim) {
      dim = existing_dim(x, dim);
      require_valid_sizes(lengths);
      Tensors parts;
      Sym start = 0;
      for (const Sym& length : lengths) {
        parts.push_back(part(x, dim, start, length));
        start += length;
      }
      require(start == x.size(dim), "expected sizes that sum to {}, but got {}", x.size(dim),
              lengths);
      return parts;
    }};

const decltype(chunk) chunk{"chunk(Tensor(a -> *) self, int chunks, int dim=0) -> Tensor(a)[]",
                            View | WideIntegers, [](const Tensor& x, int64_t chunks, int64_t dim) {
                              check(chunks > 0, "expected at least 1 chunk, but got {}", chunks);
                              const Sym& size = x.size(existing_dim(x, dim));
                              const Sym length = sym::ceil_div(size, chunks);
                              // A short dimension may run out before the last chunk.
                              const SymBool fills_all = size == 0 || length * (chunks - 1) < size;
                              const bool is_full = known(size % chunks == 0) || guard(fills_all);
                              return is_full ? equal_parts(x, dim, chunks, length)
                                             : split(x, length, dim);
                            }};

const decltype(unbind) unbind{"unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]",
                              View | CopyForm, [](const Tensor& x, int64_t dim) {
                                const int64_t count = guard_int(x.size(existing_dim(x, dim)));
                                check_part_count(count);
                                Tensors parts;
                                for (int64_t i = 0; i < count; ++i)
                                  parts.push_back(select(x, dim, i));
                                return parts;
                              }};

}  // namespace wick
