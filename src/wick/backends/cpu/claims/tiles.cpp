#include "wick/backends/cpu/claims/tiles.h"

#include <algorithm>
#include <span>

#include "wick/compiler/problems/encodings.h"

namespace wick::cpu {
namespace {

using compiler::Contraction;
using ir::Expr;
using Need = ir::Stage::Need;

/// How far the windows reach along a spatial dimension, counting the padding before it.
Sym reach(const Claimer& claimer, const Contraction& problem, size_t d) {
  const ir::Convolution& window = problem.window.value();
  return (claimer.node.sizes[d + 2] - 1) * window.stride[d] +
         (problem.tap_axes[d] - 1) * window.dilation[d] + 1;
}

/// How many neighbours along the depth share each element of a right operand, as a group shares its
/// scale.
int64_t run_along_depth(Expr right) {
  const int64_t depth = right.sizes().end()[-2].value();
  for (int64_t run = depth; run > 1; --run) {
    if (depth % run != 0) continue;
    Shape sizes = right.sizes();
    sizes.end()[-2] = depth / run;
    sizes.insert(sizes.end() - 1, run);
    if (distinct_sizes(*right.graph, right.reshape(sizes).value).end()[-2].is(1)) return run;
  }
  return 1;
}

/// Each array of an encoded operand goes into panels of its own, and keeps its size.
Expr arrays_in_panels(Expr encoded, int64_t panel_dim, int64_t width) {
  Shape sizes = encoded.sizes();
  sizes[panel_dim] = sym::ceil_div(sizes.back(), width);
  sizes.back() = width;
  return compiler::with_arrays(encoded, sizes, [&](Expr array) {
    const int64_t run = run_along_depth(array);
    Shape held = distinct_sizes(*array.graph, array.value);
    held.end()[-2] = sizes.end()[-2] / run;
    held.back() = array.sizes().back();
    sym::Index source = sym::axes_of(held);
    source.end()[-2] *= run;
    const Expr panels{array.graph, compiler::in_panels(*array.graph, array.view(held, source).value,
                                                       panel_dim, width)};
    source = sym::axes_of(sizes);
    source.end()[-2] = source.end()[-2] / run;
    for (size_t d = 0; d < source.size(); ++d) source[d] = panels.sizes()[d].is(1) ? 0 : source[d];
    return panels.view(sizes, source);
  });
}

bool is_encoded(const Claimer& claimer, ir::Value right, size_t kept) {
  Shape sizes = distinct_sizes(claimer.graph, right);
  std::ranges::copy(std::span(claimer.sizes(right)).last(kept),
                    sizes.end() - static_cast<int64_t>(kept));
  return !claimer.generic &&
         compiler::is_encoded(claimer.graph, claimer.graph.view(right, sizes, sym::axes_of(sizes)),
                              claimer.target.tuning.precision);
}

/// The dimensions of a right operand from its panels on.
size_t inner_dims(const Contraction& problem) { return problem.tap_axes.size() + 3; }

Expr packed(const Claimer& claimer, const Contraction& problem, Expr right, int64_t width,
            int64_t step) {
  const int64_t panel_dim = std::ssize(problem.batch_axes);
  const bool decodes = step == 1 && is_encoded(claimer, right.value, inner_dims(problem));
  const auto pack = [&](ir::Value distinct) {
    return decodes ? arrays_in_panels({right.graph, distinct}, panel_dim, width).value
                   : compiler::in_panels(claimer.graph, distinct, panel_dim, width, step);
  };
  return {right.graph, claimer.without_repeats(right.value, inner_dims(problem), pack)};
}

}  // namespace

bool needs_padding(const Claimer& claimer, const Contraction& problem) {
  for (size_t d = 0; problem.window && d < problem.window->padding.size(); ++d) {
    if (!known(problem.window->padding[d] == 0 &&
               reach(claimer, problem, d) <= claimer.operand(0).sizes()[d + 2]))
      return true;
  }
  return false;
}

Expr padded(const Claimer& claimer, const Contraction& problem, Expr x, int64_t outside) {
  if (!needs_padding(claimer, problem)) return x;
  Shape before(2);
  Shape sizes = x.sizes();
  for (size_t d = 0; d < problem.tap_axes.size(); ++d) {
    before.push_back(problem.window.value().padding[d]);
    sizes[d + 2] = reach(claimer, problem, d);
  }
  return {x.graph, x.graph->pad(x.value, before, sizes, Element::from_int(outside, x.dtype()))};
}

Expr add_tiles(const Claimer& claimer, const Contraction& problem, ir::Contraction op,
               const std::vector<Expr>& operands, DType dtype, int64_t tile) {
  Expr left = operands[0];
  const size_t rank = claimer.node.sizes.size();
  const ir::DimOrder order = op.window ? with_innermost(rank, 1) : ir::row_major(rank);
  bool any_strides = !op.window;
  if (op.window) {
    const int64_t few = claimer.target.tuning.products.few_channels;
    const Sym& channels = left.sizes()[1];
    any_strides = !op.grouping && known(channels < few);
    const bool narrow = any_strides || (!op.grouping && op.window->groups > 1 &&
                                        known(channels <= few * op.window->groups));
    if (narrow) left = padded(claimer, problem, left, op.outside);
    if (narrow || !needs_padding(claimer, problem)) op.window->padding.clear();
  }
  std::vector inputs{any_strides && op.step == 1
                         ? left.stored(Need::Strided).value
                         : claimer.graph.stage(left.value, Need::UnitStride, order)};
  for (const Expr& each : std::span(operands).subspan(1)) inputs.push_back(each.value);
  return {left.graph, claimer.graph.add({ir::Composite{std::move(op), {{order, tile}}},
                                         std::move(inputs), dtype, claimer.node.sizes})};
}

Expr add_product(const Claimer& claimer, const Contraction& problem, const Microkernel& microkernel,
                 Expr left, Expr right, int64_t outside) {
  const int64_t step = microkernel.step;
  const int64_t tile = claimer.tile_width(problem.columns, microkernel);
  right = packed(claimer, problem, right, tile, step);
  const size_t depth_dim = problem.window ? 1 : left.sizes().size() - 1;
  left = left.to(microkernel.types.left)
             .with_length(depth_dim, sym::ceil_div(left.sizes()[depth_dim], step) * step);
  return add_tiles(claimer, problem, {.window = problem.window, .step = step, .outside = outside},
                   {left, right}, microkernel.types.accumulator, tile);
}

ir::Value multiply_floats(const Claimer& claimer, const Contraction& problem) {
  compiler::ContractionTypes types = problem.types;
  Expr right = claimer.operand(1);
  if (is_encoded(claimer, right.value, inner_dims(problem)))
    right = right.to(types.right = types.accumulator);
  if (!takes_steps(problem, microkernel_for(types, claimer.target))) types.left = types.accumulator;
  return add_product(claimer, problem, microkernel_for(types, claimer.target), claimer.operand(0),
                     right)
      .value;
}

}  // namespace wick::cpu
