// Makes one kernel serve every size, stride and scalar of the same structure. A large launch keeps
// a few small numbers.
#pragma once

#include <vector>

#include "wick/compiler/fuse/fusion.h"

namespace wick::compiler {

/// A fusion whose numbers have become symbols, and what each of those stands for.
struct Generalized {
  Fusion fusion;
  std::vector<std::pair<Sym, Sym>> values;

  /// An expression with the numbers put back.
  Sym specialize(const Sym& expression) const;
};

Generalized generalize(const Fusion& fusion);

}  // namespace wick::compiler
