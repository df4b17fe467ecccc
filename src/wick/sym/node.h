// The inside of a symbolic expression, for the code that simplifies, prints or compiles one.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>

#include "wick/sym/sym.h"

namespace wick::sym {

/// An expression is a sum of products of atoms; every kind but `Sum` and `Product` is an atom.
enum class Kind : uint8_t {
  Symbol,
  Index,  ///< A loop variable in [0, args[0]).
  Sum,
  Product,
  FloorDiv,
  Mod,
  Min,
  Max,
  // Conditions, whose value is 0 or 1
  NonNegative,
  Zero,
  NonZero,
  And,
  Or,
  // What only the host evaluates
  Float,    ///< A `FloatOp`.
  Integer,  ///< An `IntegerOp`.
};

enum class IntegerOp : uint8_t { And, Or, Xor, Pow };

/// Doubles go in and come out as bit patterns.
enum class FloatOp : uint8_t {
  FromInt,
  Add,
  Sub,
  Mul,
  Div,
  Pow,
  Sqrt,
  Mod,
  RoundDecimal,  ///< To the integer args[1] of places.
  Math,          ///< The function whose number is args[1].
  Floor,
  Ceil,
  Trunc,
  Round,
  Eq,
  Lt,
  Le,
};

struct Node {
  Kind kind;
  /// Ordered by hash where the order has no meaning, so the form never depends on an address.
  std::vector<Sym> args;
  /// A sum's coefficient for each argument.
  std::vector<int64_t> coefficients;
  /// A sum's constant, an index's number, a `FloatOp` or an `IntegerOp`.
  int64_t value = 0;
  std::string name;
  std::optional<int64_t> example;
  Range range;
  /// Only ever a hint: expressions that differ may share one.
  uint64_t hash = 0;
  bool has_index = false;
  bool has_symbol = false;
  /// Of the expression as a tree, in which a shared part counts at each use.
  int32_t depth = 1;
  int64_t size = 1;
};

/// Completes the derived fields, and refuses an expression too large to walk. It does not simplify.
Sym make_node(Node node);

uint64_t hash_of(const Sym& expression);
/// A hash with one more word in it.
uint64_t mix(uint64_t hash, uint64_t value);

/// A total order of the canonical forms, which does not depend on where they lie in memory.
bool precedes(const Sym& a, const Sym& b);

struct ByForm {
  size_t operator()(const Sym& expression) const { return hash_of(expression); }
  bool operator()(const Sym& a, const Sym& b) const { return same(a, b); }
};
template <class T>
using Map = std::unordered_map<Sym, T, ByForm, ByForm>;

inline int64_t node_count(const Sym& expression) {
  return expression.is_constant() ? 1 : expression.node()->size;
}
/// Bounds that follow from the symbols' own, without any assumption.
Range range_of(const Sym& expression);

inline bool is(const Sym& expression, Kind kind) {
  return !expression.is_constant() && expression.node()->kind == kind;
}
inline bool has_index(const Sym& expression) {
  return !expression.is_constant() && expression.node()->has_index;
}

inline bool has_symbol(const Sym& expression) {
  return !expression.is_constant() && expression.node()->has_symbol;
}

/// The node's operation applied to other arguments, simplified.
Sym rebuild(const Node& node, const std::vector<Sym>& args);

/// The value of a node that is not a leaf, given those of its arguments. Dividing by 0 gives 0:
/// only a stride of an empty tensor does it.
int64_t compute(const Node& node, const std::function<int64_t(const Sym&)>& value_of);
int64_t compute(FloatOp op, int64_t a, int64_t b);
int64_t compute(IntegerOp op, int64_t a, int64_t b);
Sym apply(FloatOp op, const std::vector<Sym>& args);
Sym apply(IntegerOp op, const Sym& a, const Sym& b);
/// The name of a `FloatOp::Math` function.
std::string_view math_name(int64_t number);

/// Arithmetic that throws when it overflows.
int64_t checked_add(int64_t a, int64_t b);
int64_t checked_mul(int64_t a, int64_t b);
int64_t floor_div(int64_t a, int64_t b);
int64_t floor_mod(int64_t a, int64_t b);

}  // namespace wick::sym
