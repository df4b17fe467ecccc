// The register tile of one group: integer products, which are then scaled and added to floats.
#pragma once

#include <functional>

#include "wick/backends/cpu/groups.h"

namespace wick::cpu {

/// The words of one group, as `GroupLayout` has them.
struct GroupOperands {
  std::function<kir::Value(int64_t row, int64_t word)> left;
  std::function<kir::Value(int64_t word, const Sym& column)> right;
  std::function<kir::Value(const Sym& column)> scale;
};

/// The floats lie in memory, which leaves the registers to the integers.
void multiply_group(kir::Builder& builder, const Target& target, const GroupLayout& layout,
                    int64_t rows, int64_t width, const GroupOperands& operands, kir::Value totals,
                    const std::function<Sym(int64_t row, const Sym& column)>& place);

}  // namespace wick::cpu
