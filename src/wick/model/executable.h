// An exported program with its compiled code: everything about a model but its state.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "wick/model/input_checker.h"
#include "wick/model/specialisation.h"
#include "wick/tensor/layout.h"

namespace wick::model {

/// Safe to use from many threads.
class Executable {
 public:
  /// Compiles for the sizes of the export's example.
  explicit Executable(formats::Program program);
  /// Also frees the workspaces that threads have kept, which may have grown for this one alone.
  ~Executable();

  const formats::Program& program() const { return program_; }
  const Signature& signature() const { return signature_; }
  const std::vector<TensorInfo>& inputs() const { return checker_.inputs(); }
  const std::vector<TensorInfo>& outputs() const { return first_.outputs; }

  bool has_state() const { return !first_.state.empty(); }
  /// New copies of the weights that a call writes to.
  NamedTensors initial_state() const;
  /// Gives such copies the weights' values again.
  void reset(const NamedTensors& state) const;

  /// The inputs, in their exported dtypes wherever `is_converted` allows.
  std::vector<Tensor> converted(std::vector<Tensor> inputs) const;

  /// Returns the list of the result's leaves.
  Argument run(std::span<const Tensor> inputs, const NamedTensors& state) const;
  /// Likewise, but adds the program's operators to the open trace. `replaced` stand for the weights
  /// of their names, and include the state.
  Argument trace(std::span<const Tensor> inputs, const NamedTensors& replaced) const;

  /// Compiles once more, keeping the text that a load does not spend time on.
  Compiled compile_with_text(const compiler::Target* target = nullptr) const;

 private:
  using Shared = std::shared_ptr<const Specialisation>;

  const DimOrder& order_of(size_t input) const { return program_.user_inputs[input].order; }
  Shared find_or_add_other(const Example& call) const;
  bool passes_as_is(const Specialisation& code, std::span<const Tensor> inputs) const;
  Argument run(const Specialisation& code, sym::Bindings bindings, Example call,
               std::span<const Tensor> inputs, const NamedTensors& state) const;
  Overlap overlap_of(const Specialisation& code, std::span<const Tensor> inputs,
                     const NamedTensors& state) const;

  formats::Program program_;
  Signature signature_;
  InputChecker checker_;
  /// The packed weights, which all the specialisations share.
  std::shared_ptr<compiler::FoldedConstants> folded_;

  /// Kept apart from the others, so that the usual call takes no lock.
  Specialisation first_;
  mutable TraceCache<Specialisation> others_{most_traces};
  mutable std::mutex compile_mutex_;
};

}  // namespace wick::model
