// The values of symbols during one call.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "wick/sym/sym.h"

#pragma GCC visibility push(default)

namespace wick::sym {

class Bindings {
 public:
  /// Sets or replaces the value of a symbol.
  void bind(const Sym& symbol, int64_t value);
  /// Takes on the values of symbols that have none here.
  void add(const Bindings& others) {
    values_.insert(values_.end(), others.values_.begin(), others.values_.end());
  }
  std::optional<int64_t> find(const Sym& symbol) const;

  /// Whether every symbol of the expression has a value.
  bool covers(const Sym& expression) const;

  int64_t evaluate(const Sym& expression) const {
    return expression.is_constant() ? expression.value() : evaluate_node(expression);
  }
  std::vector<int64_t> evaluate(const Shape& expressions) const;
  bool holds(const SymBool& condition) const { return evaluate(condition.as_int()) != 0; }

  /// The symbols of an expression with their values, as "s0 = 3, u1 = -1".
  std::string describe(const Sym& expression) const;

 private:
  int64_t evaluate_node(const Sym& expression) const;

  std::vector<std::pair<Sym, int64_t>> values_;
};

/// The distinct symbols of an expression, in order of appearance.
std::vector<Sym> symbols_of(const Sym& expression);

/// The value on the symbols' examples, if all have one.
std::optional<int64_t> example_of(const Sym& expression);

/// A typical value, for heuristics only: examples where there are any, else a moderate size.
int64_t estimate(const Sym& expression);

}  // namespace wick::sym

#pragma GCC visibility pop
