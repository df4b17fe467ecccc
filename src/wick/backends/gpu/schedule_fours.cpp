// A thread moves 16 bytes at a time where it can, which a GPU needs to reach its memory's speed.
#include <algorithm>
#include <array>

#include "wick/backends/gpu/schedules.h"
#include "wick/compiler/fuse/term_emitter.h"

namespace wick::gpu {
namespace {

using compiler::Fusion;
using compiler::Term;
using compiler::TermEmitter;
using compiler::TermId;
using compiler::Tuning;
using Four = std::array<kir::Value, 4>;

bool runs_in_fours(const Fusion& fusion, DType dtype, const Sym& offset) {
  return (size_of(dtype) == 2 || size_of(dtype) == 4) &&
         sym::stride_along(offset, fusion.result.axes.back()).value_or(0).is(1);
}

bool suits(const Fusion& fusion, const Target& target) {
  const Tuning::Gpu& tuning = target.tuning.gpu;
  const Shape sizes = extents_of(fusion.result.axes);
  const auto is_gather = [](const Term& term) { return term.as<Term::Position>() != nullptr; };
  return target.limits.has_warps && !fusion.ordered && !fusion.combiner && !fusion.scanned &&
         !fusion.terms.has_reduction() && !fusion.terms.can_fail() &&
         std::ranges::none_of(fusion.terms, is_gather) &&
         fusion.terms.size() <= tuning.most_terms_in_fours && !sizes.empty() &&
         sym::estimate(sizes.back()) >= tuning.warp &&
         sym::estimate(product(sizes)) >= 4 * tuning.usual_group * target.limits.multiprocessors &&
         runs_in_fours(fusion, fusion.arrays[0], fusion.offset);
}

void compute_four(kir::Builder& builder, const Fusion& fusion, std::array<TermEmitter, 4> each) {
  for (const TermId id : fusion.terms.reachable(fusion.result.term)) {
    const Term& term = fusion.terms[id];
    const auto* load = term.as<Term::Load>();
    if (load == nullptr || !term.guard.as_int().is(1) ||
        !runs_in_fours(fusion, term.dtype, load->offset))
      continue;
    Four loaded;
    for (kir::Value& value : loaded) value = builder.declare(builder.constant(0, term.dtype));
    const auto [array, offset] = each[0].address(*load);
    builder.move_four({offset, true}, array, loaded);
    for (size_t i = 0; i < 4; ++i) each[i].set(id, builder.read(loaded[i]));
  }
  Four results;
  for (size_t i = 0; i < 4; ++i) results[i] = each[i].get(fusion.result.term);
  const auto [array, offset] = each[0].destination();
  builder.move_four({offset, false}, array, results);
}

}  // namespace

std::optional<kir::Kernel> schedule_fours(const Fusion& fusion, const Target& target) {
  if (!suits(fusion, target)) return std::nullopt;
  const int64_t group = target.tuning.gpu.usual_group;
  const Sym length = sym::extent_of(fusion.result.axes.back());
  Shape counts = extents_of(fusion.result.axes);
  const Sym elements = product(counts);
  counts.back() = sym::ceil_div(length, 4);
  const Sym points = product(counts);

  kir::Builder builder(sym::ceil_div(points, group), fusion.variable_count);
  const Sym point = builder.task() * group + builder.thread(group);
  const TermEmitter terms(builder, fusion);
  builder.when(point < points, [&] {
    const sym::Index index = named_index(builder, builder.named(point, points), counts);
    const Sym first = 4 * index.back();
    const auto at = [&](const Sym& i) {
      sym::Index own = index;
      own.back() = builder.named(first + i, length);
      return terms.at(fusion.result, own);
    };
    const SymBool is_whole = known(length % 4 == 0) || first + 4 <= length;
    builder.when(is_whole, [&] { compute_four(builder, fusion, {at(0), at(1), at(2), at(3)}); });
    builder.when(!is_whole, [&] {
      builder.loop(length - first, 3, [&](const Sym& i) {
        TermEmitter rest = at(i);
        const auto [array, offset] = rest.destination();
        builder.store(array, offset, rest.get(fusion.result.term));
      });
    });
  });
  return builder.finish(elements);
}

}  // namespace wick::gpu
