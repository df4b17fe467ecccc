// A convolution becomes a tiled product, three steps of Winograd's method, or a plain sum.
#include "wick/backends/cpu/claims/claims.h"
#include "wick/backends/cpu/claims/winograd.h"

namespace wick::cpu {
namespace {

using ir::ScalarOp;
using ir::Value;
using Need = ir::Stage::Need;

class ConvolutionClaim {
 public:
  explicit ConvolutionClaim(const Claimer& claimer)
      : claimer_(claimer), graph_(claimer.graph), node_(claimer.node) {}

  Value run(const compiler::Contraction& problem) {
    const Target& target = claimer_.target;
    ir::Convolution convolution = problem.window.value();
    Value x = claimer_.convert(node_.inputs[1], microkernel_for(problem.types, target).types.left);
    const Value weight = weights_of(graph_, problem, node_.inputs[2]);
    const Shape& kernel = sizes(weight);
    const size_t rank = kernel.size();
    if (convolution.groups > 1 && problem.depth.is(1) && known(problem.columns < target.lanes))
      return depthwise(x, weight, convolution);
    if (const std::optional<Value> fast = winograd(claimer_, problem, x, weight)) return *fast;

    const ir::DimOrder channels_last = with_innermost(rank, 1);
    const bool narrow = known(sizes(x)[1] < target.tuning.products.few_channels);
    if (narrow || !needs_padding(sizes(x), kernel, convolution)) {
      x = narrow ? padded(x, kernel, convolution) : x;
      convolution.padding.clear();
    }
    x = narrow ? graph_.stage(x, Need::Strided, ir::row_major(rank))
               : graph_.stage(x, Need::UnitStride, channels_last);
    const int64_t tile = claimer_.tile_width(problem);
    return claimer_.add(ir::Contraction{convolution}, {x, claimer_.packed(problem, tile)},
                        node_.sizes, {channels_last, tile});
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
    const Value staged = graph_.stage(claimer_.convert(weight, node_.dtype), Need::UnitStride,
                                      with_innermost(rank, 0));
    const Value products =
        graph_.map(ScalarOp::Mul, {graph_.view(padded(x, kernel, convolution), domain, in_input),
                                   graph_.view(staged, domain, in_kernel)});
    Value sums = graph_.reduce(ScalarOp::Add, products, taps);
    // A sum starts at +0 even if it has one term.
    if (sums == products)
      sums =
          graph_.map(ScalarOp::Add, {sums, graph_.fill(Element::from_int(0, node_.dtype), domain)});
    return graph_.reshape(sums, node_.sizes);
  }

  const Claimer& claimer_;
  ir::Graph& graph_;
  const ir::Node& node_;
};

}  // namespace

Value claim_convolution(const Claimer& claimer, const compiler::Contraction& problem) {
  return ConvolutionClaim(claimer).run(problem);
}

}  // namespace wick::cpu
