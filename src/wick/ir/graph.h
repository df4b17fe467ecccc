// The graph of primitives: a functional program over tensors that have sizes but no layout.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "wick/ir/scalar_op.h"
#include "wick/runtime/host/call.h"
#include "wick/runtime/plan/control_flow.h"
#include "wick/sym/assumptions.h"
#include "wick/sym/identity.h"
#include "wick/sym/index.h"

namespace wick::runtime {
struct Plan;
}

namespace wick::ir {

/// A node's position in its graph. A node's inputs come before it.
using Value = int32_t;

/// Dimensions from the outermost in memory to the innermost.
using DimOrder = std::vector<int64_t>;

struct Type {
  DType dtype;
  Shape sizes;
};

// The primitives. In their expressions, loop variable d is the position along dimension d.

/// A caller's storage, as one flat dimension.
struct Input {
  int64_t slot;
  /// Its elements are the same at every call.
  bool constant = false;
};

struct Fill {
  Element value;
};

/// An int64 or bool computed from the position and the symbols.
struct Iota {
  Sym value;
};

/// All inputs have the node's sizes.
struct Map {
  ScalarOp op;
};

/// An index into another tensor. With r dimensions to range over, variable r + k is the value of
/// the k-th position input, which is checked against `bounds[k]`.
struct IndexMap {
  sym::Index index;
  Shape bounds;
};

/// result[i] = input[source(i)]. Any further inputs are positions, which makes it a gather.
struct Reindex {
  IndexMap source;
};

/// result[i] = input[i - before] where that exists, and else the 0-d second input.
struct Pad {
  Shape before;
};

struct Concat {
  int64_t dim;
};

/// Inputs: base, updates, positions. The base with base[target(i)] = updates[i], or combined.
struct Scatter {
  IndexMap target;
  std::optional<ScalarOp> combiner;
};

/// The reduced dimensions remain, with size 1.
struct Reduce {
  ScalarOp combiner;
  std::vector<int64_t> dims;
};

struct Scan {
  ScalarOp combiner;
  int64_t dim;
};

/// Its input, placed in memory for a kernel that walks it by strides. If the input is already a
/// view of a buffer that is good enough, nothing is copied.
struct Stage {
  enum class Need : uint8_t {
    Strided,     ///< Linear in the innermost dimension of `order`.
    UnitStride,  ///< Contiguous in that dimension.
    Dense,       ///< Exactly `order`, from the start of a buffer.
  };
  Need need;
  DimOrder order;
};

struct GradientRule;

/// Its first input, as a value of its own. A gradient goes no further from here, except by the
/// rule, to the other inputs. Marks are gone before fusion.
struct Mark {
  std::shared_ptr<const GradientRule> rule;
};

// The composites. Their first input is their definition, the same value in other primitives. A back
// end that claims one drops that input; otherwise the definition takes the node's place.

struct MatMul {};

struct Convolution {
  std::vector<int64_t> stride;
  /// Empty in a claimed node whose windows all lie inside its input.
  Shape padding;
  std::vector<int64_t> dilation;
  int64_t groups;
};

/// Lets a contraction round both its operands to small integers, with a scale for each group of
/// neighbours along the depth.
struct Grouping {
  /// 16, 32 or 64.
  int64_t size;
  /// 8 or 4. The left operand has 8.
  int64_t weight_bits = 8;
  /// Rows so few that reading the weights takes the time also keep their rounding errors, in 8 more
  /// bits.
  bool refines = false;
};

/// What the compiler makes of both; `compiler/problems/contraction.h` says how to read it. The
/// second operand is a matrix cut into panels of columns: [batch..., panel, tap..., depth, column].
struct Contraction {
  std::optional<Convolution> window;
  std::optional<Grouping> grouping;
  /// In a claimed node: how many elements of the left operand each step along the depth takes, and
  /// what those outside it are.
  int64_t step = 1;
  int64_t outside = 0;
};

/// Rounds its operand [rows..., depth] for a contraction with this grouping. Only a back end adds
/// it, and the result's words are laid out as that back end's tiles read them.
struct Quantization {
  Grouping grouping;
};

/// Operands: query, key, value and the 0-d scale; perhaps a bias; then those of the flags below.
struct Attention {
  bool causal;
  /// A row whose scores are all -inf gives NaN, as a plain softmax does, rather than zeros.
  bool plain_softmax = false;
  /// An operand [batch..., L, S] multiplies the weights after the softmax.
  bool dropout = false;
  /// Queries and keys are several sequences end to end, each of which attends to itself alone. Two
  /// int64 operands hold where each begins among the queries and among the keys, and then the end.
  bool ragged = false;
  /// An int64 operand [batch...] counts the keys up to the last that the bias lets any query see.
  bool bounded = false;

  /// An operation on a score alone, or on a score and then a number.
  struct Step {
    ScalarOp op;
    std::optional<double> number;
  };
  /// What becomes of each scaled score before the bias is added, such as a soft cap.
  std::vector<Step> shaping;

  size_t operand_count(bool bias) const {
    return 4 + size_t{bias} + size_t{dropout} + 2 * size_t{ragged} + size_t{bounded};
  }
};

/// A step of a fast convolution, which only a back end adds: M B M' for each square block B of an
/// operand [blocks..., n, n, channels]. The result is [m, m, blocks..., channels] or, for blocks
/// [batch, down, across, layer], the image or the volume that they cover. That one also takes the
/// convolution's padded input and its weights, to sum directly what is not finite.
struct BlockTransform {
  std::vector<std::vector<double>> matrix;
  bool to_image = false;
};

struct Composite {
  std::variant<MatMul, Convolution, Contraction, Attention, BlockTransform, Quantization> op;

  /// What the back end settled when it took the node.
  struct Claim {
    /// The memory order that its kernel writes best.
    DimOrder order;
    /// The width of a register tile, which packed operands share.
    int64_t tile;
  };
  std::optional<Claim> claim;
};

class Graph;

/// A nested graph. Its first inputs are its parameters; the rest are inputs of the node it is in.
struct Region {
  std::shared_ptr<const Graph> graph;
  /// For each of those, its position among the node's inputs.
  std::vector<size_t> captures;
  /// What the compiler has made of it.
  std::shared_ptr<const runtime::Plan> plan;
};

using Branch = runtime::BranchOf<Region>;
using Loop = runtime::LoopOf<Region>;

/// A step that is not a kernel. It has no value of its own: `Result` nodes stand for its results.
struct Host {
  std::variant<runtime::HostFunction, Branch, Loop> action;
  std::vector<Type> results;
  std::vector<Sym> defines;
};

struct Result {
  int64_t position;
};

using Primitive = std::variant<Input, Fill, Iota, Map, Reindex, Pad, Concat, Scatter, Reduce, Scan,
                               Stage, Mark, Composite, Host, Result>;

struct Node {
  Primitive primitive;
  std::vector<Value> inputs;
  DType dtype = DType::Bool;
  Shape sizes;
  /// The operator that it came from, for profiles and errors.
  std::string origin;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&primitive);
  }
  template <class T>
  bool is() const {
    return std::holds_alternative<T>(primitive);
  }
  /// A `Reindex` that takes no position from data.
  bool is_view() const { return is<Reindex>() && inputs.size() == 1; }
};

struct Output {
  Value value;
  DimOrder order;
  /// The input whose storage receives it; without one it gets a new buffer.
  std::optional<int64_t> slot;
};

class Graph {
 public:
  /// Adds a node, or returns an existing value that is the same.
  Value add(Node node);

  Value fill(Element value, Shape sizes);
  Value map(ScalarOp op, std::vector<Value> inputs, std::optional<DType> result = {});
  Value view(Value input, Shape sizes, sym::Index source);
  Value reshape(Value input, Shape sizes);
  /// Swaps the last two dimensions.
  Value transpose(Value input);
  /// Grows or crops to `sizes`, with `before` elements of `value` ahead of each dimension.
  Value pad(Value input, Shape before, Shape sizes, Element value);
  Value reduce(ScalarOp combiner, Value input, std::vector<int64_t> dims);
  Value stage(Value input, Stage::Need need, DimOrder order);

  const Node& operator[](Value value) const { return nodes_[value]; }
  auto begin() const { return nodes_.begin(); }
  auto end() const { return nodes_.end(); }
  Value size() const { return static_cast<Value>(nodes_.size()); }

  /// Whether its elements are the same at every call, and so can be computed ahead.
  bool is_constant(Value value) const { return is_constant_[value]; }

  /// The origin of the nodes that are added from now on without one.
  std::string origin;
  std::vector<Output> outputs;
  std::vector<sym::Assertion> assertions;

 private:
  std::optional<Value> simplify(const Node& node);
  std::optional<Value> simplify_view(const Node& node);

  // A deque keeps references valid while nodes are added.
  std::deque<Node> nodes_;
  std::vector<bool> is_constant_;
  sym::IdentityMap<Value> by_identity_;
};

DimOrder row_major(size_t rank);
Shape dense_strides(const Shape& sizes, const DimOrder& order);

/// Whether the node is a view with its input's elements in the same row-major order.
bool is_reshape(const Graph& graph, const Node& node);

/// The node's sizes, with 1 for each dimension along which it only repeats its elements.
Shape distinct_sizes(const Graph& graph, Value value);

/// The graphs inside a step.
std::vector<const Region*> regions_of(const Host& host);

/// Which nodes the outputs and the symbols need.
std::vector<bool> live_nodes(const Graph& graph);

/// A new graph in which `replace` adds what stands for each live node, given that node with its
/// inputs already replaced.
Graph rewrite(const Graph& graph, const std::function<Value(Graph&, Node)>& replace);

/// Adds all that there is to it, but for a node's origin. A `Host` and a `Mark` are like no other.
void identify(sym::Identity& identity, const Node& node);
void identify(sym::Identity& identity, const Composite& composite);

std::string to_string(const Composite& composite);
std::string to_string(const Node& node);
std::string to_string(const Graph& graph);

/// Throws if a node's inputs do not fit it.
void verify(const Graph& graph);

}  // namespace wick::ir
