// One rule does the work: write the expression as slope * atom + rest, find the slope's sign, and
// put the atom's worst bound in its place.
#include "wick/sym/prover.h"

#include <algorithm>
#include <bit>

#include "wick/sym/assumptions.h"
#include "wick/sym/bindings.h"
#include "wick/sym/node.h"
#include "wick/sym/polynomial.h"

namespace wick::sym {
namespace {

enum class Side : uint8_t { Lower, Upper };

constexpr Side opposite(Side side) { return side == Side::Lower ? Side::Upper : Side::Lower; }

// Larger bounds say nothing useful, and their products would overflow.
constexpr int64_t largest_useful_bound = int64_t{1} << 31;

class Prover {
 public:
  bool non_negative(const Sym& expression, int depth) {
    const Range range = range_of(expression);
    if (range.min >= 0 || range.max < 0) return range.min >= 0;
    if (depth <= 0 || --fuel_ < 0) return false;
    if (has_index(expression)) {
      const std::optional<Sym> least = extreme(expression, Side::Lower, depth);
      return least && non_negative(*least, depth);
    }
    if (example_of(expression).value_or(0) < 0) return false;
    return std::ranges::any_of(atoms_of(expression), [&](const Sym& atom) {
      return by_bounding(atom, long_divide(expression, atom), depth - 1);
    });
  }

 private:
  /// The side of an atom's bounds at which `slope * atom` is least.
  std::optional<Side> worst_side(const Sym& slope, int depth) {
    if (non_negative(slope, depth)) return Side::Lower;
    if (non_negative(-slope, depth)) return Side::Upper;
    return std::nullopt;
  }

  /// A bound on the expression over all values of its loop variables.
  std::optional<Sym> extreme(Sym expression, Side side, int depth) {
    while (has_index(expression)) {
      const std::vector<Sym> atoms = atoms_of(expression);
      const Sym& atom = *std::ranges::find_if(atoms, has_index);
      const auto [slope, rest] = long_divide(expression, atom);
      const std::optional<Side> worst = worst_side(slope, depth - 1);
      if (!worst) return std::nullopt;
      const auto bound =
          extreme_of_atom(atom, side == Side::Lower ? *worst : opposite(*worst), depth);
      if (!bound) return std::nullopt;
      expression = slope * *bound + rest;
    }
    return expression;
  }

  std::optional<Sym> extreme_of_atom(const Sym& atom, Side side, int depth) {
    const Node& node = *atom.node();
    const auto of = [&](size_t i) { return extreme(node.args[i], side, depth); };
    const auto divisor_is_size = [&] {
      return !has_index(node.args[1]) && non_negative(node.args[1], depth - 1);
    };
    if (node.kind == Kind::Index) return side == Side::Lower ? Sym(0) : node.args[0] - 1;
    if (node.kind == Kind::Mod && divisor_is_size()) {
      return side == Side::Lower ? Sym(0) : node.args[1] - 1;
    }
    if (node.kind == Kind::FloorDiv && divisor_is_size()) {
      if (const auto top = of(0)) return *top / node.args[1];
    }
    if (node.kind == Kind::Min || node.kind == Kind::Max) {
      const auto a = of(0);
      const auto b = of(1);
      if (a && b) return node.kind == Kind::Min ? min(*a, *b) : max(*a, *b);
    }
    return constant_bound(atom, side);
  }

  static std::optional<Sym> constant_bound(const Sym& atom, Side side) {
    const int64_t bound = side == Side::Lower ? range_of(atom).min : range_of(atom).max;
    if (bound < -largest_useful_bound || bound > largest_useful_bound) return std::nullopt;
    return bound;
  }

  bool by_bounding(const Sym& atom, const Division& linear, int depth) {
    const std::optional<Side> side = worst_side(linear.quotient, depth);
    if (!side) return false;
    const auto holds_at = [&](const Sym& value) {
      return non_negative(linear.quotient * value + linear.remainder, depth);
    };
    const Node& node = *atom.node();
    if (node.kind == Kind::Min || node.kind == Kind::Max) {
      const bool either_bounds = (node.kind == Kind::Min) == (side == Side::Upper);
      if (either_bounds ? std::ranges::any_of(node.args, holds_at)
                        : std::ranges::all_of(node.args, holds_at)) {
        return true;
      }
    }
    if (node.kind == Kind::FloorDiv && node.args[1].is_constant()) {
      // d * (x / d) lies in [x - d + 1, x], and an integer above -1 is not negative.
      const Sym& d = node.args[1];
      const Sym multiple = side == Side::Lower ? node.args[0] - d + 1 : node.args[0];
      if (non_negative(linear.quotient * multiple + linear.remainder * d + d - 1, depth))
        return true;
    }
    return std::ranges::any_of(bounds(atom, *side), holds_at);
  }

  static std::vector<Sym> bounds(const Sym& atom, Side side) {
    std::vector<Sym> found;
    if (const Assumptions* assumptions = Assumptions::current()) {
      for (const Sym& fact : assumptions->non_negatives()) {
        const auto [slope, rest] = long_divide(fact, atom);
        if (slope.is(side == Side::Lower ? 1 : -1))
          found.push_back(side == Side::Lower ? -rest : rest);
      }
    }
    if (is(atom, Kind::Mod) && side == Side::Upper && range_of(atom.node()->args[1]).min >= 1) {
      found.push_back(atom.node()->args[1] - 1);
    }
    if (const auto bound = constant_bound(atom, side)) found.push_back(*bound);
    return found;
  }

  int fuel_ = 100;
};

bool prove(const Sym& expression) {
  constexpr int depth = 6;
  try {
    return Prover().non_negative(expression, depth);
  } catch (const Error&) {
    return false;  // A bound overflowed.
  }
}

}  // namespace

// A proof builds quotients, which ask for proofs in turn, so the same few recur very often.
bool proves_non_negative(const Sym& expression) {
  const Range range = range_of(expression);
  if (range.min >= 0 || range.max < 0) return range.min >= 0;
  struct Answer {
    Sym expression;
    uint64_t assumptions = 0;
    bool proved = false;
  };
  thread_local std::vector<Answer> answers(4096);
  const Assumptions* const scope = Assumptions::current();
  const uint64_t assumptions = scope != nullptr ? scope->edition() : 0;
  Answer& answer = answers[(mix(hash_of(expression), assumptions) >> 32) % answers.size()];
  if (answer.assumptions != assumptions || !same(answer.expression, expression))
    answer = {expression, assumptions, prove(expression)};
  return answer.proved;
}

}  // namespace wick::sym
