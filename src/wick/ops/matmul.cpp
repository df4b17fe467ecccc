#include "wick/ops/matmul.h"

#include "wick/ops/pointwise.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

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
  return prim::matmul(left, right, drop_dims(reduce_over(ScalarOp::Add, terms, summed), summed));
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

template <int64_t RankA, int64_t RankB>
Tensor added_product(const Tensor& addend, const Tensor& a, const Tensor& b, const Scalar& beta,
                     const Scalar& alpha) {
  check_dtype(addend, a.dtype(), "self");
  const Tensor y = times(ranked_product<RankA, RankB>(a, b), alpha);
  const Tensor start = expand(widen(addend), y.sizes());
  return cast_to(beta.is(0) ? y : y + times(start, beta), a.dtype());
}

}  // namespace

const BinaryOp matmul{
    "matmul(Tensor self, Tensor other) -> Tensor", Plain,
    [](const Tensor& a, const Tensor& b) { return cast_to(wide_product(a, b), a.dtype()); }};

const BinaryOp mm{"mm(Tensor self, Tensor mat2) -> Tensor", Plain, rounded_product<2, 2>};
const BinaryOp bmm{"bmm(Tensor self, Tensor mat2) -> Tensor", Plain, rounded_product<3, 3>};
const BinaryOp mv{"mv(Tensor self, Tensor vec) -> Tensor", Plain, rounded_product<2, 1>};
const BinaryOp dot{"dot(Tensor self, Tensor tensor) -> Tensor", Plain, rounded_product<1, 1>};

const BinaryOp outer{"outer(Tensor self, Tensor vec2) -> Tensor", Plain,
                     [](const Tensor& a, const Tensor& b) {
                       check_rank(a, 1, "self");
                       check_rank(b, 1, "vec2");
                       return unsqueeze(a, 1) * b;
                     }};

const decltype(linear) linear{
    "linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor", Plain,
    [](const Tensor& x, const Tensor& weight, const OptionalTensor& bias) {
      if (weight.dim() != 1) check_rank(weight, 2, "weight");
      const Tensor y = wide_product(x, transpose(weight, 0, -1));
      if (!bias) return cast_to(y, x.dtype());
      check_dtype(*bias, x.dtype(), "bias");
      return cast_to(y + expand(widen(*bias), y.sizes()), x.dtype());
    }};

const decltype(addmm) addmm{
    "addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
    InPlace, added_product<2, 2>};
const decltype(baddbmm) baddbmm{
    "baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> "
    "Tensor",
    InPlace, added_product<3, 3>};
const decltype(addmv) addmv{
    "addmv(Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
    InPlace, added_product<2, 1>};

}  // namespace wick
