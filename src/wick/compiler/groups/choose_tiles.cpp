// The cost model of groups. A group saves barriers, and the trips that its intermediates would make
// beyond the L2 cache. It pays with rows that are computed twice, with threads that idle in the
// last round, and by reading its weights once for each tile.
#include <algorithm>
#include <set>

#include "wick/compiler/groups/tiling.h"

namespace wick::compiler {
namespace {

using runtime::ArrayId;

double number(int64_t count) { return static_cast<double>(count); }

class Model {
 public:
  Model(const Run& run, const std::vector<bool>& is_weight, const Target& target)
      : run_(run),
        tuning_(target.tuning.groups),
        threads_(target.threads),
        cache_(number(target.l2_bytes) * tuning_.cache_share) {
    std::set<ArrayId> written;
    std::set<ArrayId> weights;
    for (const Member& member : run.members) {
      std::set<ArrayId> read;
      for (const Member::Read& each : member.reads) read.insert(each.array);
      double bytes = bytes_of(member.array);
      double passed_on = is_local(member.array) ? bytes : 0;
      for (const ArrayId array : read) {
        // Of a table, it may read only a few rows.
        if (is_weight[array] && member.flops > 0) weights.insert(array);
        if (!is_weight[array]) bytes += bytes_of(array);
        if (written.contains(array)) passed_on += bytes_of(array);
      }
      written.insert(member.array);
      largest_ = std::max(largest_, passed_on);
      const double trips = far_share(bytes / number(threads_)) * tuning_.far_byte;
      // Prefetching hides them behind arithmetic, as far as there is any.
      const double exposed = bytes * trips / (bytes * trips + member.cycles);
      saved_ += passed_on / number(threads_) * (trips * exposed + tuning_.shared_byte);
      const double shared = member.cycles / number(threads_) + barrier();
      alone_ += std::min(member.cycles, shared);
    }
    for (const ArrayId array : weights) weight_bytes_ += bytes_of(array);
  }

  /// From the fewest whose intermediates fit the cache: those that cut no row, or leave no thread
  /// idle.
  std::vector<int64_t> counts() const {
    const int64_t rows = run_.members.back().rows;
    const auto fewest = std::max({threads_, int64_t{2}, static_cast<int64_t>(largest_ / cache_)});
    std::vector<int64_t> found;
    const int64_t most = std::min({rows, 3 * fewest, tuning_.most_tiles});
    for (int64_t count = std::min(fewest, most); count <= most && count > 1; ++count) {
      if (rows % count == 0 || (count % threads_ == 0 && found.empty())) found.push_back(count);
    }
    return found;
  }

  std::optional<Choice> with(int64_t count) const {
    const std::optional<Tiling> tiling = tile(run_, count, count / 2, count / 2);
    if (!tiling) return std::nullopt;
    double cycles = 0;
    double bytes = 0;
    for (size_t i = 0; i < run_.members.size(); ++i) {
      const Member& member = run_.members[i];
      const double share = number(tiling->rows[i].length) / number(member.rows);
      cycles += member.cycles * share + tuning_.launch;
      double own = 0;
      for (const ArrayId array : run_.plan.steps[member.step].arrays) {
        if (is_local(array))
          own += number(tiling->elements.at(array).length * size_of(run_.plan.arrays[array].dtype));
      }
      bytes = std::max(bytes, own);
    }
    const double rounds = number((count + threads_ - 1) / threads_);
    const double passes =
        1 + (rounds - 1) * far_share(bytes + weight_bytes_) - 1 / number(threads_);
    const double saved = saved_ * (1 - far_share(bytes + std::min(weight_bytes_, cache_)));
    return Choice{count, alone_ + saved,
                  cycles * rounds + barrier() + weight_bytes_ * passes * tuning_.weight_byte};
  }

 private:
  double barrier() const { return threads_ > 1 ? tuning_.barrier : 0; }
  bool is_local(ArrayId array) const { return std::ranges::count(run_.local, array) > 0; }
  double bytes_of(ArrayId array) const { return number(run_.plan.arrays[array].bytes().value()); }
  /// How much of this many bytes a thread no longer has in its cache when it comes back to them.
  double far_share(double bytes) const { return std::clamp((bytes / cache_ - 1) / 2, 0.0, 1.0); }

  const Run& run_;
  const Tuning::Groups& tuning_;
  int64_t threads_;
  double cache_;
  /// The most bytes of intermediates that one member touches.
  double largest_ = 0;
  double weight_bytes_ = 0;
  /// The cycles of the members by themselves, and of the traffic between them.
  double alone_ = 0;
  double saved_ = 0;
};

}  // namespace

std::optional<Choice> choose_tiles(const Run& run, const std::vector<bool>& is_weight,
                                   const Target& target) {
  const Model model(run, is_weight, target);
  std::optional<Choice> best;
  for (const int64_t count : model.counts()) {
    const std::optional<Choice> choice = model.with(count);
    if (choice && (!best || choice->gain() > best->gain())) best = choice;
  }
  return best;
}

}  // namespace wick::compiler
