#include "wick/backends/cpu/claims/claimer.h"

#include <algorithm>

namespace wick::cpu {

using ir::Value;

namespace {

int64_t best_width(bool generic, const Sym& columns, DType accumulator, int64_t spare_vectors,
                   const Target& target) {
  const int64_t usual = usual_vectors(target, accumulator);
  if (!columns.is_constant()) return usual * target.lanes;
  // One more form of a generic kernel is worth having where the usual one would be half empty.
  const bool is_narrow = usual > 2 && columns.value() <= usual / 2 * target.lanes;
  if (generic) return (is_narrow ? usual / 2 : usual) * target.lanes;
  const Tuning::Tile& tuning = target.tuning.tile;
  const auto cost = [&](int64_t vectors) {
    const int64_t panels = sym::ceil_div(columns, vectors * target.lanes).value();
    return static_cast<double>(panels) *
           (static_cast<double>(vectors) +
            (vectors > usual ? tuning.wide_panel_cost : tuning.panel_cost));
  };
  int64_t best = usual;
  for (int64_t vectors = usual + spare_vectors; vectors > 0; --vectors)
    best = cost(vectors) < cost(best) ? vectors : best;
  return best * target.lanes;
}

}  // namespace

ir::DimOrder with_innermost(size_t rank, int64_t dim) {
  ir::DimOrder order = ir::row_major(rank);
  std::rotate(order.begin() + dim, order.begin() + dim + 1, order.end());
  return order;
}

Value Claimer::add(decltype(ir::Composite::op) op, std::vector<Value> operands, Shape result,
                   ir::Composite::Claim claim) const {
  return graph.add({ir::Composite{std::move(op), std::move(claim)}, std::move(operands), node.dtype,
                    std::move(result)});
}

int64_t Claimer::tile_width(const Sym& columns, const Microkernel& microkernel) const {
  const DType accumulator = microkernel.types.accumulator;
  if (!target.packs_for || !is_weight(node.inputs[2]))
    return best_width(generic, columns, accumulator, microkernel.spare_vectors, target);
  // Processors differ in their microkernels for integers, and must agree on a width.
  return best_width(generic, columns, accumulator,
                    is_floating(accumulator) ? microkernel.spare_vectors : 0,
                    Target::of(*target.packs_for));
}

Value Claimer::without_repeats(Value value, size_t kept,
                               const std::function<Value(Value)>& prepare) const {
  const Shape& full = sizes(value);
  Shape distinct = distinct_sizes(graph, value);
  std::copy_backward(full.end() - static_cast<int64_t>(kept), full.end(), distinct.end());
  const Value prepared = prepare(graph.view(value, distinct, sym::axes_of(distinct)));
  Shape repeated = sizes(prepared);
  std::copy(full.begin(), full.end() - static_cast<int64_t>(kept), repeated.begin());
  return graph.view(prepared, repeated, sym::axes_of(sizes(prepared)));
}

}  // namespace wick::cpu
