// A task rounds a few rows in three passes: it measures each group, works out all their scales, and
// writes the words. In one pass, each group would wait on a chain of folds and divisions. The lanes
// are a group's steps on every processor, so all give the same integers.
#include <array>
#include <cmath>

#include "wick/backends/cpu/groups.h"
#include "wick/backends/cpu/schedules/schedules.h"
#include "wick/compiler/fuse/term_emitter.h"
#include "wick/compiler/precision/rounding.h"

namespace wick::cpu {
namespace {

using kir::ScalarOp;
using kir::Value;

constexpr DType f32 = DType::Float32;
constexpr DType i32 = DType::Int32;

class Scheduler {
 public:
  Scheduler(const compiler::Fusion& fusion, const ir::Grouping& grouping, const Target& target)
      : source_(fusion.operands[0]),
        grouping_(grouping),
        target_(target),
        layout_(grouping, target),
        row_axes_(without_depth(source_.sizes())),
        rows_(product(row_axes_)),
        depth_(source_.sizes().back().value()),
        groups_(depth_ / grouping.size),
        block_(std::max<int64_t>(target.tuning.precision.task_elements / depth_, 1)),
        builder_(sym::ceil_div(rows_, block_), fusion.variable_count),
        terms_(builder_, fusion) {}

  kir::Kernel run() {
    first_row_ = builder_.task() * block_;
    row_count_ = builder_.named(sym::min(rows_ - first_row_, block_), block_ + 1);
    const Sym cells = sym::ceil_div(block_ * groups_, target_.lanes) * target_.lanes;
    for (Value* array : {&peaks_, &squares_, &scales_, &inverses_})
      *array = builder_.scratch(f32, cells);
    Source given = [&](const Sym& row, const Sym& k) {
      return terms_.element(source_, index(row, k));
    };
    if (!terms_.is_in_memory(source_)) given = kept(given);
    round(given, 0);
    builder_.when(keeps_errors(grouping_, rows_, target_), [&] { round_errors(given); });
    constexpr int64_t instructions = 12;
    return builder_.finish(rows_ * depth_ * instructions / target_.lanes);
  }

 private:
  using Source = std::function<Value(const Sym& row, const Sym& k)>;
  /// One group, as the four vectors that give a word's bytes.
  using Quarters = std::array<Value, 4>;
  using Visit = std::function<void(const Sym& row, const Sym& group, const Sym& lane, Quarters)>;

  static Shape without_depth(Shape sizes) {
    sizes.pop_back();
    return sizes;
  }

  sym::Index index(const Sym& row, const Sym& last) const {
    sym::Index result = sym::unflatten(first_row_ + row, row_axes_);
    result.push_back(last);
    return result;
  }
  Sym cell(const Sym& row, const Sym& group) const { return row * groups_ + group; }
  Sym position(const Sym& group, int64_t quarter, const Sym& lane) const {
    return group * grouping_.size + quarter * layout_.steps + lane;
  }
  Value real(double value) { return builder_.constant(value, f32); }
  Value word(double value) { return builder_.constant(value, i32); }

  /// Of floats that are not negative. As integers they have the same order, with NaN on top.
  Value larger(Value a, Value b) {
    return bitcast(builder_.apply(ScalarOp::Max, {bitcast(a, i32), bitcast(b, i32)}), f32);
  }

  void for_each_group(const Source& source, const Visit& visit) {
    builder_.loop(row_count_, block_, [&](const Sym& row) {
      builder_.loop(groups_, [&](const Sym& group) {
        builder_.vector_loop(layout_.steps, layout_.steps, [&](const Sym& lane) {
          Quarters x;
          for (int64_t i = 0; i < 4; ++i) x[i] = source(row, position(group, i, lane));
          visit(row, group, lane, x);
        });
      });
    });
  }

  /// Computes it once, into scratch memory.
  Source kept(const Source& source) {
    const Value values = builder_.scratch(f32, block_ * depth_);
    builder_.loop(row_count_, block_, [&](const Sym& row) {
      builder_.vector_loop(lanes_for(target_, depth_), depth_, [&](const Sym& k) {
        builder_.store(values, row * depth_ + k, source(row, k));
      });
    });
    return
        [=, this](const Sym& row, const Sym& k) { return builder_.load(values, row * depth_ + k); };
  }

  /// The peak is that of the two bytes which are multiplied together, since their products with
  /// unsigned weights must add up to an int16.
  void measure(const Sym& at, const Quarters& x) {
    const auto size = [&](int64_t i) { return builder_.apply(ScalarOp::Abs, {x[i]}); };
    const Value pairs = larger(size(0) + size(1), size(2) + size(3));
    builder_.store(peaks_, at, bitcast(builder_.fold(ScalarOp::Max, bitcast(pairs, i32)), f32));
    const auto squares = [&](int64_t i) {
      return builder_.fold(ScalarOp::Add, x[i] * x[i] + x[i + 1] * x[i + 1]);
    };
    builder_.store(squares_, at, larger(squares(0), squares(2)));
  }

  void choose_scale(const Sym& at) {
    const Value peak = builder_.load(peaks_, at);
    // Where the squares leave float32's range, the peak bounds the length.
    const Value length = select((real(1e-15) < peak) & (peak < real(1e17)),
                                builder_.apply(ScalarOp::Sqrt, {builder_.load(squares_, at)}),
                                peak * real(std::sqrt(layout_.steps)));
    const Value scale = larger(larger(peak * real(1.0 / 127), real(compiler::least_scale)),
                               length * real(1 / compiler::longest_half));
    builder_.store(scales_, at, scale);
    builder_.store(inverses_, at, real(1) / scale);
  }

  Value integer_for(Value x, const Sym& at) {
    // The addition rounds, and leaves the integer in the lowest bits.
    const Value shift = real(3 << 22);
    return bitcast(x * builder_.load(inverses_, at) + shift, i32) - bitcast(shift, i32);
  }

  /// From the sums of the two halves, as `low + high * 2^16`.
  Value start_for(Value sums) {
    const Value low = cast(cast(sums, DType::Int16), i32);
    const Value high = (sums - low) >> word(16);
    const Value factor = word(static_cast<double>(-layout_.zero));
    if (!layout_.sums_in_halves()) return (low + high) * factor;
    return (low * factor & word(0xffff)) | high * factor << word(16);
  }

  /// Writes each row's groups from its `first` on.
  void round(const Source& source, int64_t first) {
    for_each_group(source, [&](const Sym& row, const Sym& group, const Sym&, const Quarters& x) {
      measure(cell(row, group), x);
    });
    const Sym vectors = sym::ceil_div(row_count_ * groups_, target_.lanes);
    const Sym most = sym::ceil_div(block_ * groups_, target_.lanes);
    builder_.vector_loop(target_.lanes, vectors * target_.lanes, most * target_.lanes,
                         [&](const Sym& at) { choose_scale(at); });
    for_each_group(source, [&](const Sym& row, const Sym& group, const Sym& lane, Quarters q) {
      const auto store = [&](const Sym& within, Value value) {
        terms_.store_product(index(row, (first + group) * layout_.left_words() + within), value);
      };
      for (Value& each : q) each = integer_for(each, cell(row, group));
      const Value even = (q[0] & word(0xffff)) | q[2] << word(16);
      const Value odd = (q[1] & word(0xffff)) | q[3] << word(16);
      store(lane, (even & word(0x00ff'00ff)) | (odd & word(0x00ff'00ff)) << word(8));
      store(layout_.start_word(),
            start_for(builder_.fold(ScalarOp::Add, q[0] + q[1] + ((q[2] + q[3]) << word(16)))));
      store(layout_.scale_word(), bitcast(builder_.load(scales_, cell(row, group)), i32));
    });
  }

  void round_errors(const Source& given) {
    const Value errors = builder_.scratch(f32, block_ * depth_);
    for_each_group(
        given, [&](const Sym& row, const Sym& group, const Sym& lane, const Quarters& x) {
          const Sym at = cell(row, group);
          for (int64_t i = 0; i < 4; ++i) {
            builder_.store(errors, row * depth_ + position(group, i, lane),
                           x[i] - cast(integer_for(x[i], at), f32) * builder_.load(scales_, at));
          }
        });
    round([&](const Sym& row, const Sym& k) { return builder_.load(errors, row * depth_ + k); },
          groups_);
  }

  const compiler::Operand& source_;
  ir::Grouping grouping_;
  const Target& target_;
  GroupLayout layout_;
  Shape row_axes_;
  Sym rows_;
  int64_t depth_;
  int64_t groups_;
  /// The rows of a task.
  int64_t block_;
  kir::Builder builder_;
  compiler::TermEmitter terms_;
  Sym first_row_, row_count_;
  /// Scratch arrays, with an element for each group.
  Value peaks_, squares_, scales_, inverses_;
};

}  // namespace

kir::Kernel schedule_quantization(const compiler::Fusion& fusion, const ir::Grouping& grouping,
                                  const Target& target) {
  return Scheduler(fusion, grouping, target).run();
}

}  // namespace wick::cpu
