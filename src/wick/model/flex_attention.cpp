// It is spelt out here, and the compiler finds its attention kernel in that as in any other model.
#include "wick/model/flex_attention.h"

#include <numbers>

#include "wick/model/batching.h"
#include "wick/ops/activations.h"
#include "wick/ops/joining.h"
#include "wick/ops/matmul.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick::model {
namespace {

using List = Argument::List;
using OfElement = std::function<Tensor(const Tensor& element, const List& position)>;

/// A function of one element and its int32 position, for all of `x` at once.
Tensor for_each_element(const Tensor& x, const OfElement& function, const List& outer = {}) {
  if (x.dim() == 0) return function(x, outer);
  return map_in_batch(x.size(0), [&](const Sym& i) {
    const Tensor position = cast_to(prim::full({}, i, DType::Int64), DType::Int32);
    return Tensors{for_each_element(row_at(x, i), function, joined(outer, {position}))};
  })[0];
}

}  // namespace

List flex_attention(const HigherOrderCall& call) {
  check(call.subgraphs.size() == 2 && call.positional.size() == 6,
        "expected 2 subgraphs and 6 other arguments, but got {} and {}", call.subgraphs.size(),
        call.positional.size());
  const auto query = call.positional[0].to<Tensor>();
  check_rank(query, 4, "query");
  const auto per_head = [&](size_t which) {
    const auto x = call.positional[which].to<Tensor>();
    check_rank(x, 4, "key and value");
    return widen(repeat_interleave(x, query.size(1) / x.size(1), 1));
  };
  const auto play = [&](size_t which, const List& inputs) {
    const List all = joined(inputs, leaves_of(call.positional[4 + which]));
    return call.subgraphs[which].play(all, 0).at(0).to<Tensor>();
  };
  const Tensor products = matmul(widen(query), transpose(per_head(1), 2, 3));
  const Tensor modified = for_each_element(
      products * call.positional[3].to<Scalar>(), [&](const Tensor& score, const List& position) {
        return cast_to(play(0, inserted(position, 0, score)), score.dtype());
      });
  const Tensor shown = for_each_element(
      products, [&](const Tensor&, const List& position) { return play(1, position); });
  const Tensor scores = where(shown, modified, -infinity);
  const Tensor y = cast_to(matmul(safe_softmax(scores, -1), per_head(2)), query.dtype());
  return {y, logsumexp(scores, Ints{-1}) * std::numbers::log2e,
          amax(scores, Ints{-1}) * std::numbers::log2e};
}

}  // namespace wick::model
