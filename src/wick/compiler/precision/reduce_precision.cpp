// Decides what `precision=` means for each layer. The choice of integers rests on sizes alone, so
// every processor rounds the same layers in the same way.
#include <algorithm>
#include <set>
#include <span>

#include "wick/compiler/graph/rewriting.h"
#include "wick/compiler/passes.h"
#include "wick/compiler/precision/rounding.h"
#include "wick/compiler/problems/contraction.h"
#include "wick/compiler/problems/encodings.h"

namespace wick::compiler {
namespace {

using ir::Expr;
using ir::Node;
using ir::Value;

constexpr int64_t usual_group = 64;
constexpr int64_t fine_group = 32;
constexpr int64_t smallest_group = 16;

/// Which nodes come from the first convolution of an image alone. Their channels still carry large
/// offsets, which the next layer cancels, and all later layers amplify what is lost there.
std::vector<bool> find_first_features(const ir::Graph& graph, const Tuning& tuning) {
  std::vector<bool> found(graph.size());
  for (Value value = 0; value < graph.size(); ++value) {
    const Node& node = graph[value];
    if (is_contraction(node)) {
      const Contraction problem = Contraction::of(graph, node);
      found[value] =
          problem.window && known(problem.batches * problem.depth < tuning.products.few_channels);
    } else if (!graph.is_constant(value) && !node.inputs.empty()) {
      found[value] = std::ranges::all_of(
          node.inputs, [&](Value input) { return found[input] || graph.is_constant(input); });
    }
  }
  return found;
}

class Reducer {
 public:
  Reducer(const ir::Graph& graph, Precision precision, const Target& target, const Options& options)
      : old_(graph),
        precision_(precision),
        target_(target),
        tuning_(target.tuning.precision),
        options_(options),
        is_first_feature_(find_first_features(graph, target.tuning)),
        generates_text_(std::ranges::any_of(graph, [&](const Node& node) {
          return is_contraction(node) && scores_vocabulary(Contraction::of(graph, node));
        })) {}

  Value add(ir::Graph& graph, Value old, Node node) const {
    // A product of constants runs once, at load.
    if (is_contraction(node) && !old_.is_constant(old) && is_weight(graph, node.inputs[2]))
      reduce_layer(graph, node, is_first_feature_[old_[old].inputs[1]]);
    if (const auto* composite = node.as<ir::Composite>();
        composite != nullptr && std::holds_alternative<ir::Attention>(composite->op))
      reduce_attention(graph, node);
    const bool gathers = node.is<ir::Reindex>() && !node.is_view();
    if (gathers && is_table(graph, node.inputs[0])) return gather_from_narrow_table(graph, node);
    return graph.add(std::move(node));
  }

 private:
  bool scores_vocabulary(const Contraction& problem) const {
    return !problem.window && known(problem.columns >= tuning_.vocabulary);
  }

  /// A constant that comes from floats, none of which the caller wants kept.
  bool is_weight(const ir::Graph& graph, Value value) const {
    const DType dtype = graph[value].dtype;
    if (!graph.is_constant(value) || compute_type(dtype) != DType::Float32) return false;
    bool is_stored = false;
    for (std::set<Value> waiting{value}; !waiting.empty();) {
      const Node& node = graph[waiting.extract(std::prev(waiting.end())).value()];
      waiting.insert(node.inputs.begin(), node.inputs.end());
      const auto* input = node.as<ir::Input>();
      if (input == nullptr) continue;
      const bool is_quantised = is_integer(node.dtype) && size_of(node.dtype) == 1;
      if (is_quantised || std::ranges::count(options_.kept_in_float32, input->slot) > 0)
        return false;
      is_stored = true;
    }
    return is_stored;
  }

  void reduce_layer(ir::Graph& graph, Node& node, bool reads_first_features) const {
    const Contraction problem = Contraction::of(graph, node);
    const ir::Grouping grouping = grouping_for(problem);
    const Sym reuse = problem.columns * problem.taps;
    const bool pays =
        known(problem.depth >= smallest_group && reuse * grouping.size >= tuning_.group_products) &&
        !known(problem.batches * problem.rows * problem.depth * reuse < tuning_.launch_products);
    if (!pays || (problem.window && reads_first_features)) return;
    if (precision_ != Precision::BFloat16) {
      // The channels of a convolution's groups are neighbours, with no room for padding.
      if (!problem.window || problem.batches.is(1) || (problem.depth % grouping.size).is(0))
        std::get<ir::Contraction>(std::get<ir::Composite>(node.primitive).op).grouping = grouping;
    } else if (problem.types.right == DType::Float32) {
      const auto narrow = [&](Value& x) { x = Expr{&graph, x}.to(DType::BFloat16).value; };
      narrow(node.inputs[2]);
      // Without an instruction for them, rounding the activations would only add time and error.
      if (target_.has(Capability::BFloat16Dot)) narrow(node.inputs[1]);
    }
  }

  /// Not of a cache, all of which would be rounded again at each call. Attention has no name to be
  /// spared by, so it stays in float32 whenever any weight does.
  void reduce_attention(ir::Graph& graph, Node& node) const {
    const auto rows = [&](size_t input) { return graph[node.inputs[input]].sizes.end()[-2]; };
    if (precision_ != Precision::BFloat16 || !target_.has(Capability::BFloat16Dot) ||
        graph[node.inputs[1]].dtype != DType::Float32 || !known(rows(2) <= rows(1)) ||
        !options_.kept_in_float32.empty())
      return;
    for (Value& operand : std::span(node.inputs).subspan(1, 3))
      operand = Expr{&graph, operand}.to(DType::BFloat16).value;
  }

  ir::Grouping grouping_for(const Contraction& problem) const {
    // Convolutions reuse their few weights, so 4 bits would add error and save no time.
    const bool nibbles =
        precision_ == Precision::Int4 && !problem.window && !scores_vocabulary(problem);
    const bool is_fine = nibbles || (generates_text_ && !problem.window);
    const int64_t depth = problem.depth.value();
    int64_t size = is_fine ? fine_group : usual_group;
    // In a shallow layer one large channel would spoil all the others, and most of all early in a
    // network, where an image has more pixels than channels.
    if (known(problem.taps * depth <= usual_group)) {
      const bool is_early =
          problem.window && !known(problem.rows < problem.row_axes[0] * problem.columns);
      size = is_early && depth > fine_group ? smallest_group : fine_group;
    }
    const auto padded = [&](int64_t group) { return (depth + group - 1) / group * group; };
    while (size > smallest_group && padded(size / 2) < padded(size) &&
           static_cast<double>(padded(size) - depth) >
               tuning_.most_padding * static_cast<double>(depth))
      size /= 2;
    return {size, nibbles ? 4 : 8, is_fine && precision_ == Precision::Int8};
  }

  bool is_table(const ir::Graph& graph, Value value) const {
    const Node& table = graph[value];
    return table.sizes.size() == 2 && table.dtype == DType::Float32 && is_weight(graph, value) &&
           known(table.sizes[0] >= tuning_.least_table_rows) &&
           (table.sizes[1] % smallest_group).is(0);
  }

  /// A table has 8 bits at the least: a call reads few of its rows, and all that follows rests on
  /// them.
  Value gather_from_narrow_table(ir::Graph& graph, const Node& node) const {
    const Expr table{&graph, node.inputs[0]};
    const auto gather = [&](Expr narrow, int64_t columns_each) {
      Node same = node;
      same.inputs[0] = narrow.stored().value;
      same.dtype = narrow.dtype();
      Sym& column = std::get<ir::Reindex>(same.primitive).source.index[1];
      column = column / columns_each;
      return Expr{&graph, graph.add(std::move(same))}.to(DType::Float32);
    };
    if (precision_ == Precision::BFloat16) return gather(table.to(DType::BFloat16), 1).value;
    const Shape& sizes = table.sizes();
    const int64_t group = (sizes[1] % fine_group).is(0) ? fine_group : smallest_group;
    const Rounded rounded = round_table(table.reshape({sizes[0], sizes[1] / group, group, 1}));
    return (gather(rounded.integers.to(DType::Int8).reshape(sizes), 1) *
            gather(rounded.scales.reshape({sizes[0], sizes[1] / group}), group))
        .value;
  }

  const ir::Graph& old_;
  Precision precision_;
  const Target& target_;
  const Tuning::Precision& tuning_;
  const Options& options_;
  std::vector<bool> is_first_feature_;
  bool generates_text_;
};

}  // namespace

ir::Graph reduce_precision(ir::Graph graph, const Target& target, const Options& options) {
  if (!options.precision || options.generic_kernels) return graph;
  const Reducer reducer(graph, *options.precision, target, options);
  return rewrite_by_value(graph, std::bind_front(&Reducer::add, &reducer));
}

}  // namespace wick::compiler
