#include "wick/ops/joining.h"

#include <algorithm>

#include "wick/ops/creation.h"
#include "wick/ops/indexing.h"
#include "wick/ops/padding.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/scans.h"
#include "wick/ops/scatter.h"
#include "wick/ops/shape/lookup.h"
#include "wick/ops/sizes.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

const Op diagflat{"diagflat(Tensor self, int offset=0) -> Tensor", Plain,
                  [](const Tensor& x, int64_t offset) { return diag_embed(flatten(x), offset); }};

const Op flipud{"flipud(Tensor self) -> Tensor", InheritOrder, [](const Tensor& x) {
                  check_least_rank(x, 1);
                  return flip(x, {0});
                }};

const Op fliplr{"fliplr(Tensor self) -> Tensor", InheritOrder,
                [](const Tensor& x) { return flip(x, {1}); }};

const Op rot90{"rot90(Tensor self, int k=1, int[] dims=[0,1]) -> Tensor", KeepOrder | WideIntegers,
               [](const Tensor& x, int64_t turns, const Ints& given) {
                 check_least_rank(x, 2);
                 check(given.size() == 2, "expected 2 dimensions, but got {}", to_string(given));
                 const Ints dims = wrap_dims(given, x.dim());
                 if (turns % 4 == 0) return formatted(x, false);
                 if (turns % 2 == 0) return flip(x, dims);
                 return transpose(flip(x, {dims[(turns & 3) == 1 ? 1 : 0]}), dims[0], dims[1]);
               }};

const Op diag{"diag(Tensor self, int diagonal=0) -> Tensor", WideIntegers,
              [](const Tensor& x, int64_t offset) {
                if (x.dim() == 1) return diag_embed(x, offset);
                check_rank(x, 2, "an input that is not a vector");
                return diagonal(x, offset);
              }};

const Op repeated_positions{
    "repeat_interleave.Tensor(Tensor repeats, *, SymInt? output_size=None) -> Tensor", Plain,
    [](const Tensor& repeats, const std::optional<Sym>& output_size) {
      check_rank(repeats, 1, "repeats");
      const Tensor counts = as_positions(repeats);
      const Tensor total = where(any(counts < 0), -1, sum(counts));
      const Sym size = output_size ? *output_size : item(total).to_sym();
      require(size >= 0, "expected no negative repeats or output_size");
      // A given size spares reading the data, so a wrong one is caught as a position out of range.
      const Tensor run_ends = where(total == size, cumsum(counts, 0), -1);
      // Each element's position is the number of runs that end at or before it.
      const Tensor ends =
          index_add(zeros({size + 1}, DType::Int64), 0, run_ends, ones_like(counts));
      return cast_to(cumsum(narrow(ends, 0, 0, size), 0), repeats.dtype());
    }};

const Op repeat_each{
    "repeat_interleave.self_Tensor(Tensor self, Tensor repeats, int? dim=None, *, SymInt? "
    "output_size=None) -> Tensor",
    Plain,
    [](const Tensor& input, const Tensor& repeats, std::optional<int64_t> given,
       const std::optional<Sym>& output_size) {
      const Tensor x = given ? with_a_dim(input) : flatten(input);
      const int64_t dim = given.value_or(0);
      return index_select(x, dim, repeated_positions(expand(repeats, {x.size(dim)}), output_size));
    }};

const Op channel_shuffle{"channel_shuffle(Tensor self, SymInt groups) -> Tensor", KeepOrder,
                         [](const Tensor& x, const Sym& groups) {
                           check_least_rank(x, 3);
                           require(groups > 0, "expected at least 1 group, but got {}", groups);
                           const Tensor grouped = unflatten(x, 1, {groups, -1});
                           return formatted(flatten(transpose(grouped, 1, 2), 1, 2),
                                            is_channels_last(x));
                         }};

}  // namespace

const decltype(cat) cat{
    "cat(Tensor[] tensors, int dim=0) -> Tensor", KeepOrder | CastOut | Disjoint,
    [](const Tensors& tensors, int64_t dim) {
      check(!tensors.empty(), "expected at least one tensor");
      const DType dtype = result_type(tensors);
      const bool are_vectors =
          std::ranges::all_of(tensors, [](const Tensor& x) { return x.dim() == 1; });
      Tensors parts;
      for (const Tensor& x : tensors) {
        check_least_rank(x, 1, "each tensor");
        // A tensor of sizes [0] may stand for "nothing yet" beside tensors of any rank.
        if (x.dim() == 1 && !are_vectors)
          require(
              x.size(0) == 0,
              "expected a vector among tensors of more dimensions to be empty, but got sizes {}",
              x.sizes());
        if (x.dim() > 1 || (are_vectors && !known(x.size(0) == 0)))
          parts.push_back(cast_to(x, dtype));
      }
      if (parts.empty()) return cast_to(tensors[0], dtype);
      const Shape sizes = parts[0].sizes();
      dim = wrap_dim(dim, parts[0].dim());
      for (const Tensor& x : parts) {
        check_rank(x, std::ssize(sizes), "each tensor");
        require_sizes(x, replaced(sizes, dim, x.size(dim)), "each tensor");
      }
      return formatted(prim::concat(parts, dim), std::ranges::all_of(tensors, is_channels_last));
    }};

const decltype(stack) stack{
    "stack(Tensor[] tensors, int dim=0) -> Tensor", KeepOrder | CastOut | Disjoint,
    [](const Tensors& tensors, int64_t dim) {
      check(!tensors.empty(), "expected at least one tensor");
      const Tensor& first = tensors[0];
      dim = wrap_dim(dim, first.dim() + 1);
      Tensors layers;
      for (const Tensor& x : tensors) {
        require_sizes(x, first.sizes(), "each tensor");
        layers.push_back(unsqueeze(x, dim));
      }
      if (dim < first.dim() && std::ranges::all_of(tensors, is_channels_last)) {
        return unflatten(cat(tensors, dim), dim, {tensors.size(), first.size(dim)});
      }
      return cat(layers, dim);
    }};

const decltype(repeat) repeat{
    "repeat(Tensor self, SymInt[] repeats) -> Tensor", Plain,
    [](const Tensor& input, const Shape& repeats) {
      check(std::ssize(repeats) >= input.dim(), "expected at least {} repeats, but got {}",
            input.dim(), repeats);
      require_valid_sizes(repeats);
      const Tensor x = expand(input, joined(Shape(repeats.size() - input.dim(), 1), input.sizes()));
      Shape sizes = repeats;
      for (int64_t dim = 0; dim < x.dim(); ++dim) sizes[dim] *= x.size(dim);
      return prim::reindex(x, sizes, [&](Index index) {
        for (int64_t dim = 0; dim < x.dim(); ++dim) {
          if (!repeats[dim].is(1)) index[dim] = index[dim] % larger(x.size(dim), 1);
        }
        return index;
      });
    }};

const decltype(tile) tile{
    "tile(Tensor self, SymInt[] dims) -> Tensor", Plain, [](const Tensor& x, const Shape& repeats) {
      const int64_t missing = std::max<int64_t>(x.dim() - std::ssize(repeats), 0);
      return repeat(x, joined(Shape(missing, 1), repeats));
    }};

const decltype(repeat_interleave) repeat_interleave{
    "repeat_interleave.self_int(Tensor self, SymInt repeats, int? dim=None, *, "
    "SymInt? output_size=None) -> Tensor",
    Plain,
    [](const Tensor& input, const Sym& repeats, std::optional<int64_t> given,
       const std::optional<Sym>& output_size) {
      require(repeats >= 0, "expected at least 0 repeats, but got {}", repeats);
      const Tensor x = given ? with_a_dim(input) : flatten(input);
      const int64_t dim = wrap_dim(given.value_or(0), x.dim());
      const Sym size = x.size(dim) * repeats;
      if (output_size) {
        require(*output_size == size, "expected output_size {}, but got {}", size, *output_size);
      }
      return prim::reindex(x, replaced(x.sizes(), dim, size), [&](const Index& index) {
        return replaced(index, dim, index[dim] / larger(repeats, 1));
      });
    }};

const decltype(flip) flip{"flip(Tensor self, int[] dims) -> Tensor", InheritOrder,
                          [](const Tensor& x, const Ints& given) {
                            const Ints dims = wrap_dims(given, x.dim());
                            return prim::reindex(x, x.sizes(), [&](Index index) {
                              for (const int64_t dim : dims)
                                index[dim] = x.size(dim) - 1 - index[dim];
                              return index;
                            });
                          }};

const decltype(roll) roll{
    "roll(Tensor self, SymInt[1] shifts, int[1] dims=[]) -> Tensor", KeepOrder,
    [](const Tensor& x, const Shape& shifts, const Ints& dims) {
      if (dims.empty() && shifts.size() == 1) return view(roll(flatten(x), shifts, {0}), x.sizes());
      check(!shifts.empty() && shifts.size() == dims.size(),
            "expected a shift for each of the dimensions {}, but got {}", to_string(dims), shifts);
      check_least_rank(x, 1);
      Tensor rolled = x;
      for (size_t i = 0; i < dims.size(); ++i) {
        const Sym& size = x.size(dims[i]);
        const Sym cut = -shifts[i] % larger(size, 1);
        rolled = prim::concat(
            {narrow(rolled, dims[i], cut, size - cut), narrow(rolled, dims[i], 0, cut)},
            wrap_dim(dims[i], x.dim()));
      }
      return formatted(rolled, is_channels_last(x));
    }};

const decltype(pixel_shuffle) pixel_shuffle{
    "pixel_shuffle(Tensor self, int upscale_factor) -> Tensor", KeepOrder,
    [](const Tensor& x, int64_t factor) {
      check_least_rank(x, 3);
      check(factor > 0, "expected a positive factor, but got {}", factor);
      const Tensor cells = unflatten(x, -3, {x.size(-3) / (factor * factor), factor, factor});
      const Shape image{cells.size(-5), x.size(-2) * factor, x.size(-1) * factor};
      const Tensor y =
          reshape(movedim(cells, {-4, -3}, {-3, -1}), joined(without_last(x.sizes(), 3), image));
      return formatted(y, is_channels_last(x));
    }};

const decltype(pixel_unshuffle) pixel_unshuffle{
    "pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor", KeepOrder,
    [](const Tensor& x, int64_t factor) {
      check_least_rank(x, 3);
      check(factor > 0, "expected a positive factor, but got {}", factor);
      const Tensor cells = unflatten(unflatten(x, -2, {-1, factor}), -1, {-1, factor});
      return formatted(flatten(movedim(cells, {-3, -1}, {-4, -3}), -5, -3), is_channels_last(x));
    }};

const decltype(diag_embed) diag_embed{
    "diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1) -> Tensor", Plain,
    [](const Tensor& x, int64_t offset, int64_t row_dim, int64_t column_dim) {
      check_least_rank(x, 1);
      const Sym side = x.size(-1) + std::abs(offset);
      const Tensor by_column = constant_pad_nd(x, {larger(offset, 0), larger(-offset, 0)});
      const Tensor on_diagonal =
          prim::mask({side, side}, [&](const Index& i) { return i[1] - i[0] == offset; });
      return movedim(where(on_diagonal, unsqueeze(by_column, -2), false), {-2, -1},
                     {row_dim, column_dim});
    }};

}  // namespace wick
