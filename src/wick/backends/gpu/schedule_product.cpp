// A group computes one square of a product. It brings slices of both operands into local memory,
// and each thread keeps some of the sums in registers. A convolution is the
// product of its weights with patches that are gathered on the way in.
#include "wick/backends/gpu/schedules.h"
#include "wick/compiler/fuse/term_emitter.h"

namespace wick::gpu {
namespace {

using compiler::Fusion;
using kir::Value;
using sym::Index;

constexpr int64_t threads = side * side;

/// How a group's threads share a square, and how its slices lie in local memory.
class Square {
 public:
  Square(const Microkernel& microkernel, int64_t tile, Sym thread)
      : microkernel_(microkernel), tile_(tile), thread_(std::move(thread)) {}

  DType held() const {
    return microkernel_.is_for_warps ? microkernel_.types.right : microkernel_.types.accumulator;
  }
  /// Of a slice.
  int64_t depth() const { return microkernel_.is_for_warps ? 2 * warp_depth() : 16; }
  int64_t slice_size() const { return (microkernel_.is_for_warps ? tile_ : depth()) * pitch(); }
  Sym cell(const Sym& line, const Sym& k) const {
    return microkernel_.is_for_warps ? line * pitch() + k : k * pitch() + line;
  }

  /// Of one thread.
  int64_t sum_count() const { return tile_ * tile_ / threads; }
  /// The row and the column of one of those. Without warps, they lie a side apart.
  std::pair<Sym, Sym> place(const Sym& i) const {
    if (!microkernel_.is_for_warps)
      return {thread_ / side + i / each() * side, thread_ % side + i % each() * side};
    return {warp_row() + thread_ % warp_size / 4 + i % 4 / 2 * 8,
            warp_column(i / 4) + thread_ % 4 * 2 + i % 2};
  }

  void multiply(kir::Builder& builder, Value left, Value right, std::span<const Value> sums) const {
    if (microkernel_.is_for_warps) {
      for (int64_t k = 0; k < depth(); k += warp_depth()) {
        for (int64_t i = 0; i < sum_count(); i += 4) {
          builder.multiply_tiles({cell(warp_row(), k), cell(warp_column(i / 4), k), pitch()}, left,
                                 right, sums.subspan(i).first<4>());
        }
      }
      return;
    }
    builder.loop(depth(), [&](const Sym& k) {
      std::vector<Value> columns(each());
      for (int64_t j = 0; j < each(); ++j)
        columns[j] = builder.load(right, cell(place(j).second, k));
      for (int64_t i = 0; i < sum_count(); i += each()) {
        const Value element = builder.load(left, cell(place(i).first, k));
        for (int64_t j = 0; j < each(); ++j) {
          builder.assign(sums[i + j],
                         microkernel_.multiply_add(element, columns[j], builder.read(sums[i + j])));
        }
      }
    });
  }

 private:
  /// The margin spreads what threads read together over the banks of local memory.
  int64_t pitch() const {
    return microkernel_.is_for_warps ? depth() + warp_depth() / 2 : tile_ + 1;
  }
  int64_t each() const { return tile_ / side; }

  // A warp takes 16 rows, and some runs of 8 columns.
  int64_t warp_depth() const { return 32 / size_of(held()); }
  int64_t warps_across() const { return threads / warp_size / (tile_ / 16); }
  Sym warp_row() const { return thread_ / warp_size / warps_across() * 16; }
  Sym warp_column(const Sym& run) const {
    return (thread_ / warp_size % warps_across() * (sum_count() / 4) + run) * 8;
  }

  const Microkernel& microkernel_;
  int64_t tile_;
  Sym thread_;
};

/// An operand, as [batch, line, k], where k runs over the depth and the taps.
struct Factor {
  const compiler::Operand& operand;
  Sym lines;
  /// Neighbours along k are neighbours in memory.
  bool runs_along_k;
  bool is_left;
};

bool runs_along(const Fusion& fusion, const compiler::Operand& operand, size_t from_end) {
  const auto* load = fusion.terms[operand.term].as<compiler::Term::Load>();
  const Sym& axis = operand.axes[operand.axes.size() - from_end];
  return load != nullptr && !axis.is_constant() &&
         sym::stride_along(load->offset, axis).value_or(0).is(1);
}

class Scheduler {
 public:
  Scheduler(const Fusion& fusion, const Target& target)
      : problem_(compiler::Contraction::of(fusion)),
        microkernel_(microkernel_for(problem_.types, target)),
        down_(factor(fusion, !problem_.window)),
        across_(factor(fusion, problem_.window.has_value())),
        steps_(problem_.depth * problem_.taps),
        dtype_(problem_.types.accumulator),
        tile_(fusion.claim().tile),
        counts_{problem_.batches, sym::ceil_div(down_.lines, tile_),
                sym::ceil_div(across_.lines, tile_)},
        builder_(product(counts_), fusion.variable_count),
        terms_(builder_, fusion),
        thread_(builder_.thread(threads)),
        square_(microkernel_, tile_, thread_),
        task_(named_index(builder_, builder_.task(), counts_)) {}

  kir::Kernel run() {
    const Value left = builder_.scratch(square_.held(), square_.slice_size());
    const Value right = builder_.scratch(square_.held(), square_.slice_size());
    std::vector<Value> sums(square_.sum_count());
    const int64_t depth = square_.depth();
    for (Value& sum : sums) sum = builder_.declare(builder_.constant(0, dtype_));
    builder_.loop(sym::ceil_div(steps_, depth), [&](const Sym& slice) {
      fetch(down_, task_[1] * tile_, slice * depth, left);
      fetch(across_, task_[2] * tile_, slice * depth, right);
      builder_.barrier();
      square_.multiply(builder_, left, right, sums);
      builder_.barrier();
    });
    finish(sums);
    const Sym products = problem_.batches * down_.lines * across_.lines * steps_;
    return builder_.finish(products, products * 2);
  }

 private:
  Factor factor(const Fusion& fusion, bool is_left) const {
    const compiler::Operand& operand = fusion.operands[is_left ? 0 : 1];
    const bool along_k = problem_.window ? !is_left : runs_along(fusion, operand, is_left ? 1 : 2);
    return {operand, is_left ? problem_.rows : problem_.columns, along_k, is_left};
  }

  void fetch(const Factor& factor, const Sym& first_line, const Sym& first_k, Value slice) {
    const int64_t depth = square_.depth();
    builder_.loop(depth * tile_ / threads, [&](const Sym& step) {
      const Sym cell = step * threads + thread_;
      const Sym line = factor.runs_along_k ? cell / depth : cell % tile_;
      const Sym k = factor.runs_along_k ? cell % depth : cell / tile_;
      const auto within = [&](const Sym& value, const Sym& count) {
        return builder_.named(sym::min(value, count - 1), count);
      };
      const Sym at = within(first_line + line, factor.lines);
      // Weights lie with their taps innermost.
      const Index step_at =
          sym::unflatten(within(first_k + k, steps_), {problem_.depth, problem_.taps});
      const Index index = factor.is_left ? problem_.left(task_[0], at, step_at[1], step_at[0])
                                         : problem_.right(task_[0], 0, step_at[1], step_at[0], at);
      SymBool exists = first_line + line < factor.lines && first_k + k < steps_;
      if (factor.is_left) exists = exists && problem_.is_inside(index);
      const auto [array, offset] = terms_.address(factor.operand, index);
      builder_.store(slice, square_.cell(line, k),
                     microkernel_.decode(builder_.load(array, offset, exists)));
    });
  }

  /// By way of local memory, so that the epilogue's code is there only once.
  void finish(const std::vector<Value>& sums) {
    const Value parked = builder_.scratch(dtype_, tile_ * tile_);
    for (int64_t i = 0; i < std::ssize(sums); ++i)
      builder_.store(parked, i * threads + thread_, builder_.read(sums[i]));
    builder_.loop(std::ssize(sums), [&](const Sym& i) {
      const Sym y = task_[1] * tile_ + square_.place(i).first;
      const Sym x = task_[2] * tile_ + square_.place(i).second;
      builder_.when(y < down_.lines && x < across_.lines, [&] {
        const Sym down = builder_.named(y, down_.lines);
        const Sym across = builder_.named(x, across_.lines);
        terms_.store_product(down_.is_left ? problem_.result(task_[0], down, across)
                                           : problem_.result(task_[0], across, down),
                             builder_.load(parked, i * threads + thread_));
      });
    });
  }

  compiler::Contraction problem_;
  const Microkernel& microkernel_;
  /// Neighbouring threads take neighbouring lines of the second. Those are a product's columns but
  /// a convolution's rows, which are neighbours in its result.
  Factor down_, across_;
  Sym steps_;
  DType dtype_;
  int64_t tile_;
  Shape counts_;
  kir::Builder builder_;
  compiler::TermEmitter terms_;
  Sym thread_;
  Square square_;
  /// The batch, and the square's row and column.
  Index task_;
};

}  // namespace

kir::Kernel schedule_product(const Fusion& fusion, const Target& target) {
  return Scheduler(fusion, target).run();
}

}  // namespace wick::gpu
