// Operands of a call that share memory, so that a write to one must show in the others.
#pragma once

#include <span>
#include <vector>

#include "wick/tensor/layout.h"

namespace wick::model {

/// A user input, or a tensor of the state, as a call gets it.
struct Operand {
  Tensor tensor;
  bool is_written = false;
  /// The order that the code expects of a user input; null for state.
  const DimOrder* order = nullptr;
};

/// An operand that is traced as a view of a block of memory which it shares with others.
struct Alias {
  size_t operand;
  size_t block;
  bool is_mirrored;
  /// Empty if it is dense in the expected order.
  std::vector<int64_t> strides;

  bool operator==(const Alias&) const = default;
};

struct Overlap {
  std::vector<Alias> aliases;
  /// Flat tensors over the operands' own memory.
  std::vector<Tensor> blocks;
  /// The length of each block, and then the offset of each alias. The code takes them as symbols.
  std::vector<int64_t> values;
};

/// Goes by address, since tensors that come from outside have a storage each. Memory that no
/// operand writes to may be shared freely, and is left out. So are undefined tensors.
Overlap find_overlap(std::span<const Operand> operands);

}  // namespace wick::model
