// An exported program, as plain data.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "wick/base/precision.h"
#include "wick/formats/containers/json.h"
#include "wick/runtime/executor.h"
#include "wick/tensor/argument.h"

namespace wick::formats {

struct Graph;

/// What a node takes or gives.
struct Operand {
  /// A tensor or a number that the graph computes.
  struct Named {
    std::string name;
  };
  /// An operator, named as in `Node::target`.
  struct Target {
    std::string name;
  };
  /// Something that wick has no value for, such as a float8 dtype. It matters only if it is used.
  struct Unsupported {
    std::string what;
  };
  /// An integer that int64 cannot hold. What it stands for depends on where it is used.
  struct Wide {
    double nearest;
    /// Its value, if uint64 holds that.
    std::optional<uint64_t> bits;
  };
  using List = std::vector<Operand>;
  using Subgraph = std::shared_ptr<const Graph>;

  std::variant<Argument, Named, List, Subgraph, Target, Unsupported, Wide> value;
};

struct Node {
  /// "aten.add.Tensor", "higher_order.cond" or "_operator.floordiv".
  std::string target;
  /// With their parameters' names. A higher-order operator's positional ones have none.
  std::vector<std::pair<std::string, Operand>> inputs;
  Operand::List outputs;
};

/// What a tensor was during the export.
struct Recorded {
  DType dtype;
  /// Its dimensions from the outermost in memory to the innermost, if the archive tells.
  std::optional<std::vector<int64_t>> order;
  /// In the export's example, unless one came from data.
  std::optional<std::vector<int64_t>> sizes;
};

struct Graph {
  Operand::List inputs;
  std::vector<Node> nodes;
  Operand::List outputs;
  /// By name.
  std::unordered_map<std::string, Recorded> tensors;
};

/// A size or an integer input.
struct Extent {
  /// In the syntax of `parse_expression`.
  std::string expression;
  /// Its value during the export, if that was recorded.
  std::optional<int64_t> example;
};

/// A leaf of the call's arguments that can differ between calls.
struct UserInput {
  /// Among the graph's inputs.
  size_t position = 0;
  DType dtype = DType::Int64;
  /// An integer is described by one size.
  bool is_integer = false;
  std::vector<Extent> sizes;
  /// The order of the example's dimensions in memory. A gap or a repeat in the example was an
  /// accident of that one call, so it is not kept.
  std::vector<int64_t> order;
};

/// A parameter, a buffer or a constant.
struct Weight {
  /// Among the graph's inputs.
  size_t position = 0;
  std::string name;
  bool is_parameter = false;
  Tensor tensor;
  /// Whether it was given other values than the archive's.
  bool is_replaced = false;
};

/// An output of the graph that is the new value of one of its inputs.
struct Mutation {
  size_t output;
  size_t input;
};

/// The nesting of a call's arguments or result.
struct Tree {
  /// The Python class, such as "builtins.tuple"; empty for a leaf.
  std::string type;
  bool is_named_tuple = false;
  std::vector<Tree> children;
  /// A named tuple's, if they were recorded.
  std::vector<std::string> fields;
  /// Whatever else the class chose to record, such as a dict's keys.
  Json context;
};

struct Program {
  Graph graph;
  std::vector<Weight> weights;
  std::vector<UserInput> user_inputs;
  std::vector<Mutation> mutations;

  /// The pair (args, kwargs), and the graph input for each of its leaves.
  Tree arguments;
  std::vector<size_t> argument_leaves;
  /// The names of args and then of kwargs, if they were recorded.
  std::vector<std::string> argument_names;
  /// The result, and the graph output for each of its leaves.
  Tree result;
  std::vector<size_t> result_leaves;

  /// Bounds on expressions, and conditions on the arguments; both for `parse_expression`.
  std::vector<std::pair<std::string, sym::Range>> ranges;
  std::vector<std::string> guards;

  /// A `TorchFile` with (args, kwargs); empty if the archive has none.
  Buffer sample_inputs;
  /// The whole file; empty if the program did not come from one.
  Buffer archive;
  /// Which of that file's programs it is.
  std::string name;
  /// The weights that are state even if it only reads them, since other programs write to them.
  std::vector<std::string> shared_state;
  /// What it draws random numbers from, if not the default generator.
  std::optional<Generator> generator;
  /// Where it is to run. Its weights stay in the host's memory, and are copied from there.
  Device device = Device::Cpu;
  /// Its threads, if not the process's.
  std::optional<Executor> executor;
  /// What its float32 weights are reduced to, but for those whose names match these patterns.
  std::optional<Precision> precision;
  std::vector<std::string> keep_float32;
};

}  // namespace wick::formats
