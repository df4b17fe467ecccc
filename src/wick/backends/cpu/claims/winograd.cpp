#include "wick/backends/cpu/claims/winograd.h"

#include <algorithm>
#include <cmath>

#include "wick/backends/cpu/schedules/blocking.h"
#include "wick/compiler/problems/encodings.h"
#include "wick/sym/bindings.h"

namespace wick::cpu {
namespace {

using ir::Value;
using Matrix = std::vector<std::vector<double>>;
using Need = ir::Stage::Need;

constexpr int64_t taps = 3;

/// Toom-Cook interpolation, at some points and infinity.
struct Method {
  Matrix image, weights, result;
};

/// The coefficients of the product of (x - root), lowest first.
std::vector<double> with_roots(const std::vector<double>& roots, size_t length) {
  std::vector<double> coefficients(length);
  coefficients[0] = 1;
  for (const double root : roots) {
    for (size_t i = length; i-- > 0;)
      coefficients[i] = (i > 0 ? coefficients[i - 1] : 0) - root * coefficients[i];
  }
  return coefficients;
}

/// For blocks of `side` results, which is 2 or 4.
Method method_for(int64_t side) {
  // These have half the rounding error of the usual 1 and 2, and their powers are exact too.
  const std::vector<double> points =
      side == 2 ? std::vector<double>{0, 1, -1} : std::vector<double>{0, 0.75, -0.75, 1.5, -1.5};
  const size_t size = points.size() + 1;
  Method method{.result = Matrix(side)};
  for (const double point : points) {
    std::vector<double> others = points;
    std::erase(others, point);
    double scale = 1;
    for (const double other : others) scale /= point - other;
    method.image.push_back(with_roots(others, size));
    method.weights.push_back({scale, scale * point, scale * point * point});
    for (int64_t i = 0; i < side; ++i) method.result[i].push_back(std::pow(point, i));
  }
  method.image.push_back(with_roots(points, size));
  method.weights.push_back({0, 0, 1});
  for (int64_t i = 0; i < side; ++i) method.result[i].push_back(i + 1 == side ? 1 : 0);
  return method;
}

/// The side of the blocks that is fastest, or 0 if the direct product is. Transformed weights are
/// larger, so for a small image it is reading them that takes the time.
int64_t fastest_side(const compiler::Contraction& problem, const Shape& result,
                     const Target& target) {
  const Sym& channels = problem.depth;
  const Tuning::Winograd& tuning = target.tuning.winograd;
  const auto number = [](const Sym& size) { return static_cast<double>(sym::estimate(size)); };
  const double lanes = number(target.lanes);
  const double pairs = number(channels * result[1]);
  const auto cycles = [&](double products, double weights) {
    const auto [less, more] =
        std::minmax({products / (2 * lanes), weights * tuning.cycles_to_read_a_weight});
    return pairs * (more + less / 4);
  };
  const int64_t skipped = tiles_cross_images(problem, target) ? 2 : 0;
  const double at_once = number(microkernel_for(problem.types, target).step);
  double least = cycles(
      number(result[0] * (result[2] * taps - skipped) * (result[3] * taps - skipped)) / at_once,
      taps * taps * number(size_of(problem.types.right)) / sizeof(float));
  int64_t fastest = 0;
  for (const int64_t side : {2, 4}) {
    const double positions = std::pow(side + taps - 1, 2);
    const double products = positions * number(result[0] * sym::ceil_div(result[2], side) *
                                               sym::ceil_div(result[3], side));
    const double total = cycles(products, positions) + products * number(channels + result[1]) /
                                                           lanes *
                                                           tuning.cycles_to_transform_a_vector;
    if (total < least) std::tie(least, fastest) = std::pair(total, side);
  }
  return fastest;
}

class Steps {
 public:
  Steps(const Claimer& claimer, int64_t side, int64_t tile)
      : claimer_(claimer),
        graph_(claimer.graph),
        result_(claimer.node.sizes),
        method_(method_for(side)),
        side_(side),
        size_(side + taps - 1),
        blocks_{result_[0], sym::ceil_div(result_[2], side), sym::ceil_div(result_[3], side)},
        tile_(tile) {}

  Value run(Value x, Value weight, const Shape& padding) {
    const Value patches = cut_into_blocks(x, padding);
    const Value products =
        claimer_.add(ir::Contraction{}, {transform_image(patches), transform_weights(weight)},
                     {size_, size_, product(blocks_), result_[1]}, {ir::row_major(4), tile_});
    const Shape sizes = by_block(result_[1]);
    const sym::Index at = sym::axes_of(sizes);
    const Value blocks = graph_.view(
        products, sizes, {at[3], at[4], sym::flatten({at[0], at[1], at[2]}, blocks_), at[5]});
    return claimer_.add(ir::BlockTransform{method_.result, true}, {blocks, patches, weight},
                        result_, {with_innermost(4, 1)});
  }

 private:
  Shape by_block(const Sym& channels) const {
    return {blocks_[0], blocks_[1], blocks_[2], size_, size_, channels};
  }

  Value cut_into_blocks(Value x, const Shape& padding) {
    const Sym channels = claimer_.sizes(x)[1];
    const Value padded = graph_.pad(
        graph_.stage(x, Need::UnitStride, with_innermost(4, 1)), {0, 0, padding[0], padding[1]},
        {result_[0], channels, blocks_[1] * side_ + taps - 1, blocks_[2] * side_ + taps - 1},
        Element::from_int(0, DType::Float32));
    const sym::Index at = sym::axes_of(by_block(channels));
    return graph_.view(padded, by_block(channels),
                       {at[0], at[5], at[1] * side_ + at[3], at[2] * side_ + at[4]});
  }

  /// [size, size, block, channel]
  Value transform_image(Value blocks) {
    const Sym channels = claimer_.sizes(blocks).back();
    const Value transformed = claimer_.add(
        ir::BlockTransform{method_.image}, {blocks},
        {size_, size_, blocks_[0], blocks_[1], blocks_[2], channels}, {ir::row_major(6)});
    return graph_.stage(graph_.reshape(transformed, {size_, size_, product(blocks_), channels}),
                        Need::Dense, ir::row_major(4));
  }

  /// [size, size, panel, channel, tile], as a product's packed operand.
  Value transform_weights(Value weight) {
    const Sym channels = claimer_.sizes(weight)[1];
    const Sym panels = sym::ceil_div(result_[1], tile_);
    const Value padded = graph_.pad(weight, Shape(4), {panels * tile_, channels, taps, taps},
                                    Element::from_int(0, DType::Float32));
    const Shape sizes{panels, channels, taps, taps, tile_};
    const sym::Index at = sym::axes_of(sizes);
    const Value blocks = graph_.view(padded, sizes, {at[0] * tile_ + at[4], at[1], at[2], at[3]});
    return claimer_.add(ir::BlockTransform{method_.weights}, {blocks},
                        {size_, size_, panels, channels, tile_}, {ir::row_major(5)});
  }

  const Claimer& claimer_;
  ir::Graph& graph_;
  const Shape& result_;
  Method method_;
  int64_t side_;
  /// Of a block of the input, and of each transformed block.
  int64_t size_;
  Shape blocks_;
  int64_t tile_;
};

}  // namespace

std::optional<Value> winograd(const Claimer& claimer, const compiler::Contraction& problem, Value x,
                              Value weight) {
  const ir::Convolution& convolution = problem.window.value();
  const Shape& kernel = claimer.sizes(weight);
  const std::vector<int64_t> ones{1, 1};
  // Transformed weights are float32 and larger, which would undo a quantised archive's saving.
  const bool applies =
      claimer.target.tuning.winograd.is_allowed && convolution.stride == ones &&
      convolution.dilation == ones && convolution.groups == 1 && kernel[2].is(taps) &&
      kernel[3].is(taps) && claimer.node.dtype == DType::Float32 && claimer.is_weight(weight) &&
      !compiler::is_encoded(claimer.graph, weight, claimer.target.tuning.precision) &&
      known(sym::min(kernel[0], kernel[1]) >= claimer.target.lanes);
  const int64_t side = applies ? fastest_side(problem, claimer.node.sizes, claimer.target) : 0;
  if (side == 0) return std::nullopt;
  constexpr DType f32 = DType::Float32;
  const int64_t tile =
      claimer.tile_width(problem.columns, microkernel_for({f32, f32, f32}, claimer.target));
  return Steps(claimer, side, tile).run(x, claimer.convert(weight, f32), convolution.padding);
}

}  // namespace wick::cpu
