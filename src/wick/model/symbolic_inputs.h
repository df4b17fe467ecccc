// What an archive says about its inputs' sizes, as expressions.
#pragma once

#include <string>
#include <vector>

#include "wick/model/signature.h"

namespace wick::model {

/// Something that the exported graph takes for granted.
struct Condition {
  SymBool holds = true;
  /// As the archive spells it.
  std::string text;
};

struct SymbolicInputs {
  /// In order of first appearance among the sizes, with the range that each must keep to.
  std::vector<Sym> symbols;
  std::vector<sym::Range> ranges;
  /// For each user input. An integer has its value as its one size.
  std::vector<Shape> sizes;
  std::vector<Condition> conditions;
};

/// With symbols of which nothing is known, so that no condition simplifies away: for checking.
SymbolicInputs read_symbolic_inputs(const formats::Program& program, const Signature& signature);

/// With symbols that have their ranges and these examples: for tracing.
SymbolicInputs read_symbolic_inputs(const formats::Program& program, const Signature& signature,
                                    const std::vector<int64_t>& examples);

}  // namespace wick::model
