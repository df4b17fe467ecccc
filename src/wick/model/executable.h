// An exported program with its compiled code: everything about a model but its state.
#pragma once

#include <deque>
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

  const formats::Program& program() const { return program_; }
  const Signature& signature() const { return signature_; }
  const std::vector<TensorInfo>& inputs() const { return checker_.inputs(); }
  const std::vector<TensorInfo>& outputs() const { return first_.outputs; }

  bool has_state() const { return !first_.state.empty(); }
  /// New copies of the weights that a call writes to.
  NamedTensors initial_state() const;

  /// Returns the list of the result's leaves.
  Argument run(std::span<const Tensor> inputs, const NamedTensors& state) const;

  /// Compiles once more, keeping the text that a load does not spend time on.
  Compiled compile_with_text() const;

 private:
  using Shared = std::shared_ptr<const Specialisation>;

  Shared find_other(const std::vector<int64_t>& values) const;
  Shared find_or_add_other(const std::vector<int64_t>& values) const;
  bool passes_as_is(const Specialisation& code, std::span<const Tensor> inputs) const;
  Argument run(const Specialisation& code, sym::Bindings bindings, std::span<const Tensor> inputs,
               const NamedTensors& state) const;
  void check_no_overlap(const Specialisation& code, std::span<const Tensor> inputs) const;

  formats::Program program_;
  Signature signature_;
  InputChecker checker_;
  /// One for each user input.
  std::vector<DimOrder> orders_;

  /// Kept apart from the others, so that the usual call takes no lock.
  Specialisation first_;
  mutable std::deque<Shared> others_;
  mutable std::mutex others_mutex_;
  mutable std::mutex compile_mutex_;
};

}  // namespace wick::model
