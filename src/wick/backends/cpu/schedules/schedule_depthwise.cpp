// A task is one line of the result, for some of its channels, over which the lanes run. A few
// neighbouring sums share each input that they read and each weight. Taps that see padding are left
// out: along the line when the code is written, and across it by the bounds of a loop. Where a
// vector holds several whole groups, each of a group's inputs is spread over its lanes in turn.
#include <algorithm>
#include <cstdlib>

#include "wick/backends/cpu/schedules/depthwise.h"
#include "wick/backends/cpu/schedules/product.h"
#include "wick/backends/cpu/schedules/register_tile.h"
#include "wick/backends/cpu/schedules/schedules.h"
#include "wick/sym/bindings.h"

namespace wick::cpu {
namespace {

using kir::Value;

class Scheduler {
 public:
  Scheduler(const compiler::Fusion& fusion, const Target& target)
      : fusion_(fusion),
        target_(target),
        problem_(compiler::Contraction::of(fusion)),
        window_(problem_.window.value()),
        input_(fusion.operands[0].sizes()),
        result_(fusion.result.sizes()),
        taps_(problem_.tap_axes.back().value()),
        tile_(depthwise_tile(problem_, target)),
        chunk_(channels_per_task()),
        counts_{result_[0], result_[2], sym::ceil_div(result_[1], chunk_)},
        builder_(product(counts_), fusion.variable_count),
        terms_(builder_, fusion) {}

  kir::Kernel run() {
    task_ = sym::unflatten(builder_.task(), counts_);
    for (size_t i = 0; i < task_.size(); ++i) task_[i] = builder_.named(task_[i], counts_[i]);
    top_ = task_[1] * window_.stride[0] - window_.padding[0];
    const Sym& height = problem_.tap_axes[0];
    first_tap_ = builder_.named(sym::max(sym::ceil_div(-top_, window_.dilation[0]), 0),
                                sym::max(window_.padding[0], 0) + 1);
    const Sym end = sym::min(sym::ceil_div(input_[2] - top_, window_.dilation[0]), height);
    tap_count_ = builder_.named(sym::max(end - first_tap_, 0), height + 1);

    int64_t first = 0;
    for (const Tiles& tiles : even_tiles(result_[3].value(), tile_.sums)) {
      for (const int64_t last = first + tiles.count * tiles.rows; first < last;) {
        int64_t alike = 1;
        while (first + alike * tiles.rows < last && is_inside(first, (alike + 1) * tiles.rows))
          ++alike;
        builder_.loop(alike, [&](const Sym& i) { sum_tile(first, i * tiles.rows, tiles.rows); });
        first += alike * tiles.rows;
      }
    }
    const Sym products = product(result_) * problem_.taps * problem_.depth;
    return builder_.finish(products * 2 / target_.lanes, products * 2);
  }

 private:
  int64_t channels_per_task() const {
    const int64_t lines = std::max<int64_t>(sym::estimate(result_[0] * result_[2]), 1);
    const Sym parts = sym::ceil_div(target_.tuning.tasks.per_thread * target_.threads, lines);
    return sym::ceil_div(result_[1], parts * tile_.lanes).value() * tile_.lanes;
  }

  /// The input's column that one tap of a sum reads.
  int64_t column(int64_t sum, int64_t tap) const {
    return sum * window_.stride[1] + tap * window_.dilation[1] - window_.padding[1].value();
  }
  bool is_inside(int64_t first, int64_t sums) const {
    return column(first, 0) >= 0 && column(first + sums - 1, taps_ - 1) < input_[3].value();
  }

  /// The sums from `first + shift` on, which meet padding where those from `first` on do.
  void sum_tile(int64_t first, const Sym& shift, int64_t count) {
    const Sym start = task_[2] * chunk_;
    builder_.vector_loop(
        tile_.lanes, part(result_[1], start, chunk_), chunk_, [&](const Sym& lane) {
          const Sym channel = start + lane;
          std::vector<Value> sums(count);
          for (Value& sum : sums)
            sum = builder_.declare(builder_.constant(0, DType::Float32), tile_.lanes);
          builder_.loop(tap_count_, problem_.tap_axes[0], [&](const Sym& i) {
            for (int64_t k = 0; k < problem_.depth.value(); ++k) {
              if (k > 0) builder_.fence();
              add_line(sums, first, shift, channel, first_tap_ + i, k);
            }
          });
          for (int64_t i = 0; i < count; ++i)
            terms_.store_product({task_[0], channel, task_[1], first + shift + i},
                                 builder_.read(sums[i]));
        });
  }

  void add_line(const std::vector<Value>& sums, int64_t first, const Sym& shift, const Sym& channel,
                const Sym& down, int64_t k) {
    const int64_t size = problem_.depth.value();
    std::vector<Value> weights(taps_);
    for (int64_t tap = 0; tap < taps_; ++tap)
      weights[tap] =
          terms_.element(fusion_.operands[1], {channel / size, 0, down, tap, k, channel % size});
    const int64_t last =
        std::min(column(first + std::ssize(sums) - 1, taps_ - 1), input_[3].value() - 1);
    for (int64_t x = std::max<int64_t>(column(first, 0), 0); x <= last; ++x) {
      std::optional<Value> input;
      for (int64_t i = 0; i < std::ssize(sums); ++i) {
        const auto [tap, rest] = std::div(x - column(first + i, 0), window_.dilation[1]);
        if (rest != 0 || tap < 0 || tap >= taps_) continue;
        if (!input) {
          input = terms_.element(fusion_.operands[0],
                                 {task_[0], channel, top_ + down * window_.dilation[0],
                                  x + shift * window_.stride[1]});
          if (size > 1) input = builder_.pick({size, k}, *input);
        }
        builder_.assign(sums[i], fma(*input, weights[tap], builder_.read(sums[i])));
      }
    }
  }

  const compiler::Fusion& fusion_;
  const Target& target_;
  compiler::Contraction problem_;
  const ir::Convolution& window_;
  Shape input_, result_;
  /// Along a line.
  int64_t taps_;
  DepthwiseTile tile_;
  int64_t chunk_;
  /// Images, lines and chunks of channels; and those of this task.
  Shape counts_;
  sym::Index task_;
  kir::Builder builder_;
  compiler::TermEmitter terms_;
  /// The input's line at which the windows begin, and their taps across lines that lie inside it.
  Sym top_, first_tap_, tap_count_;
};

}  // namespace

DepthwiseTile depthwise_tile(const compiler::Contraction& problem, const Target& target) {
  const auto tile = [&](int64_t vectors) {
    const int64_t spare = target.registers / vectors - problem.tap_axes.back().value() - 1;
    return DepthwiseTile{vectors * target.lanes, std::min(spare, target.tuning.tile.most_rows)};
  };
  // Whole cache lines, if that leaves enough sums.
  const DepthwiseTile wide =
      tile(target.lanes * size_of(DType::Float32) < target.cache_line ? 2 : 1);
  return wide.sums >= target.tuning.products.few_lines &&
                 (problem.batches * problem.columns % wide.lanes).is(0)
             ? wide
             : tile(1);
}

kir::Kernel schedule_depthwise(const compiler::Fusion& fusion, const Target& target) {
  return Scheduler(fusion, target).run();
}

}  // namespace wick::cpu
