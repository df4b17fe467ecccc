// The register tile of one group: integer products, which are then scaled.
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

/// Takes the float32 factors whose product is one of a group's results.
using TakeFactors = std::function<void(int64_t row, const Sym& column, kir::Value a, kir::Value b)>;

void multiply_group(kir::Builder& builder, const Target& target, const GroupLayout& layout,
                    int64_t rows, int64_t width, const GroupOperands& operands,
                    const TakeFactors& take);

}  // namespace wick::cpu
