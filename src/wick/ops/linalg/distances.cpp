#include "wick/ops/distances.h"

#include "wick/ops/creation.h"
#include "wick/ops/indexing.h"
#include "wick/ops/maths.h"
#include "wick/ops/matmul.h"
#include "wick/ops/padding.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

Tensor lengths(const Tensor& vectors, double p) {
  check_floating(vectors);
  check(p >= 0, "expected p to be at least 0, but got {}", p);
  return vectors.size(-1).is(0) ? sum(vectors, Ints{-1}) : linalg_vector_norm(vectors, p, Ints{-1});
}

const Op dist{
    "dist(Tensor self, Tensor other, Scalar p=2) -> Tensor", Promote,
    [](const Tensor& x, const Tensor& y, const Scalar& p) { return linalg_vector_norm(x - y, p); }};

}  // namespace

const decltype(pairwise_distance) pairwise_distance{
    "pairwise_distance(Tensor x1, Tensor x2, float p=2, float eps=1e-06, bool keepdim=False) -> "
    "Tensor",
    Promote | ToFloat, [](const Tensor& x, const Tensor& y, double p, double eps, bool keepdim) {
      return linalg_vector_norm(x - y + eps, p, Ints{-1}, keepdim);
    }};

const decltype(cdist) cdist{
    {"cdist(Tensor x1, Tensor x2, float p=2, int? compute_mode=None) -> Tensor",
     "_cdist_forward(Tensor x1, Tensor x2, float p, int? compute_mode) -> Tensor"},
    Promote | AutocastWide,
    [](const Tensor& x, const Tensor& y, double p, std::optional<int64_t> given) {
      check_least_rank(x, 2, "x1");
      check_least_rank(y, 2, "x2");
      check_floating(x, "x1");
      require(x.size(-1) == y.size(-1), "expected vectors of one length, but got sizes {} and {}",
              x.sizes(), y.sizes());
      const int64_t mode = given.value_or(0);
      check(mode >= 0 && mode <= 2, "expected a compute_mode from 0 to 2, but got {}", mode);
      // A matrix product is faster but cancels digits, so by default it is only for many rows.
      const bool by_product =
          mode == 1 || (mode == 0 && !known(x.size(-2) <= 25 && y.size(-2) <= 25));
      if (p != 2 || !by_product) return lengths(unsqueeze(x, -2) - unsqueeze(y, -3), p);
      const Tensor squares = sum(x * x, Ints{-1}, true) + unsqueeze(sum(y * y, Ints{-1}), -2);
      return sqrt(flat_at_zero(maximum(squares - 2 * matmul(x, transpose(y, -2, -1)), 0)));
    }};

const decltype(pdist) pdist{
    {"pdist(Tensor self, float p=2) -> Tensor", "_pdist_forward(Tensor self, float p=2) -> Tensor"},
    Promote,
    [](const Tensor& x, double p) {
      check_rank(x, 2, "input");
      const Tensors pairs = unbind(triu_indices(x.size(0), x.size(0), 1));
      return lengths(index_select(x, 0, pairs[0]) - index_select(x, 0, pairs[1]), p);
    }};

}  // namespace wick
