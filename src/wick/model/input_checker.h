// Checks a call's inputs against the export, and finds the values of its symbols.
#pragma once

#include <span>
#include <vector>

#include "wick/model/model.h"
#include "wick/model/symbolic_inputs.h"

namespace wick::model {

class InputChecker {
 public:
  InputChecker(const formats::Program& program, const Signature& signature);

  const std::vector<TensorInfo>& inputs() const { return inputs_; }

  /// The symbols' values during the export.
  const std::vector<int64_t>& examples() const { return examples_; }

  /// The symbols' values for these inputs. Throws, naming the input, if the export rules them out.
  std::vector<int64_t> solve(std::span<const Tensor> given) const;

  /// The same checks in an open trace, where sizes may be symbolic.
  void require_valid(std::span<const Tensor> given) const;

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
  bool is_integer(size_t input) const { return inputs_[input].sizes.size() != sizes(input).size(); }
  const Shape& sizes(size_t input) const { return symbolic_.sizes[input]; }

  Device device_;
  SymbolicInputs symbolic_;
  std::vector<TensorInfo> inputs_;
  /// One for each symbol.
  std::vector<Source> sources_;
  std::vector<int64_t> examples_;
};

}  // namespace wick::model
