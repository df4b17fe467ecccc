// Everything about a model but its state, wherever its code comes from.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "wick/model/input_checker.h"
#include "wick/model/specialisation.h"

namespace wick::model {

/// Safe to use from many threads.
class Executable {
 public:
  struct Parts {
    Signature signature;
    InputChecker checker;
    /// The weights that a call writes to, as they begin.
    NamedTensors state;
    /// The code for the export's example. It is kept apart from any other, so that the usual call
    /// takes no lock.
    Specialisation first;
    /// Its threads, if not the process's.
    std::optional<Executor> executor;
  };

  explicit Executable(Parts parts) : parts_(std::move(parts)) {}
  /// Also frees the workspaces that threads have kept, which may have grown for this one alone.
  virtual ~Executable();
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  const Signature& signature() const { return parts_.signature; }
  const InputChecker& checker() const { return parts_.checker; }
  const Specialisation& first() const { return parts_.first; }
  const std::optional<Executor>& executor() const { return parts_.executor; }

  /// New copies of the weights that a call writes to.
  NamedTensors initial_state() const;
  /// Gives such copies the weights' values again.
  void reset(const NamedTensors& state) const;

  /// The inputs, in their exported dtypes wherever `is_converted` allows.
  std::vector<Tensor> converted(std::vector<Tensor> inputs) const;
  Tensor copy_in_order(const Tensor& tensor, const DimOrder& order) const;

  /// Returns the list of the result's leaves.
  Argument run(std::span<const Tensor> inputs, const NamedTensors& state) const;
  /// Likewise, but adds the program's operators to the open trace. `replaced` stand for the weights
  /// of their names, and include the state.
  virtual Argument trace(std::span<const Tensor> inputs, const NamedTensors& replaced) const = 0;

  /// Nothing if there are none.
  virtual std::optional<Call> sample_inputs() const = 0;
  virtual std::map<std::string, std::string> extra_files() const = 0;

 protected:
  using Shared = std::shared_ptr<const Specialisation>;

 private:
  /// The code for a call that the first does not accept.
  virtual Shared other_for(const Example& call) const = 0;
  virtual void copy(const Tensor& destination, const Tensor& source) const = 0;
  virtual Tensor convert(const Tensor& tensor, DType dtype) const = 0;

  const DimOrder& order_of(size_t input) const { return checker().exported()[input].order; }
  bool passes_as_is(const Specialisation& code, std::span<const Tensor> inputs) const;
  Argument run(const Specialisation& code, sym::Bindings bindings, Example call,
               std::span<const Tensor> inputs, const NamedTensors& state) const;
  Overlap overlap_of(const Specialisation& code, std::span<const Tensor> inputs,
                     const NamedTensors& state) const;

  Parts parts_;
};

}  // namespace wick::model
