#include "wick/backends/cpu/claims/winograd.h"

#include <algorithm>
#include <cmath>

#include "wick/backends/cpu/schedules/blocking.h"
#include "wick/compiler/problems/encodings.h"
#include "wick/sym/bindings.h"

namespace wick::cpu {
namespace {

using ir::Expr;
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
  const Sym& height = result.end()[-2];
  const Sym& width = result.back();
  const Sym images = result.size() == 5 ? result[0] * result[2] : result[0];
  const Tuning::Winograd& tuning = target.tuning.winograd;
  const auto number = [](const Sym& size) { return static_cast<double>(sym::estimate(size)); };
  const double lanes = number(target.lanes);
  const double pairs = number(channels * result[1] * problem.taps / (taps * taps));
  const auto cycles = [&](double products, double weights) {
    const auto [less, more] =
        std::minmax({products / (2 * lanes), weights * tuning.cycles_to_read_a_weight});
    return pairs * (more + less / 4);
  };
  const int64_t skipped = tiles_cross_images(problem, target) ? 2 : 0;
  const double at_once = number(microkernel_for(problem.types, target).step);
  double least =
      cycles(number(images * (height * taps - skipped) * (width * taps - skipped)) / at_once,
             taps * taps * number(size_of(problem.types.right)) / sizeof(float));
  int64_t fastest = 0;
  for (const int64_t side : {2, 4}) {
    const double positions = std::pow(side + taps - 1, 2);
    const double products =
        positions * number(images * sym::ceil_div(height, side) * sym::ceil_div(width, side));
    const double total = cycles(products, positions) + products * number(channels + result[1]) /
                                                           lanes *
                                                           tuning.cycles_to_transform_a_vector;
    if (total < least) std::tie(least, fastest) = std::pair(total, side);
  }
  return fastest;
}

/// A volume's layers are images whose blocks lie side by side once transformed. So the taps across
/// layers are just more channels of the product.
class Steps {
 public:
  Steps(const Claimer& claimer, int64_t side, int64_t tile)
      : claimer_(claimer),
        graph_(claimer.graph),
        result_(claimer.node.sizes),
        method_(method_for(side)),
        side_(side),
        size_(side + taps - 1),
        is_volume_(result_.size() == 5),
        blocks_{result_[0], sym::ceil_div(result_.end()[-2], side),
                sym::ceil_div(result_.back(), side), is_volume_ ? result_[2] : 1},
        tile_(tile) {}

  Value run(Value x, Value weight, Shape padding) {
    if (!is_volume_) padding.insert(padding.begin(), 0);
    const Sym channels = claimer_.sizes(x)[1];
    const Sym layers = is_volume_ ? claimer_.sizes(weight)[2] : 1;
    const Expr patches = cut_into_blocks(
        as_volume(graph_.stage(x, Need::UnitStride, with_innermost(result_.size(), 1))), padding,
        blocks_[3] + layers - 1);
    const Shape kernel{result_[1], layers * channels, taps, taps};
    sym::Index at = sym::axes_of(kernel);
    weight = as_volume(weight)
                 .view(kernel, {at[0], at[1] % channels, at[1] / channels, at[2], at[3]})
                 .value;

    const Value left = transform_image(patches, kernel[1]);
    Shape sizes = claimer_.sizes(left);
    sizes.back() = result_[1];
    const Expr products{&graph_, claimer_.add(ir::Contraction{}, {left, transform_weights(weight)},
                                              sizes, {by_lines(sizes.size(), 1), tile_})};
    at = sym::axes_of(by_block(blocks_[3], result_[1]));
    const Expr blocks =
        products.view(by_block(blocks_[3], result_[1]),
                      {at[4], at[5], at[0] * blocks_[1] + at[1], at[2], at[3], at[6]});
    at = sym::axes_of(by_block(blocks_[3], kernel[1]));
    at[3] += at[6] / channels;
    at[6] = at[6] % channels;
    return claimer_.add(
        ir::BlockTransform{method_.result, true},
        {blocks.value, patches.view(by_block(blocks_[3], kernel[1]), at).value, weight}, result_,
        {with_innermost(result_.size(), 1)});
  }

 private:
  Shape by_block(const Sym& layers, const Sym& channels) const {
    return {blocks_[0], blocks_[1], blocks_[2], layers, size_, size_, channels};
  }
  /// For [size, size, line..., rest...]: all that a line of blocks needs lies together, so that the
  /// three steps can be a group.
  static ir::DimOrder by_lines(size_t rank, int64_t line_dims) {
    ir::DimOrder order = ir::row_major(rank);
    std::rotate(order.begin(), order.begin() + 2, order.begin() + 2 + line_dims);
    return order;
  }

  Expr as_volume(Value x) const {
    if (is_volume_) return {&graph_, x};
    Shape sizes = claimer_.sizes(x);
    sizes.insert(sizes.begin() + 2, 1);
    const sym::Index at = sym::axes_of(sizes);
    return Expr{&graph_, x}.view(sizes, {at[0], at[1], at[3], at[4]});
  }

  Expr cut_into_blocks(Expr x, const Shape& padding, const Sym& layers) {
    const Sym channels = x.sizes()[1];
    x.value = graph_.pad(x.value, {0, 0, padding[0], padding[1], padding[2]},
                         {result_[0], channels, layers, blocks_[1] * side_ + taps - 1,
                          blocks_[2] * side_ + taps - 1},
                         Element::from_int(0, DType::Float32));
    const sym::Index at = sym::axes_of(by_block(layers, channels));
    return x.view(by_block(layers, channels),
                  {at[0], at[6], at[3], at[1] * side_ + at[4], at[2] * side_ + at[5]});
  }

  /// [size, size, line, block, layer, depth]
  Value transform_image(Expr blocks, const Sym& depth) {
    const Sym layers = blocks.sizes()[3];
    const Sym channels = blocks.sizes().back();
    const ir::DimOrder order = by_lines(7, 2);
    const Value transformed =
        claimer_.add(ir::BlockTransform{method_.image}, {blocks.value},
                     {size_, size_, blocks_[0], blocks_[1], blocks_[2], layers, channels}, {order});
    const Shape sizes{size_, size_, blocks_[0] * blocks_[1], blocks_[2], blocks_[3], depth};
    const sym::Index at = sym::axes_of(sizes);
    return graph_.view(graph_.stage(transformed, Need::Dense, order), sizes,
                       {at[0], at[1], at[2] / blocks_[1], at[2] % blocks_[1], at[3],
                        at[4] + at[5] / channels, at[5] % channels});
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
  bool is_volume_;
  /// Images, blocks down and across, and layers.
  Shape blocks_;
  int64_t tile_;
};

}  // namespace

std::optional<Value> winograd(const Claimer& claimer, const compiler::Contraction& problem, Value x,
                              Value weight) {
  const ir::Convolution& convolution = problem.window.value();
  const Shape& kernel = claimer.sizes(weight);
  const std::vector<int64_t> ones(kernel.size() - 2, 1);
  // Transformed weights are float32 and larger, which would undo a quantised archive's saving.
  const bool applies =
      claimer.target.tuning.winograd.is_allowed && convolution.stride == ones &&
      convolution.dilation == ones && convolution.groups == 1 && kernel.size() > 3 &&
      kernel.end()[-2].is(taps) && kernel.back().is(taps) && claimer.node.dtype == DType::Float32 &&
      claimer.is_weight(weight) &&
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
