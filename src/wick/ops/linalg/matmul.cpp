#include "wick/ops/matmul.h"

#include "wick/ops/complex.h"
#include "wick/ops/joining.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

Tensor wide_product(const Tensor& a, const Tensor& b);

Tensor product_gradient(const Backward& b, bool is_transposed) {
  const Tensor gradient = cast_to(b.gradient, b[0].dtype());
  if (b.which == 0) return wide_product(gradient, transpose(b[1], -2, -1));
  if (b[1].dim() > 2) return wide_product(transpose(b[0], -2, -1), gradient);
  const auto rows = [](const Tensor& x) { return flatten(x, 0, -2); };
  // A weight that was read transposed, as `linear` does, gets its gradient in its own layout.
  return is_transposed ? transpose(wide_product(transpose(rows(gradient), 0, 1), rows(b[0])), 0, 1)
                       : wide_product(transpose(rows(b[0]), 0, 1), rows(gradient));
}

/// `matmul`, with the product of half types left in float32.
Tensor wide_product(const Tensor& a, const Tensor& b) {
  check_least_rank(a, 1, "the first operand");
  check_least_rank(b, 1, "the second operand");
  check_dtype(b, a.dtype(), "the second operand");
  check(a.dtype() != DType::Bool, "expected numeric operands, but got bool");
  require(a.size(-1) == b.size(b.dim() == 1 ? 0 : -2), "cannot multiply sizes {} by sizes {}",
          a.sizes(), b.sizes());
  if (is_complex(a.dtype())) return prim::bilinear(a, b, wide_product);
  if (b.dim() == 1) return select(wide_product(a, unsqueeze(b, 1)), -1, 0);
  if (a.dim() == 1) return select(wide_product(unsqueeze(a, 0), b), -2, 0);

  Tensor left = a;
  Tensor right = b;
  if (b.dim() > 2) {
    const Shape batch = broadcast_sizes(without_last(a.sizes(), 2), without_last(b.sizes(), 2));
    left = broadcast_view(a, joined(batch, last(a.sizes(), 2)));
    right = broadcast_view(b, joined(batch, last(b.sizes(), 2)));
  }
  const Tensor terms =
      binary<ScalarOp::Mul>(unsqueeze(widen(left), -1), unsqueeze(widen(right), -3));
  const Ints summed{terms.dim() - 2};
  const Tensor definition = drop_dims(reduce_over(ScalarOp::Add, terms, summed), summed);
  return with_gradient(prim::matmul(left, right, definition), {left, right},
                       [is_transposed = right.stride(-2).is(1)](const Backward& backward) {
                         return product_gradient(backward, is_transposed);
                       });
}

template <int64_t RankA, int64_t RankB>
Tensor ranked_product(const Tensor& a, const Tensor& b) {
  check_rank(a, RankA, "the first operand");
  check_rank(b, RankB, "the second operand");
  if (RankB == 3) {
    require(a.size(0) == b.size(0), "expected equal batches, but got sizes {} and {}", a.sizes(),
            b.sizes());
  }
  return wide_product(a, b);
}

template <int64_t RankA, int64_t RankB>
Tensor rounded_product(const Tensor& a, const Tensor& b) {
  return cast_to(ranked_product<RankA, RankB>(a, b), a.dtype());
}

Tensor added(const Tensor& addend, const Tensor& product, const Scalar& beta, const Scalar& alpha) {
  const Tensor y = times(product, alpha);
  const Tensor start = expand(widen(addend), y.sizes());
  return cast_to(beta.is(0) ? y : y + times(start, beta), addend.dtype());
}

template <int64_t RankA, int64_t RankB>
Tensor added_product(const Tensor& addend, const Tensor& a, const Tensor& b, const Scalar& beta,
                     const Scalar& alpha) {
  check_dtype(addend, a.dtype(), "self");
  return added(addend, ranked_product<RankA, RankB>(a, b), beta, alpha);
}

const Op addbmm{
    "addbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
    InPlace | AutocastNarrow,
    [](const Tensor& addend, const Tensor& a, const Tensor& b, const Scalar& beta,
       const Scalar& alpha) {
      check_rank(a, 3, "batch1");
      check_rank(b, 3, "batch2");
      require(a.size(0) == b.size(0), "expected equal batches, but got sizes {} and {}", a.sizes(),
              b.sizes());
      return addmm(addend, flatten(transpose(a, 0, 1), 1), flatten(b, 0, 1), beta, alpha);
    }};

const Op addr{
    "addr(Tensor self, Tensor vec1, Tensor vec2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
    Promote | InPlace | AutocastNarrow,
    [](const Tensor& addend, const Tensor& a, const Tensor& b, const Scalar& beta,
       const Scalar& alpha) { return added(addend, outer(a, b), beta, alpha); }};

const Op vdot{"vdot(Tensor self, Tensor other) -> Tensor", Plain,
              [](const Tensor& a, const Tensor& b) { return dot(conj(a), b); }};

const Op inner{"inner(Tensor self, Tensor other) -> Tensor", AutocastNarrow,
               [](const Tensor& a, const Tensor& b) {
                 return a.dim() == 0 || b.dim() == 0 ? a * b : tensordot(a, b, {-1}, {-1});
               }};

const Op vecdot{"linalg_vecdot(Tensor x, Tensor y, *, int dim=-1) -> Tensor",
                Promote | AutocastNarrow, [](const Tensor& a, const Tensor& b, int64_t dim) {
                  check_inexact(a);
                  return sum(conj(a) * b, Ints{dim});
                }};

const Op bilinear{
    "bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor",
    Promote | AutocastNarrow,
    [](const Tensor& x, const Tensor& y, const Tensor& weight, const OptionalTensor& bias) {
      check_rank(weight, 3, "weight");
      check_least_rank(x, 1, "input1");
      require_sizes(y, replaced(x.sizes(), x.dim() - 1, weight.size(2)), "input2");
      const Tensor products =
          sum(tensordot(x, weight, {-1}, {1}) * unsqueeze(y, -2), Ints{-1}, false, x.dtype());
      return bias ? products + expand(*bias, products.sizes()) : products;
    }};

// What `bilinear` and its gradients come down to under torch.compile.
const Op trilinear{
    "_trilinear(Tensor i1, Tensor i2, Tensor i3, int[] expand1, int[] expand2, int[] expand3, "
    "int[] sumdim, int unroll_dim=1) -> Tensor",
    Promote,
    [](const Tensor& a, const Tensor& b, const Tensor& c, const Ints& a_dims, const Ints& b_dims,
       const Ints& c_dims, const Ints& summed, int64_t /*unroll_dim*/) {
      const auto widened = [](const Tensor& x, const Ints& dims) {
        return movedim(append_dims(x, std::ssize(dims)), dim_range(-std::ssize(dims), 0), dims);
      };
      const Tensor terms = widened(a, a_dims) * widened(b, b_dims) * widened(c, c_dims);
      return summed.empty() ? terms : sum(terms, summed);
    }};

const Op linalg_cross{"linalg_cross(Tensor self, Tensor other, *, int dim=-1) -> Tensor",
                      Promote | Disjoint, [](const Tensor& a, const Tensor& b, int64_t dim) {
                        check_rank(b, a.dim(), "other");
                        require(a.size(dim) == 3 && b.size(dim) == 3,
                                "expected 3 elements along dimension {}, but got sizes {} and {}",
                                dim, a.sizes(), b.sizes());
                        const auto turned = [&](const Tensor& x, int by) {
                          return roll(x, {by}, {dim});
                        };
                        return turned(a, -1) * turned(b, 1) - turned(a, 1) * turned(b, -1);
                      }};

const Op cross{"cross(Tensor self, Tensor other, int? dim=None) -> Tensor", Disjoint,
               [](const Tensor& a, const Tensor& b, std::optional<int64_t> dim) {
                 const auto first =
                     std::ranges::find_if(a.sizes(), [](const Sym& size) { return size.is(3); });
                 check(dim || first != a.sizes().end(),
                       "expected a dimension of size 3, but got sizes {}", a.sizes());
                 return linalg_cross(a, b, dim.value_or(first - a.sizes().begin()));
               }};

// Each step takes the cheapest neighbours, which is the best order or close to it.
const Op multi_dot{
    "linalg_multi_dot(Tensor[] tensors) -> Tensor", AutocastNarrow, [](Tensors chain) {
      check(chain.size() >= 2, "expected at least 2 tensors, but got {}", chain.size());
      for (size_t i = 0; i < chain.size(); ++i) {
        const bool is_end = i == 0 || i + 1 == chain.size();
        if (!is_end || chain[i].dim() != 1) check_rank(chain[i], 2, "each matrix");
      }
      const auto cost = [&](size_t i) {
        return sym::estimate(chain[i].numel() *
                             (chain[i + 1].dim() == 2 ? chain[i + 1].size(1) : 1));
      };
      while (chain.size() > 1) {
        size_t best = 0;
        for (size_t i = 1; i + 1 < chain.size(); ++i) best = cost(i) < cost(best) ? i : best;
        chain[best] = matmul(chain[best], chain[best + 1]);
        chain = erased(chain, static_cast<int64_t>(best) + 1);
      }
      return chain[0];
    }};

}  // namespace

const BinaryOp matmul{
    "matmul(Tensor self, Tensor other) -> Tensor", AutocastNarrow,
    [](const Tensor& a, const Tensor& b) { return cast_to(wide_product(a, b), a.dtype()); }};

const BinaryOp mm{"mm(Tensor self, Tensor mat2) -> Tensor", AutocastNarrow, rounded_product<2, 2>};
const BinaryOp bmm{"bmm(Tensor self, Tensor mat2) -> Tensor", AutocastNarrow,
                   rounded_product<3, 3>};
const BinaryOp mv{"mv(Tensor self, Tensor vec) -> Tensor", AutocastNarrow, rounded_product<2, 1>};
const BinaryOp dot{"dot(Tensor self, Tensor tensor) -> Tensor", AutocastNarrow,
                   rounded_product<1, 1>};

const BinaryOp outer{"outer(Tensor self, Tensor vec2) -> Tensor", Plain,
                     [](const Tensor& a, const Tensor& b) {
                       check_rank(a, 1, "self");
                       check_rank(b, 1, "vec2");
                       return unsqueeze(a, 1) * b;
                     }};

const decltype(tensordot) tensordot{
    "tensordot(Tensor self, Tensor other, int[] dims_self, int[] dims_other) -> Tensor",
    AutocastNarrow, [](const Tensor& a, const Tensor& b, const Ints& a_dims, const Ints& b_dims) {
      const int64_t count = std::ssize(a_dims);
      check(count == std::ssize(b_dims), "expected as many dimensions for each, but got {} and {}",
            to_string(a_dims), to_string(b_dims));
      const Tensor left = movedim(a, a_dims, dim_range(-count, 0));
      const Tensor right = movedim(b, b_dims, dim_range(0, count));
      const Shape rows = without_last(left.sizes(), count);
      const Shape columns = last(right.sizes(), b.dim() - count);
      const Shape summed =
          broadcast_sizes(last(left.sizes(), count), sublist(right.sizes(), 0, count));
      return view(
          mm(reshape(expand(left, joined(rows, summed)), {product(rows), product(summed)}),
             reshape(expand(right, joined(summed, columns)), {product(summed), product(columns)})),
          joined(rows, columns));
    }};

const decltype(linear) linear{
    "linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor", AutocastNarrow,
    [](const Tensor& x, const Tensor& weight, const OptionalTensor& bias) {
      if (weight.dim() != 1) check_rank(weight, 2, "weight");
      const Tensor y = wide_product(x, transpose(weight, 0, -1));
      if (!bias) return cast_to(y, x.dtype());
      check_dtype(*bias, x.dtype(), "bias");
      return cast_to(y + expand(widen(*bias), y.sizes()), x.dtype());
    }};

const decltype(addmm) addmm{
    "addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
    InPlace | AutocastNarrow, added_product<2, 2>};
const decltype(baddbmm) baddbmm{
    "baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> "
    "Tensor",
    InPlace | AutocastNarrow, added_product<3, 3>};
const decltype(addmv) addmv{
    "addmv(Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
    InPlace | AutocastNarrow, added_product<2, 1>};

}  // namespace wick
