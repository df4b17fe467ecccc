// Checks a call's inputs against the export, and finds the values of its symbols.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "wick/model/model.h"
#include "wick/model/symbolic_inputs.h"
#include "wick/tensor/layout.h"

namespace wick::model {

/// One user input, as it was exported.
struct ExportedInput {
  TensorInfo info;
  DimOrder order;
  /// The example's sizes, where they were recorded.
  std::vector<std::optional<int64_t>> example;
};

class InputChecker {
 public:
  InputChecker(std::vector<ExportedInput> exported, SymbolicInputs symbolic, Device device);

  const std::vector<ExportedInput>& exported() const { return exported_; }
  const SymbolicInputs& symbolic() const { return symbolic_; }
  Device device() const { return device_; }
  bool is_integer(size_t input) const { return inputs_[input].sizes.size() != sizes(input).size(); }
  const std::vector<TensorInfo>& inputs() const { return inputs_; }

  /// The symbols' values during the export.
  const std::vector<int64_t>& examples() const { return examples_; }

  /// The symbols' values for these inputs. Throws, naming the input, if the export rules them out.
  std::vector<int64_t> solve(std::span<const Tensor> given) const;

  /// The same checks in an open trace, where sizes may be symbolic.
  void require_valid(std::span<const Tensor> given,
                     const std::function<Sym(const Tensor&)>& integer_in) const;

  /// Whether some inputs would be solved to these values.
  bool allows(std::span<const int64_t> values) const;

 private:
  /// A size that is `scale * symbol + offset`, and so gives the symbol its value.
  struct Source {
    size_t input;
    size_t dim;
    int64_t scale;
    int64_t offset;
  };

  Source find_source(const Sym& symbol) const;
  void check_types(std::span<const Tensor> given) const;
  void check_type(size_t input, const Tensor& given) const;
  int64_t size_at(size_t input, size_t dim, const Tensor& given) const;
  int64_t solve_symbol(size_t symbol, std::span<const Tensor> given) const;
  void check_sizes(size_t input, const Tensor& given, const sym::Bindings& bindings) const;
  [[noreturn]] void refuse(size_t input, size_t dim, const Tensor& given,
                           std::string_view rule) const;
  [[noreturn]] void refuse(const Condition& condition, std::span<const Tensor> given) const;
  const Shape& sizes(size_t input) const { return symbolic_.sizes[input]; }

  Device device_;
  std::vector<ExportedInput> exported_;
  SymbolicInputs symbolic_;
  std::vector<TensorInfo> inputs_;
  /// One for each symbol.
  std::vector<Source> sources_;
  std::vector<int64_t> examples_;
};

}  // namespace wick::model
