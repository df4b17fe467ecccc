// What makes two nodes the same. Each binding here fails to compile if its structure gains a field.
#include "wick/ir/graph.h"

namespace wick::ir {
namespace {

struct Fields {
  sym::Identity& identity;

  template <class... T>
  void operator()(const std::variant<T...>& held) const {
    identity.add(held.index());
    std::visit(*this, held);
  }

  template <class T>
  void operator()(const std::optional<T>& held) const {
    identity.add(held.has_value());
    if (held) (*this)(*held);
  }

  void operator()(const Input& p) const {
    const auto& [slot, constant] = p;
    identity.add(slot, constant);
  }
  void operator()(const Fill& p) const {
    const auto& [value] = p;
    identity.add(value);
  }
  void operator()(const Iota& p) const {
    const auto& [value] = p;
    identity.add(value);
  }
  void operator()(const Map& p) const {
    const auto& [op] = p;
    identity.add(op);
  }
  void operator()(const IndexMap& p) const {
    const auto& [index, bounds] = p;
    identity.add(index, bounds);
  }
  void operator()(const Pad& p) const {
    const auto& [before] = p;
    identity.add(before);
  }
  void operator()(const Concat& p) const {
    const auto& [dim] = p;
    identity.add(dim);
  }
  void operator()(const Reduce& p) const {
    const auto& [combiner, dims] = p;
    identity.add(combiner, dims);
  }
  void operator()(const Scan& p) const {
    const auto& [combiner, dim] = p;
    identity.add(combiner, dim);
  }
  void operator()(const Stage& p) const {
    const auto& [need, order] = p;
    identity.add(need, order);
  }
  void operator()(const Result& p) const {
    const auto& [position] = p;
    identity.add(position);
  }
  void operator()(const Convolution& p) const {
    const auto& [stride, padding, dilation, groups] = p;
    identity.add(stride, padding, dilation, groups);
  }
  void operator()(const Attention& p) const {
    const auto& [causal, plain_softmax, dropout, ragged, bounded, shaping] = p;
    identity.add(causal, plain_softmax, dropout, ragged, bounded, shaping.size());
    for (const auto& [op, number] : shaping) identity.add(op, number);
  }
  void operator()(const BlockTransform& p) const {
    const auto& [matrix, to_image] = p;
    identity.add(matrix, to_image);
  }
  void operator()(const Composite::Claim& p) const {
    const auto& [order, tile] = p;
    identity.add(order, tile);
  }
  void operator()(const Reindex& p) const {
    const auto& [source] = p;
    (*this)(source);
  }
  void operator()(const Scatter& p) const {
    const auto& [target, combiner] = p;
    (*this)(target);
    identity.add(combiner);
  }
  void operator()(const Contraction& p) const {
    const auto& [window, grouping, step, outside] = p;
    (*this)(window);
    (*this)(grouping);
    identity.add(step, outside);
  }
  void operator()(const Grouping& p) const {
    const auto& [size, weight_bits, refines] = p;
    identity.add(size, weight_bits, refines);
  }
  void operator()(const Quantization& p) const {
    const auto& [grouping] = p;
    (*this)(grouping);
  }
  void operator()(const Composite& p) const {
    const auto& [op, claim] = p;
    (*this)(op);
    (*this)(claim);
  }
  void operator()(const MatMul&) const { static_assert(std::is_empty_v<MatMul>); }
  void operator()(const Mark&) const {}
  void operator()(const Host&) const {}
};

}  // namespace

void identify(sym::Identity& identity, const Node& node) {
  const auto& [primitive, inputs, dtype, sizes, origin] = node;
  Fields{identity}(primitive);
  identity.add(inputs, dtype, sizes);
}

void identify(sym::Identity& identity, const Composite& composite) { Fields{identity}(composite); }

}  // namespace wick::ir
