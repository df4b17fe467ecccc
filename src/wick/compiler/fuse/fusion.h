// What one kernel computes, before any target has chosen its loops: a graph of scalar terms over
// index variables, and one store.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "wick/ir/graph.h"

namespace wick::compiler {

/// A term's position in its fusion. Operands come first.
using TermId = int32_t;

struct Term {
  struct Constant {
    Element value;
  };
  struct Index {
    Sym value;
  };
  /// From the kernel's array with this position. Its operands are the `Position`s that it uses.
  struct Load {
    int64_t array;
    Sym offset;
  };
  /// Operands past the operation's own are `Position`s that its guard uses.
  struct Apply {
    ir::ScalarOp op;
  };
  /// Checks its operand against the variable's extent, and gives the variable that value.
  struct Position {
    Sym variable;
  };
  /// Combines its operand over the variables, outermost first.
  struct Reduction {
    ir::ScalarOp combiner;
    std::vector<Sym> variables;
  };
  /// Its first operand, once the `Position`s that follow have been checked.
  struct Checked {};
  /// The element that the kernel's composite has just computed.
  struct Product {};

  std::variant<Constant, Index, Load, Apply, Position, Checked, Reduction, Product> kind;
  std::vector<TermId> operands;
  DType dtype;
  /// Where this is false the value is not used, so the term must neither read nor report a fault.
  SymBool guard = true;
  /// The node that it is an element of.
  ir::Value node = -1;
  /// The numbers of the loop variables that it depends on, in order. `Terms::add` fills them in.
  std::vector<int64_t> free;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&kind);
  }
  bool depends_on(const Sym& variable) const;
};

/// Terms without repeats.
class Terms {
 public:
  TermId add(Term term);
  const Term& operator[](TermId id) const { return terms_[id]; }
  TermId size() const { return static_cast<TermId>(terms_.size()); }
  auto begin() const { return terms_.begin(); }
  auto end() const { return terms_.end(); }

  bool has_reduction() const;
  /// Whether the term itself can report a fault.
  bool can_fail(const Term& term) const;
  bool can_fail() const;

  /// The terms that `root` needs, itself included, operands first.
  std::vector<TermId> reachable(TermId root) const;

 private:
  std::vector<Term> terms_;
  sym::IdentityMap<TermId> by_identity_;
};

/// A tensor as a term over its own variables, one for each dimension or 0 where the size is 1.
struct Operand {
  TermId term;
  sym::Index axes;

  Shape sizes() const;
};

struct Fusion {
  /// The dtype of each array; the first is the one stored to.
  std::vector<DType> arrays;
  Terms terms;
  /// The value stored. For a composite its axes are the composite's; otherwise they are loop
  /// variables, outermost first.
  Operand result;
  Sym offset;
  int64_t variable_count = 0;

  /// Stores may collide, so they happen in order, and are combined if there is a combiner.
  bool ordered = false;
  /// But those at different points of an axis that `offset` names never do.
  bool separable = false;
  std::optional<ir::ScalarOp> combiner;
  /// A further, innermost loop, along which the combiner's running result is what is stored.
  std::optional<Sym> scanned;

  enum class Checks : uint8_t {
    Inline,  ///< It reports faults as it computes.
    Only,    ///< It stores nothing, and so only reads its first array too.
    Done,    ///< An earlier kernel has reported any fault that this one could.
  };
  Checks checks = Checks::Inline;

  std::optional<ir::Composite> composite;
  std::vector<Operand> operands;

  Sym new_variable(const Sym& extent) { return sym::variable(variable_count++, extent); }
  const ir::Composite::Claim& claim() const;
  const Term& value() const { return terms[result.term]; }
};

/// How many of the outer axes can be shared out without dividing a loop that a reduction is hoisted
/// out of.
size_t independent_axes(const Fusion& fusion);

/// Calls `visit` on each index expression.
void for_each_expression(const Fusion& fusion, const std::function<void(const Sym&)>& visit);

/// A fusion with each index expression and each list of loop variables replaced.
struct Rewriter {
  std::function<Sym(const Sym&)> expression = [](const Sym& same) { return same; };
  std::function<void(std::vector<Sym>&)> loops = [](std::vector<Sym>&) {};
  /// May put something else in a term's place.
  std::function<TermId(Terms&, Term)> add = [](Terms& terms, Term term) {
    return terms.add(std::move(term));
  };
};
Fusion rewrite(const Fusion& fusion, const Rewriter& rewriter);

/// Fusions with the same identity get the same schedule.
sym::Identity identity_of(const Fusion& fusion);

/// Throws if a term's operands do not fit it, or if a variable is used where no loop gives it.
void verify(const Fusion& fusion);

std::string to_string(const Fusion& fusion);

}  // namespace wick::compiler
