#include <algorithm>

#include "wick/compiler/fuse/fusion.h"

namespace wick::compiler {
namespace {

/// Says for each kind whether the term is well formed.
struct Rules {
  const Fusion& fusion;
  const Term& term;

  const Term& operand(size_t i) const { return fusion.terms[term.operands[i]]; }
  bool are_positions_from(size_t first) const {
    return first <= term.operands.size() &&
           std::all_of(term.operands.begin() + first, term.operands.end(),
                       [&](TermId id) { return fusion.terms[id].as<Term::Position>() != nullptr; });
  }

  bool operator()(const Term::Constant& t) const {
    return term.operands.empty() && t.value.dtype() == term.dtype;
  }
  bool operator()(const Term::Index&) const {
    return (term.dtype == DType::Int64 || term.dtype == DType::Bool) && are_positions_from(0);
  }
  bool operator()(const Term::Load& t) const {
    return t.array >= 0 && t.array < std::ssize(fusion.arrays) &&
           fusion.arrays[t.array] == term.dtype && are_positions_from(0);
  }
  bool operator()(const Term::Apply& t) const {
    const size_t count = ir::arity(t.op);
    if (!are_positions_from(count)) return false;
    const DType dtype = operand(count - 1).dtype;
    return ir::accepts(t.op, dtype) && (count < 2 || operand(count - 2).dtype == dtype);
  }
  bool operator()(const Term::Position& t) const {
    return are_positions_from(1) && operand(0).dtype == DType::Int64 &&
           sym::is(t.variable, sym::Kind::Index);
  }
  bool operator()(const Term::Checked&) const {
    return !term.operands.empty() && operand(0).dtype == term.dtype;
  }
  bool operator()(const Term::Reduction& t) const {
    return !fusion.composite && term.operands.size() == 1 && operand(0).dtype == term.dtype &&
           !t.variables.empty() && ir::accepts(t.combiner, term.dtype);
  }
  bool operator()(const Term::Product&) const { return fusion.composite && term.operands.empty(); }
};

bool is_among(int64_t variable, const sym::Index& axes) {
  return std::ranges::any_of(
      axes, [&](const Sym& axis) { return !axis.is_constant() && sym::id_of(axis) == variable; });
}

}  // namespace

void verify(const Fusion& fusion) {
  const auto expect = [&](bool holds, std::string_view otherwise) {
    if (!holds) internal_error(fmt::format("{} in the fusion\n{}", otherwise, to_string(fusion)));
  };
  sym::Index loops = fusion.result.axes;
  if (fusion.scanned) loops.push_back(*fusion.scanned);
  sym::Index loops_and_positions = loops;
  for (TermId id = 0; id < fusion.terms.size(); ++id) {
    const Term& term = fusion.terms[id];
    expect(std::visit(Rules{fusion, term}, term.kind), "a malformed term");
    if (const auto* position = term.as<Term::Position>())
      loops_and_positions.push_back(position->variable);
  }
  const auto expect_bound = [&](TermId id, const sym::Index& axes) {
    for (const int64_t variable : fusion.terms[id].free)
      expect(is_among(variable, axes), "a variable with no loop");
  };
  expect_bound(fusion.result.term, loops);
  for (const Operand& operand : fusion.operands) expect_bound(operand.term, operand.axes);
  for (const Sym& variable : sym::variables_of(fusion.offset))
    expect(is_among(sym::id_of(variable), loops_and_positions), "a store's variable with no loop");
  expect(fusion.checks == Fusion::Checks::Only || fusion.arrays.at(0) == fusion.value().dtype,
         "a store of another dtype");
  expect(fusion.combiner ? fusion.ordered || fusion.scanned : !fusion.scanned,
         "a combiner with no order, or a scan with none");
  expect(fusion.composite ? fusion.composite->claim.has_value() : fusion.operands.empty(),
         "operands of no claimed composite");
}

}  // namespace wick::compiler
