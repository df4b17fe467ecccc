// Loop variables, and the index arithmetic that is built from them.
#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "wick/sym/sym.h"

namespace wick::sym {

/// One expression for each dimension.
using Index = std::vector<Sym>;

/// The loop variable with this number, which runs over [0, extent).
Sym variable(int64_t id, const Sym& extent);
int64_t id_of(const Sym& variable);
const Sym& extent_of(const Sym& variable);

/// Variable `first + d` for each dimension d, or 0 where the size is 1.
Index axes_of(const Shape& sizes, int64_t first = 0);

/// The distinct loop variables of an expression.
std::vector<Sym> variables_of(const Sym& expression);
bool depends_on(const Sym& expression, const Sym& variable);

/// By how much the expression grows with the variable, if it is linear in it.
std::optional<Sym> stride_along(const Sym& expression, const Sym& variable);

/// What to put for each variable, by its number.
using Substitution = std::vector<std::pair<int64_t, Sym>>;

/// Replaces variables, all at once, and simplifies. The others stay.
Sym substitute(const Sym& expression, const Substitution& values);
/// With `values[d]` for variable d.
Sym at(const Sym& expression, const Index& values);
Index at(const Index& expressions, const Index& values);

/// Replaces the symbols for which `replacement` has a value.
Sym replace_symbols(const Sym& expression,
                    const std::function<std::optional<Sym>(const Sym&)>& replacement);

Sym linearize(const Index& index, const Shape& strides);
/// The position in row-major order, and its inverse.
Sym flatten(const Index& index, const Shape& sizes);
Index unflatten(const Sym& position, const Shape& sizes);

/// Whether it has so many divisions of its variables that nothing more should be built on it. Each
/// shuffle of a chain may double their number.
bool is_tangled(const Index& index);

/// Joins `x / d * d + x % d` back into `x`.
Sym recombine(const Sym& expression);

}  // namespace wick::sym
