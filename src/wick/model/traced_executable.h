// An exported program, which is compiled as calls need it.
#pragma once

#include <mutex>

#include "wick/compiler/plan/folded_constants.h"
#include "wick/model/executable.h"

namespace wick::model {

/// Refuses a program that has an operator which wick lacks, and compiles the rest for the sizes of
/// the export's example.
Executable::Parts compile_first(const formats::Program& program, const Trace::Options& options);

/// What all specialisations share, also those of an archive's other programs.
struct PackedWeights {
  compiler::FoldedConstants folded;
  std::mutex compiling;
};

class TracedExecutable final : public Executable {
 public:
  /// Nothing else may be using `packed` meanwhile.
  TracedExecutable(formats::Program program, std::shared_ptr<PackedWeights> packed);

  const formats::Program& program() const { return program_; }
  /// Compiles once more, keeping the text that a load does not spend time on.
  Compiled compile_with_text(const compiler::Target* target = nullptr) const;

  Argument trace(std::span<const Tensor> inputs, const NamedTensors& replaced) const override;
  std::optional<Call> sample_inputs() const override;
  std::map<std::string, std::string> extra_files() const override;

 private:
  Shared other_for(const Example& call) const override;
  void copy(const Tensor& destination, const Tensor& source) const override;
  Tensor convert(const Tensor& tensor, DType dtype) const override;

  formats::Program program_;
  std::shared_ptr<PackedWeights> packed_;
  mutable TraceCache<Specialisation> others_{most_traces};
};

/// For any sizes that `first` does not accept.
Specialisation specialise_other(const formats::Program& program, const Signature& signature,
                                const Specialisation& first, const Example& call,
                                const Trace::Options& options);

}  // namespace wick::model
