// A convolution becomes a tiled product, three steps of Winograd's method, or a plain sum.
#include "wick/backends/cpu/claims/claims.h"
#include "wick/backends/cpu/claims/winograd.h"

namespace wick::cpu {
namespace {

using ir::ScalarOp;
using ir::Value;
using Need = ir::Stage::Need;

// With fewer channels than this, choosing each tap's row would cost more than its products.
constexpr int64_t few_channels = 8;

class ConvolutionClaim {
 public:
  explicit ConvolutionClaim(const Claimer& claimer)
      : claimer_(claimer), graph_(claimer.graph), node_(claimer.node) {}

  Value run(ir::Convolution convolution) {
    Value x = claimer_.widen(node_.inputs[1]);
    const Value weight = crop_kernel(node_.inputs[2], sizes(x), convolution);
    const Shape& kernel = sizes(weight);
    const size_t rank = kernel.size();
    const Sym columns = kernel[0] / convolution.groups;
    if (convolution.groups > 1 && kernel[1].is(1) && known(columns < claimer_.target.lanes))
      return depthwise(x, weight, convolution);
    if (const std::optional<Value> fast = winograd(claimer_, x, weight, convolution)) return *fast;

    const ir::DimOrder channels_last = with_innermost(rank, 1);
    const bool narrow = known(sizes(x)[1] < few_channels);
    if (narrow || !needs_padding(sizes(x), kernel, convolution)) {
      x = narrow ? padded(x, kernel, convolution) : x;
      convolution.padding.clear();
    }
    x = narrow ? graph_.stage(x, Need::Strided, ir::row_major(rank))
               : graph_.stage(x, Need::UnitStride, channels_last);

    // [group, tap..., channel, column]
    Shape matrix{convolution.groups};
    matrix.insert(matrix.end(), kernel.begin() + 2, kernel.end());
    matrix.insert(matrix.end(), {kernel[1], columns});
    const sym::Index at = sym::axes_of(matrix);
    sym::Index source{at[0] * columns + at.back(), at[rank - 1]};
    source.insert(source.end(), at.begin() + 1, at.end() - 2);
    const int64_t tile = claimer_.tile_width(columns);
    const Value packed =
        claimer_.pack(graph_.view(weight, matrix, source), static_cast<int64_t>(rank) - 1, tile);
    return claimer_.add(convolution, {x, packed}, node_.sizes, {channels_last, tile});
  }

 private:
  const Shape& sizes(Value value) const { return graph_[value].sizes; }

  /// How far the windows reach along a spatial dimension, counting the padding before it.
  Sym reach(const Shape& kernel, const ir::Convolution& convolution, size_t d) const {
    return (node_.sizes[d + 2] - 1) * convolution.stride[d] +
           (kernel[d + 2] - 1) * convolution.dilation[d] + 1;
  }

  bool needs_padding(const Shape& input, const Shape& kernel,
                     const ir::Convolution& convolution) const {
    for (size_t d = 0; d < convolution.padding.size(); ++d) {
      if (!known(convolution.padding[d] == 0 && reach(kernel, convolution, d) <= input[d + 2]))
        return true;
    }
    return false;
  }

  Value padded(Value x, const Shape& kernel, const ir::Convolution& convolution) {
    if (!needs_padding(sizes(x), kernel, convolution)) return x;
    Shape before(2);
    Shape shape = sizes(x);
    for (size_t d = 0; d < convolution.padding.size(); ++d) {
      before.push_back(convolution.padding[d]);
      shape[d + 2] = reach(kernel, convolution, d);
    }
    return graph_.pad(x, before, shape, Element::from_int(0, node_.dtype));
  }

  /// Drops the taps that see only padding at every position.
  Value crop_kernel(Value weight, const Shape& input, ir::Convolution& convolution) {
    Shape kernel = sizes(weight);
    sym::Index first(kernel.size());
    for (size_t d = 0; d < convolution.padding.size(); ++d) {
      Sym& padding = convolution.padding[d];
      const int64_t dilation = convolution.dilation[d];
      const Sym begin = sym::max(
          sym::ceil_div(padding - (node_.sizes[d + 2] - 1) * convolution.stride[d], dilation), 0);
      const Sym end = sym::min((input[d + 2] - 1 + padding) / dilation + 1, kernel[d + 2]);
      if (!begin.is_constant() || !end.is_constant() || !known(begin < end)) continue;
      first[d + 2] = begin;
      kernel[d + 2] = end - begin;
      padding -= begin * dilation;
    }
    sym::Index source = sym::axes_of(kernel);
    for (size_t d = 0; d < source.size(); ++d) source[d] += first[d];
    return graph_.view(weight, kernel, source);
  }

  /// A plain sum over the window, with the weights laid out for lanes that run over channels.
  Value depthwise(Value x, Value weight, const ir::Convolution& convolution) {
    const Shape& kernel = sizes(weight);
    const size_t rank = kernel.size();
    Shape domain = node_.sizes;
    domain.insert(domain.end(), kernel.begin() + 2, kernel.end());
    const sym::Index at = sym::axes_of(domain);
    sym::Index in_input{at[0], at[1] / (kernel[0] / convolution.groups)};
    sym::Index in_kernel{at[1], 0};
    std::vector<int64_t> taps;
    for (size_t d = 0; d + 2 < rank; ++d) {
      in_input.push_back(at[d + 2] * convolution.stride[d] +
                         at[rank + d] * convolution.dilation[d]);
      in_kernel.push_back(at[rank + d]);
      taps.push_back(static_cast<int64_t>(rank + d));
    }
    const Value staged =
        graph_.stage(claimer_.widen(weight), Need::UnitStride, with_innermost(rank, 0));
    const Value products =
        graph_.map(ScalarOp::Mul, {graph_.view(padded(x, kernel, convolution), domain, in_input),
                                   graph_.view(staged, domain, in_kernel)});
    return graph_.reshape(graph_.reduce(ScalarOp::Add, products, taps), node_.sizes);
  }

  const Claimer& claimer_;
  ir::Graph& graph_;
  const ir::Node& node_;
};

}  // namespace

Value claim(const Claimer& claimer, const ir::Convolution& convolution) {
  return ConvolutionClaim(claimer).run(convolution);
}

}  // namespace wick::cpu
