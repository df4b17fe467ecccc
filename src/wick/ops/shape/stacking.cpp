// Tensors joined by NumPy's rules, and in blocks and products.
#include "wick/base/limits.h"
#include "wick/ops/creation.h"
#include "wick/ops/indexing.h"
#include "wick/ops/joining.h"
#include "wick/ops/padding.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/searching.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

/// A vector becomes a row, and a matrix gets a third dimension at its end.
Tensor at_least(int64_t rank, Tensor x) {
  while (x.dim() < rank) x = unsqueeze(x, x.dim() == 2 ? 2 : 0);
  return x;
}

Tensors each_at_least(int64_t rank, Tensors tensors) {
  for (Tensor& x : tensors) x = at_least(rank, x);
  return tensors;
}

template <int64_t Rank>
auto at_least_family() {
  const Op one{{fmt::format("atleast_{}d(Tensor(a) self) -> Tensor(a)", Rank)},
               View,
               [](const Tensor& x) { return at_least(Rank, x); }};
  return Op{{fmt::format("atleast_{}d.Sequence(Tensor[] tensors) -> Tensor[]", Rank)},
            View,
            [](const Tensors& tensors) { return each_at_least(Rank, tensors); }};
}

const auto atleast_1d = at_least_family<1>();
const auto atleast_2d = at_least_family<2>();
const auto atleast_3d = at_least_family<3>();

constexpr Traits joins = View | CastOut | Disjoint;

const Op hstack{"hstack(Tensor[] tensors) -> Tensor", joins, [](const Tensors& tensors) {
                  const bool are_vectors = tensors.empty() || tensors[0].dim() <= 1;
                  return cat(atleast_1d(tensors), are_vectors ? 0 : 1);
                }};
const Op vstack{"vstack(Tensor[] tensors) -> Tensor", joins,
                [](const Tensors& tensors) { return cat(atleast_2d(tensors)); }};
const Op dstack{"dstack(Tensor[] tensors) -> Tensor", joins,
                [](const Tensors& tensors) { return cat(atleast_3d(tensors), 2); }};

const Op column_stack{"column_stack(Tensor[] tensors) -> Tensor", joins, [](Tensors tensors) {
                        for (Tensor& x : tensors)
                          x = append_dims(x, std::max<int64_t>(2 - x.dim(), 0));
                        return cat(tensors, 1);
                      }};

const Op block_diag{"block_diag(Tensor[] tensors) -> Tensor", Plain, [](const Tensors& tensors) {
                      if (tensors.empty()) return zeros({1, 0});
                      Tensors blocks = atleast_2d(tensors);
                      Sym before = 0;
                      Sym after = 0;
                      for (const Tensor& block : blocks) after += block.size(1);
                      for (Tensor& block : blocks) {
                        check_rank(block, 2, "each block");
                        const Sym width = block.size(1);
                        after -= width;
                        block = constant_pad_nd(block, {before, after});
                        before += width;
                      }
                      return cat(blocks);
                    }};

const Op chunk_cat{
    "_chunk_cat(Tensor[] tensors, int dim, int num_chunks) -> Tensor", CastOut,
    [](Tensors tensors, int64_t dim, int64_t chunks) {
      check(!tensors.empty() && chunks > 0,
            "expected at least 1 tensor and 1 chunk, but got {} and {}", tensors.size(), chunks);
      const Tensor first = tensors[0];
      const int64_t split = wrap_dim(dim, first.dim());
      for (Tensor& x : tensors) {
        check_dtype(x, first.dtype(), "each tensor");
        check_least_rank(x, split + 1, "each tensor");
        if (dim < 0) check_rank(x, first.dim(), "each tensor");
        require(x.numel() > 0, "expected no empty tensor, but got sizes {}", x.sizes());
        const Tensor padded = prim::pad(
            x, Shape(x.dim()), replaced(Shape(x.dim()), split, -x.size(split) % chunks), 0);
        x = reshape(padded, joined(sublist(x.sizes(), 0, split), {chunks, -1}));
      }
      return cat(tensors, -1);
    }};

const Op cartesian_prod{
    "cartesian_prod(Tensor[] tensors) -> Tensor", View, [](const Tensors& vectors) {
      for (const Tensor& x : vectors) check_rank(x, 1, "each tensor");
      return vectors.size() == 1 ? vectors[0] : flatten(stack(meshgrid(vectors), -1), 0, -2);
    }};

const Op combinations{"combinations(Tensor self, int r=2, bool with_replacement=False) -> Tensor",
                      Plain, [](const Tensor& x, int64_t length, bool with_repeats) {
                        check_rank(x, 1, "input");
                        check(length >= 0 && length <= limits::rank,
                              "expected r from 0 to {}, but got {}", limits::rank, length);
                        if (length == 0) return zeros({0}, x.dtype());
                        const Tensor ascends =
                            prim::mask(Shape(length, x.size(0)), [&](const Index& i) {
                              SymBool holds = true;
                              for (int64_t k = 1; k < length; ++k)
                                holds = holds && i[k - 1] + (with_repeats ? 0 : 1) <= i[k];
                              return holds;
                            });
                        const Sym pool = x.size(0) + (with_repeats ? length - 1 : 0);
                        Sym count = 1;
                        for (int64_t k = 0; k < length; ++k)
                          count = count * larger(pool - k, 0) / (k + 1);
                        return index(x, {nonzero_static(ascends, count)});
                      }};

const Op kron{
    "kron(Tensor self, Tensor other) -> Tensor", CastOut, [](const Tensor& a, const Tensor& b) {
      const int64_t rank = std::max(a.dim(), b.dim());
      Shape outer;
      Shape inner;
      Shape sizes;
      for (int64_t dim = -rank; dim < 0; ++dim) {
        const auto size_in = [&](const Tensor& x) { return -dim <= x.dim() ? x.size(dim) : 1; };
        outer = joined(outer, {size_in(a), 1});
        inner = joined(inner, {1, size_in(b)});
        sizes.push_back(size_in(a) * size_in(b));
      }
      return reshape(reshape(a, outer) * reshape(b, inner), sizes);
    }};

}  // namespace
}  // namespace wick
