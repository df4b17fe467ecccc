// A traced function, compiled and ready to be called any number of times from any thread.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "wick/tensor/argument.h"

namespace wick {

class Compiled {
 public:
  struct Parts;
  explicit Compiled(std::shared_ptr<const Parts> parts) : parts_(std::move(parts)) {}
  const Parts& parts() const { return *parts_; }

  /// Whether the guards of the trace hold for these sizes. If not, trace again on them.
  bool accepts(const sym::Bindings& bindings) const;

  /// `inputs` answer the trace's inputs in order, with the dtypes, sizes and strides declared, at
  /// any offset. `bindings` holds the symbols that those use. Mutated inputs are written in place.
  Argument run(std::span<const Tensor> inputs, sym::Bindings bindings = {}) const;

  /// Whether a call writes to the input with this position.
  bool mutates(size_t input) const;
  /// Whether a call would write where another of its inputs, or a captured tensor, lies.
  bool writes_shared_memory(std::span<const Tensor> inputs) const;

  /// The graph of primitives, with its guards and assertions; empty unless the trace kept it.
  const std::string& graph_text() const;
  /// The plan's steps and each distinct kernel; likewise.
  const std::string& kernels_text() const;

 private:
  std::shared_ptr<const Parts> parts_;
};

}  // namespace wick
