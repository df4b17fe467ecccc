// Among the steps of a call, finds the runs that gain most in all, and makes each of them one step.
#include <algorithm>
#include <cstdio>
#include <numeric>

#include "wick/base/settings.h"
#include "wick/compiler/groups/tiling.h"
#include "wick/compiler/passes.h"

namespace wick::compiler {
namespace {

using runtime::Array;
using runtime::ArrayId;

/// The expression for a number that each tile has its own of.
Sym by_tile(std::vector<int64_t> values, std::vector<std::vector<int64_t>>& columns) {
  // With the common factor out, equal columns share a symbol, and offsets simplify.
  const int64_t factor = std::reduce(values.begin(), values.end(), int64_t{0},
                                     [](int64_t a, int64_t b) { return std::gcd(a, b); });
  if (factor == 0) return 0;
  for (int64_t& value : values) value /= factor;
  const auto position = std::ranges::find(columns, values) - columns.begin();
  if (position == std::ssize(columns)) columns.push_back(values);
  const int64_t most = std::ranges::max(values);
  return Sym::symbol(fmt::format("tile{}", position), {0, most}, most / 2) * factor;
}

/// With each array beginning at the element that `bases` has for it.
Fusion rebased(Fusion fusion, const Shape& bases) {
  fusion.offset -= bases[0];
  return rewrite(fusion, {.add = [&](Terms& terms, Term term) {
                   if (auto* load = std::get_if<Term::Load>(&term.kind))
                     load->offset -= bases[load->array];
                   return terms.add(std::move(term));
                 }});
}

/// The group's own step, with no action yet.
runtime::Step step_for(const Run& run) {
  runtime::Step whole;
  const auto add = [&](std::span<const ArrayId> arrays) {
    for (const ArrayId array : arrays) {
      if (std::ranges::count(run.local, array) + std::ranges::count(whole.arrays, array) == 0)
        whole.arrays.push_back(array);
    }
  };
  std::vector<std::string> names;
  for (const Member& member : run.members) {
    add({&member.array, 1});
    names.push_back(run.plan.steps[member.step].title());
  }
  whole.written = whole.arrays.size();
  whole.name = join(names, " | ");
  for (const Member& member : run.members) add(run.plan.steps[member.step].reads());
  return whole;
}

void add_group(Draft& draft, const Run& run, const Tiling& tiling, int64_t tiles) {
  runtime::Step whole = step_for(run);
  std::vector<std::vector<int64_t>> columns;
  Draft::Body body{draft.computes_constant.size(), std::make_shared<runtime::Plan>()};
  std::vector<ArrayId> arrays = whole.arrays;
  Shape bases(arrays.size());
  for (const ArrayId id : arrays) {
    const Array& array = run.plan.arrays[id];
    body.plan->arrays.push_back(
        {Array::Kind::Input, array.dtype, array.count, std::ssize(body.plan->arrays)});
  }
  for (const auto& [id, window] : tiling.elements) {
    arrays.push_back(id);
    bases.push_back(by_tile(window.starts, columns));
    body.plan->arrays.push_back({.dtype = run.plan.arrays[id].dtype, .count = window.length});
  }

  runtime::Group group{body.plan, tiles};
  for (size_t i = 0; i < run.members.size(); ++i) {
    const Member& member = run.members[i];
    const Window& rows = tiling.rows[i];
    runtime::Step& step = body.plan->steps.emplace_back(run.plan.steps[member.step]);
    Shape own_bases;
    for (ArrayId& id : step.arrays) {
      id = static_cast<ArrayId>(std::ranges::find(arrays, id) - arrays.begin());
      own_bases.push_back(bases[id]);
    }
    std::optional<Fusion>& part = body.fusions.emplace_back(draft.fusions[member.step]);
    if (part) {
      part = rebased(part_of(std::move(*part), member, by_tile(rows.starts, columns), rows.length),
                     own_bases);
    } else {
      for (Shape& sizes : std::get<runtime::HostStep>(step.action).sizes)
        sizes = {rows.length, sizes.back()};
    }
    group.work += static_cast<int64_t>(member.cycles);
    group.flops += member.flops;
  }
  plan_memory(*body.plan);

  for (const std::vector<int64_t>& column : columns)
    group.symbols.push_back(by_tile(column, columns));
  for (int64_t tile = 0; tile < tiles; ++tile) {
    for (const std::vector<int64_t>& column : columns) group.values.push_back(column[tile]);
  }
  whole.action = std::move(group);
  draft.bodies.push_back(std::move(body));
  draft.add(std::move(whole));
}

class Former {
 public:
  Former(Draft& draft, const Target& target)
      : draft_(draft),
        target_(target),
        lives_(draft.plan.arrays.size()),
        is_weight_(draft.plan.arrays.size(), true) {
    const std::vector<bool> foldable = draft.foldable_steps();
    std::vector<Sym> stored(lives_.size());
    for (size_t i = 0; i < foldable.size(); ++i) {
      const runtime::Step& step = draft.plan.steps[i];
      for (const ArrayId id : step.arrays) lives_[id] = {std::min(lives_[id].first, i), i};
      for (const ArrayId id : step.writes()) {
        is_weight_[id] = foldable[i];
        stored[id] += draft.fusions[i] ? product(draft.fusions[i]->result.sizes())
                                       : draft.plan.arrays[id].count;
      }
    }
    for (size_t id = 0; id < lives_.size(); ++id) {
      if (draft.plan.arrays[id].kind == Array::Kind::Input) is_weight_[id] = false;
    }
    for (size_t i = 0; i < foldable.size(); ++i) {
      if (foldable[i]) continue;
      std::optional<Member> member = member_of(draft, i, target);
      // Tiles may overlap, which does no harm only if an element has one value for good.
      if (member && draft.plan.arrays[member->array].kind == Array::Kind::Temporary &&
          same(stored[member->array], draft.plan.arrays[member->array].count)) {
        chains_.back().push_back(std::move(*member));
      } else if (!chains_.back().empty()) {
        chains_.emplace_back();
      }
    }
  }

  void run() {
    replacements_.resize(draft_.plan.steps.size());
    std::iota(replacements_.begin(), replacements_.end(), 0);
    for (const std::vector<Member>& chain : chains_) group(chain);
    std::erase(replacements_, gone);
    draft_.arrange(replacements_);
  }

 private:
  static constexpr size_t gone = -1;

  Run run_of(std::span<const Member> members) const {
    Run run{members, draft_.plan};
    for (const Member& member : members) {
      const Life& life = lives_[member.array];
      if (life.first == member.step && life.last <= members.back().step)
        run.local.push_back(member.array);
    }
    return run;
  }

  void group(std::span<const Member> chain) {
    /// The best way to group the members up to each: its gain, and its last run.
    struct Best {
      double gain = 0;
      size_t length = 1;
      int64_t tiles = 0;
    };
    const Tuning::Groups& tuning = target_.tuning.groups;
    std::vector<Best> best(chain.size() + 1);
    for (size_t end = 1; end <= chain.size(); ++end) {
      best[end].gain = best[end - 1].gain;
      for (size_t length = 2; length <= std::min(end, tuning.most_members); ++length) {
        const Run run = run_of(chain.subspan(end - length, length));
        const std::optional<Choice> choice = choose_tiles(run, is_weight_, target_);
        if (!choice) continue;
        if (debugging("fusion")) {
          fmt::print(stderr, "{}: {:.0f} cycles apart, and {:.0f} as a group of {} tiles\n",
                     step_for(run).name, choice->apart, choice->together, choice->tiles);
        }
        const double gain = best[end - length].gain + choice->gain();
        if (gain > best[end].gain) best[end] = {gain, length, choice->tiles};
      }
    }
    for (size_t end = chain.size(); end > 0; end -= best[end].length) {
      const auto [gain, length, tiles] = best[end];
      if (length > 1) replace(run_of(chain.subspan(end - length, length)), tiles);
    }
  }

  /// The group takes its last member's place. What lies between the members runs ahead anyway.
  void replace(const Run& run, int64_t tiles) {
    const std::optional<Tiling> tiling = tile(run, tiles, 0, tiles - 1);
    if (!tiling) return;
    for (const Member& member : run.members) replacements_[member.step] = gone;
    replacements_[run.members.back().step] = draft_.plan.steps.size();
    add_group(draft_, run, *tiling, tiles);
  }

  /// The first and the last step that touch an array.
  struct Life {
    size_t first = -1;
    size_t last = 0;
  };

  Draft& draft_;
  const Target& target_;
  std::vector<Life> lives_;
  std::vector<bool> is_weight_;
  /// Members that follow one another in a call.
  std::vector<std::vector<Member>> chains_{1};
  /// For each step, the one that takes its place.
  std::vector<size_t> replacements_;
};

}  // namespace

void form_groups(Draft& draft, const Target& target) { Former(draft, target).run(); }

}  // namespace wick::compiler
