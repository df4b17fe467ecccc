// Records what operators do as a graph, in place of running them.
#pragma once

#include <memory>

#include "wick/base/precision.h"
#include "wick/tensor/compiled.h"

namespace wick {
namespace compiler {
class FoldedConstants;
struct Target;
}  // namespace compiler
namespace ir {
class Graph;
}

/// While a trace lives, this thread's operators add to it. A real tensor that they meet and that
/// was not declared is captured: the compiled code reads and writes that very storage.
class Trace {
 public:
  struct Options {
    /// Pass sizes, strides and scalars to kernels as arguments, so that other shapes reuse them.
    bool generic_kernels = false;
    /// Keep the text for `Compiled::graph_text` and `kernels_text`.
    bool keep_text = false;
    /// Lets traces over the same constants share what is computed from them, such as packed
    /// weights.
    compiler::FoldedConstants* folded = nullptr;
    /// Takes the place of the default generator.
    std::optional<Generator> generator;
    /// Where new tensors are, unless their operators say otherwise.
    Device device = Device::Cpu;
    /// A CPU in place of this machine's. The code may not be able to run here.
    const compiler::Target* target = nullptr;
    /// What float32 weights are reduced to, but for the constants in these tensors' storages.
    std::optional<Precision> precision;
    std::vector<Tensor> kept_in_float32;
  };

  Trace() : Trace(Options{}) {}
  explicit Trace(Options options);
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  static bool active();

  /// Declares the next input and returns a tensor that stands for it. Sizes may be symbolic.
  Tensor input(DType dtype, const Shape& sizes, const Shape& strides, Device device = Device::Cpu);
  /// Declares the next input by a real example. Examples that share a storage must at each call.
  void input(const Tensor& example);

  /// Promises that a real CPU tensor's storage never changes, so that work on it is done only once.
  void constant(const Tensor& tensor);

  /// Whether the operators so far have written to this tensor's storage.
  bool is_written(const Tensor& tensor) const;

  /// Ends the trace. `results` is a tensor, a scalar, any other value, or nested lists of them.
  Compiled compile(const Argument& results);

  /// Ends the trace, and runs it once for `now`. The code that comes with those results computes
  /// `later`, any number of times, as that one run would have: from the same random numbers and the
  /// captured tensors as they were, to which it does not write. Only `later` may use the inputs.
  std::pair<Argument, Compiled> run_and_defer(const Argument& now, const Argument& later);

 private:
  std::shared_ptr<Compiled::Parts> compile(ir::Graph graph, const Argument& results, bool writes);

  std::unique_ptr<class Recorder> recorder_;
  Options options_;
  std::vector<Tensor> inputs_;
};

}  // namespace wick
