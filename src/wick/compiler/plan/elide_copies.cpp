#include <algorithm>

#include "wick/compiler/passes.h"

namespace wick::compiler {
namespace {

using runtime::Array;
using runtime::ArrayId;

/// The first and last step that touch an array, and the last that writes it.
struct Life {
  int64_t first = -1;
  int64_t last = -1;
  int64_t last_write = -1;
};

class Elision {
 public:
  explicit Elision(Draft& draft)
      : draft_(draft),
        steps_(draft.plan.steps),
        arrays_(draft.plan.arrays),
        kept_(steps_.size(), true),
        users_(arrays_.size()) {
    for (int64_t i = 0; i < std::ssize(steps_); ++i) {
      for (const ArrayId array : steps_[i].arrays) users_[array].push_back(i);
      if (draft.can_fail(i)) last_fallible_ = i;
    }
  }

  void run() {
    // Temporaries merge first, so that a chain of updates is one array by the time that it meets
    // the input it started from.
    for (int64_t i = 0; i < std::ssize(steps_); ++i) {
      if (is_whole_copy(i) && is_temporary(source(i)) && is_temporary(destination(i))) try_merge(i);
    }
    for (int64_t i = 0; i < std::ssize(steps_); ++i) {
      if (is_whole_copy(i)) try_merge(i);
    }
    std::vector<size_t> positions;
    for (size_t i = 0; i < kept_.size(); ++i) {
      if (kept_[i]) positions.push_back(i);
    }
    draft_.arrange(positions);
  }

 private:
  ArrayId destination(int64_t step) const { return steps_[step].arrays[0]; }
  ArrayId source(int64_t step) const { return steps_[step].arrays[1]; }
  bool is_temporary(ArrayId array) const { return arrays_[array].kind == Array::Kind::Temporary; }

  bool is_whole_copy(int64_t step) const { return kept_[step] && draft_.is_whole_copy(step); }

  /// The life of an array, the step `apart` aside.
  Life life_of(ArrayId array, int64_t apart) const {
    Life life;
    for (const int64_t step : users_[array]) {
      if (!kept_[step] || step == apart) continue;
      if (life.first < 0 || step < life.first) life.first = step;
      life.last = std::max(life.last, step);
      if (std::ranges::count(steps_[step].writes(), array) > 0)
        life.last_write = std::max(life.last_write, step);
    }
    return life;
  }

  /// Whether the step reads the array only at the element that it is about to store.
  bool reads_in_step(int64_t step, ArrayId array) const {
    const std::optional<Fusion>& fusion = draft_.fusions[step];
    if (!fusion || fusion->composite || fusion->ordered) return false;
    return std::ranges::all_of(fusion->terms, [&](const Term& term) {
      const auto* load = term.as<Term::Load>();
      return load == nullptr || steps_[step].arrays[load->array] != array ||
             same(load->offset, fusion->offset);
    });
  }

  void try_merge(int64_t copy) {
    const ArrayId from = source(copy);
    const ArrayId to = destination(copy);
    const Life before = life_of(from, copy);
    const Life after = life_of(to, copy);
    if (arrays_[from].kind == Array::Kind::Input && is_temporary(to)) {
      // A round trip: the input is copied, updated and copied back, and not touched in between.
      const int64_t back = before.last;
      const bool returns =
          back > copy && is_whole_copy(back) && source(back) == to && destination(back) == from;
      if (!returns || life_of(from, back).last != copy || after.last != back) return;
      kept_[back] = false;
      merge(copy, to, from);
    } else if (is_temporary(from)) {
      const bool both_live_on = before.last > copy;
      if (both_live_on && (before.last_write > copy || after.last_write > copy)) return;
      // A call that fails must not leave an input with a new value, or with half of one.
      if (arrays_[to].kind == Array::Kind::Input && before.first <= last_fallible_) return;
      // An input's old value must be dead by the time that its new one starts to be written.
      const bool old_value_is_dead =
          after.first < 0 || after.first > copy || after.last < before.first ||
          (after.last == before.first && reads_in_step(before.first, to));
      if (old_value_is_dead) merge(copy, from, to);
    }
  }

  void merge(int64_t copy, ArrayId gone, ArrayId kept) {
    kept_[copy] = false;
    for (const int64_t step : users_[gone]) std::ranges::replace(steps_[step].arrays, gone, kept);
    users_[kept].insert(users_[kept].end(), users_[gone].begin(), users_[gone].end());
  }

  Draft& draft_;
  std::vector<runtime::Step>& steps_;
  std::vector<Array>& arrays_;
  std::vector<bool> kept_;
  std::vector<std::vector<int64_t>> users_;
  /// The last step that can fail.
  int64_t last_fallible_ = -1;
};

}  // namespace

void elide_copies(Draft& draft) { Elision(draft).run(); }

}  // namespace wick::compiler
