#include "wick/backends/cpu/claim.h"

#include <algorithm>

namespace wick::cpu {
namespace {

using ir::Node;
using ir::ScalarOp;
using ir::Value;
using Need = ir::Stage::Need;

// With fewer rows or columns than this, a plain reduction beats packing and tiling.
constexpr int64_t few = 4;
// With fewer channels than this, choosing each tap's row would cost more than its products.
constexpr int64_t few_channels = 8;

ir::DimOrder with_innermost(size_t rank, int64_t dim) {
  ir::DimOrder order = ir::row_major(rank);
  std::rotate(order.begin() + dim, order.begin() + dim + 1, order.end());
  return order;
}

class Claimer {
 public:
  Claimer(ir::Graph& graph, const Node& node, bool generic, const Target& target)
      : graph_(graph), node_(node), generic_(generic), target_(target) {}

  std::optional<Value> operator()(const ir::MatMul& matmul) {
    const Value a = node_.inputs[1];
    const Value b = node_.inputs[2];
    const Shape& right = sizes(b);
    const Sym rows = right.size() == 2 ? product({node_.sizes.begin(), node_.sizes.end() - 1})
                                       : node_.sizes.end()[-2];
    if (known(right.back() < few) || (known(rows < few) && !is_weight(b))) return std::nullopt;
    const int64_t tile = tile_width(right.back());
    const Value packed =
        without_repeats(b, 2, [&](Value distinct) { return pack(distinct, 1, tile); });
    const Value left = graph_.stage(widen(a), Need::Strided, ir::row_major(sizes(a).size()));
    return claimed(matmul, {left, packed}, ir::row_major(node_.sizes.size()), tile);
  }

  std::optional<Value> operator()(ir::Convolution convolution) {
    Value x = widen(node_.inputs[1]);
    const Value weight = crop_kernel(node_.inputs[2], sizes(x), convolution);
    const Shape& kernel = sizes(weight);
    const size_t rank = kernel.size();
    const Sym columns = kernel[0] / convolution.groups;
    if (convolution.groups > 1 && kernel[1].is(1) && known(columns < target_.lanes))
      return depthwise(x, weight, convolution);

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
    const int64_t tile = tile_width(columns);
    const Value packed =
        pack(graph_.view(weight, matrix, source), static_cast<int64_t>(rank) - 1, tile);
    return claimed(convolution, {x, packed}, channels_last, tile);
  }

  std::optional<Value> operator()(const ir::Attention& attention) {
    const size_t rank = node_.sizes.size();
    const auto query_dim = static_cast<int64_t>(rank) - 2;
    const Sym& queries = node_.sizes[query_dim];
    if (node_.dtype != DType::Float32 || known(queries < few)) return std::nullopt;
    std::vector<Value> operands{node_.inputs.begin() + 1, node_.inputs.end()};
    for (size_t i = 0; i < 3; ++i)
      operands[i] = graph_.stage(operands[i], Need::Strided, ir::row_major(rank));
    if (operands.size() > 4) {
      // Lanes run over queries.
      operands[4] = without_repeats(operands[4], 0, [&](Value distinct) {
        return graph_.stage(distinct, Need::UnitStride, with_innermost(rank, query_dim));
      });
    }
    // Heads inside queries is what the projection that follows will read.
    ir::DimOrder order = ir::row_major(rank);
    if (rank == 4) std::swap(order[1], order[2]);
    const int64_t vectors = queries.is_constant() && !generic_
                                ? sym::ceil_div(queries, target_.lanes).value()
                                : most_vectors();
    return claimed(attention, operands, order, std::min(vectors, most_vectors()) * target_.lanes);
  }

 private:
  const Shape& sizes(Value value) const { return graph_[value].sizes; }
  Value widen(Value value) { return graph_.map(ScalarOp::Cast, {value}, node_.dtype); }
  int64_t most_vectors() const { return target_.vectors(node_.dtype) / 8; }

  Value claimed(decltype(ir::Composite::op) op, std::vector<Value> operands, ir::DimOrder order,
                int64_t tile) {
    return graph_.add({ir::Composite{std::move(op), {{std::move(order), tile}}},
                       std::move(operands), node_.dtype, node_.sizes});
  }

  bool is_weight(Value value) const {
    const Node& node = graph_[value];
    if (const auto* input = node.as<ir::Input>()) return input->constant;
    return (node.is_view() || (node.is<ir::Map>() && node.inputs.size() == 1)) &&
           is_weight(node.inputs[0]);
  }

  /// The widest tile, unless a narrower one wastes markedly less on the last panel.
  int64_t tile_width(const Sym& columns) const {
    if (generic_ || !columns.is_constant()) return most_vectors() * target_.lanes;
    const auto cost = [&](int64_t vectors) {
      const int64_t panels = sym::ceil_div(columns, vectors * target_.lanes).value();
      return static_cast<double>(panels) * (static_cast<double>(vectors) + 0.25);
    };
    int64_t best = most_vectors();
    for (int64_t vectors = best - 1; vectors > 0; --vectors)
      best = cost(vectors) < cost(best) ? vectors : best;
    return best * target_.lanes;
  }

  /// Applies `prepare` with the broadcast dimensions, but for the last `kept`, shrunk to size 1.
  Value without_repeats(Value value, size_t kept, const std::function<Value(Value)>& prepare) {
    if (!graph_[value].is_view()) return prepare(value);
    const Shape& full = sizes(value);
    const sym::Index& source = graph_[value].as<ir::Reindex>()->source.index;
    const sym::Index axes = sym::axes_of(full);
    Shape distinct = full;
    for (size_t d = 0; d + kept < full.size(); ++d) {
      const auto moves = [&](const Sym& position) { return sym::depends_on(position, axes[d]); };
      if (!axes[d].is_constant() && std::ranges::none_of(source, moves)) distinct[d] = 1;
    }
    const Value prepared = prepare(graph_.view(value, distinct, sym::axes_of(distinct)));
    Shape repeated = sizes(prepared);
    std::copy(full.begin(), full.end() - static_cast<int64_t>(kept), repeated.begin());
    return graph_.view(prepared, repeated, sym::axes_of(sizes(prepared)));
  }

  /// [batch..., inner..., column] to [batch..., panel, inner..., tile], with `inner` such
  /// dimensions.
  Value pack(Value matrix, int64_t inner, int64_t tile) {
    Shape shape = sizes(matrix);
    const Sym panels = sym::ceil_div(shape.back(), tile);
    shape.back() = panels * tile;
    const Value whole =
        graph_.pad(matrix, Shape(shape.size()), shape, Element::from_int(0, graph_[matrix].dtype));
    const int64_t panel_dim = std::ssize(shape) - 1 - inner;
    shape.back() = tile;
    shape.insert(shape.begin() + panel_dim, panels);
    sym::Index source = sym::axes_of(shape);
    source.back() += source[panel_dim] * tile;
    source.erase(source.begin() + panel_dim);
    return graph_.stage(graph_.view(whole, shape, source), Need::Dense,
                        ir::row_major(shape.size()));
  }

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
    const Value staged = graph_.stage(widen(weight), Need::UnitStride, with_innermost(rank, 0));
    const Value products =
        graph_.map(ScalarOp::Mul, {graph_.view(padded(x, kernel, convolution), domain, in_input),
                                   graph_.view(staged, domain, in_kernel)});
    return graph_.reshape(graph_.reduce(ScalarOp::Add, products, taps), node_.sizes);
  }

  ir::Graph& graph_;
  const Node& node_;
  bool generic_;
  const Target& target_;
};

}  // namespace

std::optional<Value> claim(ir::Graph& graph, const Node& composite, bool generic,
                           const Target& target) {
  // A definition that has folded to a constant has an operand with no elements.
  if (!is_floating(composite.dtype) || graph[composite.inputs[0]].is<ir::Fill>())
    return std::nullopt;
  return std::visit(Claimer(graph, composite, generic, target), composite.as<ir::Composite>()->op);
}

}  // namespace wick::cpu
