#include "wick/compiler/fuse/lowering.h"

#include <algorithm>

#include "wick/base/overloaded.h"
#include "wick/sym/node.h"

namespace wick::compiler {
namespace {

using ir::ScalarOp;

/// A node that is read at plain loop variables would gain nothing from being stored.
bool tangles(const sym::Index& before, const sym::Index& after) {
  const auto is_plain = [](const Sym& x) {
    return !sym::has_index(x) || sym::is(x, sym::Kind::Index);
  };
  return !std::ranges::all_of(before, is_plain) && sym::is_tangled(after);
}

}  // namespace

sym::Index Lowering::new_axes(const Shape& sizes) {
  sym::Index axes;
  for (const Sym& size : sizes) axes.push_back(size.is(1) ? Sym(0) : fusion.new_variable(size));
  return axes;
}

TermId Lowering::element(ir::Value value, const sym::Index& index, const SymBool& guard) {
  sym::Index key = index;
  key.push_back(guard.as_int());
  auto& known = known_[value];
  for (const auto& [seen, term] : known) {
    if (same(seen, key)) return term;
  }
  const Site site{value, graph_[value], index, guard};
  const bool computes = !site.node.is_view() && !site.node.inputs.empty();
  TermId term = 0;
  if (placements_[value]) {
    term = load(site, *placements_[value]);
  } else if (computes && known.size() >= (site.node.is<ir::Reduce>() ? 1 : tuning_.most_repeats)) {
    return refuse(site, refused);
  } else {
    if (computes) nodes.push_back(value);
    term = lower(site);
  }
  known.emplace_back(std::move(key), term);
  return term;
}

std::pair<sym::Index, std::vector<TermId>> Lowering::locate(const ir::IndexMap& map,
                                                            std::span<const ir::Value> positions,
                                                            const sym::Index& index,
                                                            const SymBool& guard) {
  sym::Index values = index;
  std::vector<TermId> checks;
  for (size_t k = 0; k < positions.size(); ++k) {
    std::vector<TermId> operands = positions_in({guard.as_int()});
    operands.insert(operands.begin(), element(positions[k], index, guard));
    values.push_back(fusion.new_variable(map.bounds[k]));
    checks.push_back(
        fusion.terms.add({Term::Position{values.back()}, operands, DType::Int64, guard}));
    positions_[sym::id_of(values.back())] = checks.back();
  }
  return {sym::at(map.index, values), checks};
}

TermId Lowering::add(const Site& site, decltype(Term::kind) kind, std::vector<TermId> operands,
                     const SymBool& guard) {
  return fusion.terms.add(
      {std::move(kind), std::move(operands), site.node.dtype, guard, site.value});
}

std::vector<TermId> Lowering::positions_in(const Shape& expressions) const {
  std::vector<TermId> found;
  for (const auto& [id, term] : positions_) {
    const Sym& variable = fusion.terms[term].as<Term::Position>()->variable;
    if (std::ranges::any_of(expressions,
                            [&](const Sym& each) { return sym::depends_on(each, variable); }))
      found.push_back(term);
  }
  return found;
}

TermId Lowering::index_term(const Sym& value, DType dtype) {
  if (value.is_constant())
    return fusion.terms.add({Term::Constant{Element::from_int(value.value(), dtype)}, {}, dtype});
  return fusion.terms.add({Term::Index{value}, positions_in({value}), dtype});
}

TermId Lowering::choose(const Site& site, const SymBool& condition,
                        const std::function<TermId(const SymBool&)>& a,
                        const std::function<TermId(const SymBool&)>& b) {
  if (condition.as_int().is_constant())
    return condition.as_int().is(1) ? a(site.guard) : b(site.guard);
  return add(site, Term::Apply{ScalarOp::Select},
             {index_term(condition.as_int(), DType::Bool), a(site.guard && condition),
              b(site.guard && !condition)});
}

TermId Lowering::refuse(const Site& site, std::vector<ir::Value>& list) {
  list.push_back(site.value);
  return index_term(0, site.node.dtype);
}

TermId Lowering::load(const Site& site, const Placement& placement) {
  if (std::ranges::count(reads, placement.array) == 0) {
    reads.push_back(placement.array);
    fusion.arrays.push_back(site.node.dtype);
  }
  const int64_t array = 1 + (std::ranges::find(reads, placement.array) - reads.begin());
  const Sym offset = sym::at(placement.offset, site.index);
  return add(site, Term::Load{array, offset}, positions_in({offset, site.guard.as_int()}),
             site.guard);
}

TermId Lowering::lower(const Site& site) {
  const std::vector<ir::Value>& inputs = site.node.inputs;
  const Overloaded by_primitive{
      [&](const ir::Fill& p) { return add(site, Term::Constant{p.value}); },
      [&](const ir::Iota& p) {
        const Sym value = sym::at(p.value, site.index);
        return tangles(site.index, {value}) ? refuse(site, tangled)
                                            : index_term(value, site.node.dtype);
      },
      [&](const ir::Map& p) { return lower_map(site, p.op); },
      [&](const ir::Reindex& p) {
        const auto [source, checks] =
            locate(p.source, std::span(inputs).subspan(1), site.index, site.guard);
        if (tangles(site.index, source)) return refuse(site, tangled);
        const TermId value = element(inputs[0], source, site.guard);
        // Positions are checked even if the element turns out not to depend on them.
        std::vector<TermId> operands = checks;
        operands.insert(operands.begin(), value);
        const bool uses_all = std::ranges::includes(fusion.terms.reachable(value), checks);
        return uses_all ? value : add(site, Term::Checked{}, operands);
      },
      [&](const ir::Pad& p) { return lower_pad(site, p); },
      [&](const ir::Concat& p) { return lower_concat(site, p.dim, 0, 0); },
      [&](const ir::Reduce& p) { return lower_reduce(site, p); },
      [&](const ir::Composite&) { return add(site, Term::Product{}); },
      [&](const auto&) -> TermId { internal_error("this node must be stored"); }};
  return std::visit(by_primitive, site.node.primitive);
}

TermId Lowering::lower_map(const Site& site, ScalarOp op) {
  std::vector<TermId> operands;
  for (const ir::Value input : site.node.inputs)
    operands.push_back(element(input, site.index, site.guard));
  if (!can_fail(op, site.node.dtype)) return add(site, Term::Apply{op}, std::move(operands));
  std::ranges::copy(positions_in({site.guard.as_int()}), std::back_inserter(operands));
  return add(site, Term::Apply{op}, std::move(operands), site.guard);
}

TermId Lowering::lower_pad(const Site& site, const ir::Pad& pad) {
  const Shape& sizes = graph_[site.node.inputs[0]].sizes;
  sym::Index source = site.index;
  SymBool inside = true;
  for (size_t d = 0; d < source.size(); ++d) {
    source[d] -= pad.before[d];
    if (!known(pad.before[d] <= 0)) inside = inside && source[d] >= 0;
    if (!known(site.node.sizes[d] - pad.before[d] <= sizes[d]))
      inside = inside && source[d] < sizes[d];
  }
  return choose(
      site, inside,
      [&](const SymBool& guard) { return element(site.node.inputs[0], source, guard); },
      [&](const SymBool& guard) { return element(site.node.inputs[1], {}, guard); });
}

TermId Lowering::lower_concat(const Site& site, int64_t dim, size_t part, const Sym& start) {
  const ir::Value input = site.node.inputs[part];
  const Sym end = start + graph_[input].sizes[dim];
  const auto this_part = [&](const SymBool& guard) {
    sym::Index source = site.index;
    source[dim] -= start;
    return element(input, source, guard);
  };
  if (part + 1 == site.node.inputs.size()) return this_part(site.guard);
  return choose(site, site.index[dim] < end, this_part, [&](const SymBool& guard) {
    return lower_concat({site.value, site.node, site.index, guard}, dim, part + 1, end);
  });
}

TermId Lowering::lower_reduce(const Site& site, const ir::Reduce& reduce) {
  if (fusion.composite || !site.guard.as_int().is(1) || !positions_in(site.index).empty())
    return refuse(site, refused);
  sym::Index source = site.index;
  std::vector<Sym> variables;
  for (const int64_t dim : reduce.dims) {
    variables.push_back(source[dim] = fusion.new_variable(graph_[site.node.inputs[0]].sizes[dim]));
  }
  return add(site, Term::Reduction{reduce.combiner, variables},
             {element(site.node.inputs[0], source)});
}

}  // namespace wick::compiler
