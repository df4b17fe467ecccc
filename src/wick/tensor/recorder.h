// The inside of a trace. It knows what each storage holds at this point of the program, as a value
// in a graph, and so turns views and writes into functional primitives.
#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "wick/ir/graph.h"
#include "wick/tensor/generator.h"
#include "wick/tensor/tensor.h"

namespace wick {

/// A storage that exists outside the graph.
struct External {
  /// The position of the declared input whose storage it is at each call.
  std::optional<size_t> input;
  /// Where that input began in its storage when it was traced, in bytes.
  int64_t offset = 0;
  /// Otherwise the storage itself.
  std::shared_ptr<Storage> captured;
  bool written = false;
};

/// The draws from one generator. A call binds the two symbols.
struct RandomStream {
  Generator generator;
  Sym seed;
  Sym offset;
  int64_t draws = 0;

  /// Takes one call's draws from the generator.
  void draw(sym::Bindings& bindings) const;
};

class Recorder {
 public:
  /// A storage's elements are those of `value`, laid out densely in `order`.
  struct Contents {
    std::shared_ptr<Storage> storage;
    ir::Value value;
    ir::DimOrder order;
    /// Its position in `externals`.
    std::optional<int64_t> slot;
  };

  /// Becomes this thread's recorder until it stops. With a parent it records a region of that.
  explicit Recorder(Recorder* parent = nullptr);
  ~Recorder() { stop(); }
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  void stop();

  static Recorder* active() { return innermost_; }
  /// Throws outside a trace.
  static Recorder& current();

  void declare_input(const Tensor& tensor);
  void declare_constant(const Tensor& tensor) { constants_.insert(tensor.storage()); }
  bool is_constant(const std::shared_ptr<Storage>& storage) const;

  ir::Value read(const Tensor& tensor);
  /// All of the tensor's storage, with its dimensions in the order of memory.
  ir::Value read_storage(const Tensor& tensor);
  void write(const Tensor& destination, ir::Value value);
  /// A tensor with a new storage that holds the value.
  Tensor wrap(ir::Value value, const ir::DimOrder& order);
  Tensor wrap(ir::Value value) { return wrap(value, ir::row_major(graph[value].sizes.size())); }

  /// Adds a host step, and a tensor for each of its results.
  std::vector<Tensor> add_host(ir::Host step, std::vector<ir::Value> inputs);

  /// Captures the storage if it is new to the trace.
  Contents& contents_of(const Tensor& tensor);
  const Contents* find(const Tensor& tensor) const;
  /// Those of each external, by slot.
  std::vector<const Contents*> external_contents() const;

  /// Notes that a tensor of the trace is there.
  void meet(Device place);

  Sym data_symbol(sym::Range range);
  RandomStream& stream_of(const Generator& generator);

  ir::Graph graph;
  sym::Assumptions assumptions;
  std::vector<External> externals;
  std::vector<RandomStream> streams;
  /// The scalar that each value has been read as, so that it is one symbol.
  std::map<ir::Value, Scalar> items;
  /// What is drawn from where an operator is given no generator.
  Generator generator = default_generator();
  /// Where new tensors are.
  Device device = Device::Cpu;
  /// Where the graph runs: on the one accelerator that any of its tensors is on.
  Device target = Device::Cpu;
  /// The graph may run many times in one call, and nothing tells those times apart.
  bool repeats = false;
  /// The steps of the loops around it, each of which draws random numbers of its own.
  Shape counters;

 private:
  Contents& add_external(const Tensor& tensor, External external);
  /// The index into the contents' value of each element of the tensor.
  sym::Index locate(const Tensor& tensor, const Contents& contents) const;
  /// What the storage holds, as elements that are as wide as the tensor's.
  Contents in_width_of(const Tensor& tensor);
  ir::Value reinterpret(ir::Value value, DType dtype);

  static inline thread_local Recorder* innermost_ = nullptr;
  Recorder* parent_;
  Recorder* previous_;
  std::unordered_map<const Storage*, Contents> contents_;
  std::unordered_set<std::shared_ptr<Storage>> constants_;
  size_t input_count_ = 0;
  int64_t symbol_count_ = 0;
};

/// A tensor with no elements in memory, which a trace can take as an input.
Tensor placeholder(DType dtype, const Shape& sizes, const Shape& strides, Device device);

/// A number as a 0-d value.
ir::Value number_value(ir::Graph& graph, const Scalar& number);

}  // namespace wick
