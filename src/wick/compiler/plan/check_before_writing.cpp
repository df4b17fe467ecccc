// Of the steps that can fail, `elide_copies` lets only scatters write to an input. Their faults are
// looked for by a kernel of their own, over just the axes that the faults depend on.
#include <algorithm>
#include <map>

#include "wick/compiler/passes.h"

namespace wick::compiler {
namespace {

using runtime::ArrayId;

/// The outermost terms that can fail. One inside a reduction's loop is reached only through that.
std::vector<TermId> fallible_roots(const Fusion& fusion) {
  const Terms& terms = fusion.terms;
  std::vector<bool> holds_fault;
  for (const Term& term : terms) {
    holds_fault.push_back(
        terms.can_fail(term) ||
        std::ranges::any_of(term.operands, [&](TermId id) -> bool { return holds_fault[id]; }));
  }
  std::vector<TermId> roots;
  std::vector<bool> open(terms.size());
  open[fusion.result.term] = true;
  for (TermId id = fusion.result.term; id >= 0; --id) {
    if (!open[id] || !holds_fault[id]) continue;
    if (terms.can_fail(terms[id]) || terms[id].as<Term::Reduction>() != nullptr) {
      roots.push_back(id);
    } else {
      for (const TermId operand : terms[id].operands) open[operand] = true;
    }
  }
  return roots;
}

struct Check {
  Fusion fusion;
  std::vector<ArrayId> arrays;
};

Check check_for(Fusion update, const runtime::Step& step) {
  std::vector<TermId> roots = fallible_roots(update);
  const TermId nothing =
      update.terms.add({Term::Constant{Element::from_int(0, DType::Bool)}, {}, DType::Bool});
  roots.insert(roots.begin(), nothing);
  const TermId all = update.terms.add({Term::Checked{}, roots, DType::Bool});

  Check check{{.variable_count = update.variable_count, .checks = Fusion::Checks::Only}};
  Fusion& fusion = check.fusion;
  std::map<TermId, TermId> renamed;
  for (const TermId id : update.terms.reachable(all)) {
    Term term = update.terms[id];
    for (TermId& operand : term.operands) operand = renamed.at(operand);
    if (auto* load = std::get_if<Term::Load>(&term.kind)) {
      const ArrayId array = step.arrays[load->array];
      load->array = std::ranges::find(check.arrays, array) - check.arrays.begin();
      if (load->array == std::ssize(check.arrays)) {
        check.arrays.push_back(array);
        fusion.arrays.push_back(term.dtype);
      }
    }
    fusion.result.term = renamed[id] = fusion.terms.add(std::move(term));
  }

  Sym others = 1;
  for (const Sym& axis : update.result.axes) {
    if (fusion.value().depends_on(axis)) {
      fusion.result.axes.push_back(axis);
    } else {
      others *= sym::extent_of(axis);
    }
  }
  // An update of no elements reads nothing, and its arrays may have none either.
  if (!known(others > 0))
    fusion.result.axes.insert(fusion.result.axes.begin(), fusion.new_variable(sym::min(others, 1)));
  return check;
}

}  // namespace

void check_before_writing(Draft& draft) {
  // The layers of a cache share their positions, so one check serves until its arrays change.
  std::vector<std::pair<sym::Identity, std::vector<ArrayId>>> passed;
  std::vector<size_t> order;
  const size_t count = draft.plan.steps.size();
  for (size_t i = 0; i < count; ++i) {
    const std::vector<runtime::Step>& steps = draft.plan.steps;
    const auto is_input = [&](ArrayId id) {
      return draft.plan.arrays[id].kind == runtime::Array::Kind::Input;
    };
    if (draft.can_fail(i) && std::ranges::any_of(steps[i].writes(), is_input)) {
      std::optional<Fusion>& update = draft.fusions[i];
      if (!update || update->composite || update->scanned) internal_error("it is not a scatter");
      Check check = check_for(*update, steps[i]);
      update->checks = Fusion::Checks::Done;
      std::pair key(identity_of(check.fusion), check.arrays);
      if (std::ranges::count(passed, key) == 0) {
        const bool has_fixed_sizes = !key.first.has_symbol();
        passed.push_back(std::move(key));
        order.push_back(steps.size());
        draft.add({runtime::Launch{}, steps[i].name, check.arrays}, std::move(check.fusion),
                  has_fixed_sizes);
      }
    }
    order.push_back(i);
    std::erase_if(passed, [&](const auto& each) {
      return std::ranges::find_first_of(each.second, steps[i].writes()) != each.second.end();
    });
  }
  draft.arrange(order);
}

}  // namespace wick::compiler
