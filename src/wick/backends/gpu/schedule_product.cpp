// A group computes one square of a product. It brings slices of both operands into local memory,
// and each thread keeps a few rows by a few columns of sums in registers. A convolution is the
// product of its weights with patches that are gathered on the way in.
#include "wick/backends/gpu/schedules.h"
#include "wick/compiler/fuse/term_emitter.h"

namespace wick::gpu {
namespace {

using compiler::Fusion;
using kir::Value;
using sym::Index;

constexpr int64_t threads = side * side;
/// Of a slice.
constexpr int64_t depth = 16;

Index joined(Index front, const Index& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

/// An operand, as [batch, line, k]. A line is a row of the left one or a column of the right one.
struct Factor {
  const compiler::Operand& operand;
  Sym lines;
  std::function<Index(const Sym& batch, const Sym& line, const Sym& k)> index;
  /// Neighbours along k are neighbours in memory.
  bool runs_along_k;
  /// An index may fall outside it, where it is zero.
  bool is_padded = false;
};

struct Product {
  Sym batches;
  Sym depth;
  Factor left;
  Factor right;
  std::function<Index(const Sym& batch, const Sym& row, const Sym& column)> result;
};

bool runs_along(const Fusion& fusion, const compiler::Operand& operand, size_t from_end) {
  const auto* load = fusion.terms[operand.term].as<compiler::Term::Load>();
  const Sym& axis = operand.axes[operand.axes.size() - from_end];
  return load != nullptr && !axis.is_constant() &&
         sym::stride_along(load->offset, axis).value_or(0).is(1);
}

Product matrix_product(const Fusion& fusion) {
  const compiler::Operand& left = fusion.operands[0];
  const compiler::Operand& right = fusion.operands[1];
  const Shape result = fusion.result.sizes();
  const auto rank = std::ssize(right.axes) - 2;
  const Shape batches(result.begin(), result.begin() + rank);
  const Shape rows(result.begin() + rank, result.end() - 1);
  const auto in_row = [=](const Sym& batch, const Sym& row, const Sym& last) {
    return joined(joined(sym::unflatten(batch, batches), sym::unflatten(row, rows)), {last});
  };
  const auto in_column = [=](const Sym& batch, const Sym& column, const Sym& k) {
    return joined(sym::unflatten(batch, batches), {k, column});
  };
  return {product(batches),
          left.sizes().back(),
          {left, product(rows), in_row, runs_along(fusion, left, 1)},
          {right, result.back(), in_column, runs_along(fusion, right, 2)},
          in_row};
}

Product convolution_product(const Fusion& fusion, const ir::Convolution& convolution) {
  const Shape result = fusion.result.sizes();
  const Shape weight = fusion.operands[1].sizes();
  const Shape taps(weight.begin() + 1, weight.end());
  const Shape places = joined({result[0]}, {result.begin() + 2, result.end()});
  const Sym outputs = result[1] / convolution.groups;
  const auto at = [=](const Sym& place, const Sym& channel) {
    Index index = sym::unflatten(place, places);
    index.insert(index.begin() + 1, channel);
    return index;
  };
  const auto in_weight = [=](const Sym& group, const Sym& output, const Sym& k) {
    return joined({group * outputs + output}, sym::unflatten(k, taps));
  };
  const auto in_image = [=](const Sym& group, const Sym& place, const Sym& k) {
    const Index tap = sym::unflatten(k, taps);
    Index index = at(place, group * taps[0] + tap[0]);
    for (size_t d = 0; d + 2 < index.size(); ++d)
      index[d + 2] = index[d + 2] * convolution.stride[d] + tap[d + 1] * convolution.dilation[d] -
                     convolution.padding[d];
    return index;
  };
  return {convolution.groups,
          product(taps),
          {fusion.operands[1], outputs, in_weight, true},
          {fusion.operands[0], product(places), in_image, false, true},
          [=](const Sym& group, const Sym& output, const Sym& place) {
            return at(place, group * outputs + output);
          }};
}

class Scheduler {
 public:
  Scheduler(const Fusion& fusion, Product problem)
      : problem_(std::move(problem)),
        dtype_(compute_type(fusion.terms[fusion.operands[0].term].dtype)),
        tile_(fusion.claim().tile),
        each_(tile_ / side),
        counts_{problem_.batches, sym::ceil_div(problem_.left.lines, tile_),
                sym::ceil_div(problem_.right.lines, tile_)},
        builder_(product(counts_), fusion.variable_count),
        terms_(builder_, fusion),
        thread_(builder_.thread(threads)),
        task_(named_index(builder_, builder_.task(), counts_)) {}

  kir::Kernel run() {
    const Value left = builder_.scratch(dtype_, depth * pitch());
    const Value right = builder_.scratch(dtype_, depth * pitch());
    std::vector<Value> sums(each_ * each_);
    for (Value& sum : sums) sum = builder_.declare(builder_.constant(0, dtype_));
    builder_.loop(sym::ceil_div(problem_.depth, depth), [&](const Sym& slice) {
      fetch(problem_.left, task_[1] * tile_, slice * depth, left);
      fetch(problem_.right, task_[2] * tile_, slice * depth, right);
      builder_.barrier();
      builder_.loop(depth, [&](const Sym& k) { multiply(left, right, k, sums); });
      builder_.barrier();
    });
    finish(sums);
    const Sym products =
        problem_.batches * problem_.left.lines * problem_.right.lines * problem_.depth;
    return builder_.finish(products, products * 2);
  }

 private:
  /// One more than a tile, so that a column of local memory lies in many banks.
  int64_t pitch() const { return tile_ + 1; }
  /// The thread's rows and columns lie a side apart.
  Sym row(const Sym& i) const { return thread_ / side + i * side; }
  Sym column(const Sym& j) const { return thread_ % side + j * side; }

  void fetch(const Factor& factor, const Sym& first_line, const Sym& first_k, Value slice) {
    builder_.loop(depth * tile_ / threads, [&](const Sym& step) {
      const Sym cell = step * threads + thread_;
      const Sym line = factor.runs_along_k ? cell / depth : cell % tile_;
      const Sym k = factor.runs_along_k ? cell % depth : cell / tile_;
      const auto within = [&](const Sym& value, const Sym& count) {
        return builder_.named(sym::min(value, count - 1), count);
      };
      const Index index = factor.index(task_[0], within(first_line + line, factor.lines),
                                       within(first_k + k, problem_.depth));
      SymBool exists = first_line + line < factor.lines && first_k + k < problem_.depth;
      const Shape sizes = factor.operand.sizes();
      for (size_t d = 2; factor.is_padded && d < index.size(); ++d)
        exists = exists && index[d] >= 0 && index[d] < sizes[d];
      const auto [array, offset] = terms_.address(factor.operand, index);
      builder_.store(slice, k * pitch() + line, cast(builder_.load(array, offset, exists), dtype_));
    });
  }

  void multiply(Value left, Value right, const Sym& k, const std::vector<Value>& sums) {
    std::vector<Value> columns(each_);
    for (int64_t j = 0; j < each_; ++j) columns[j] = builder_.load(right, k * pitch() + column(j));
    for (int64_t i = 0; i < each_; ++i) {
      const Value element = builder_.load(left, k * pitch() + row(i));
      for (int64_t j = 0; j < each_; ++j) {
        const Value sum = sums[i * each_ + j];
        builder_.assign(sum, fma(element, columns[j], builder_.read(sum)));
      }
    }
  }

  /// By way of local memory, so that the epilogue's code is there only once.
  void finish(const std::vector<Value>& sums) {
    const Value parked = builder_.scratch(dtype_, tile_ * tile_);
    for (int64_t i = 0; i < std::ssize(sums); ++i)
      builder_.store(parked, i * threads + thread_, builder_.read(sums[i]));
    builder_.loop(std::ssize(sums), [&](const Sym& i) {
      const Sym y = task_[1] * tile_ + row(i / each_);
      const Sym x = task_[2] * tile_ + column(i % each_);
      builder_.when(y < problem_.left.lines && x < problem_.right.lines, [&] {
        terms_.store_product(problem_.result(task_[0], builder_.named(y, problem_.left.lines),
                                             builder_.named(x, problem_.right.lines)),
                             builder_.load(parked, i * threads + thread_));
      });
    });
  }

  Product problem_;
  DType dtype_;
  int64_t tile_;
  /// The rows, and the columns, of one thread.
  int64_t each_;
  Shape counts_;
  kir::Builder builder_;
  compiler::TermEmitter terms_;
  Sym thread_;
  /// The batch, and the square's row and column.
  Index task_;
};

}  // namespace

kir::Kernel schedule_product(const Fusion& fusion) {
  const auto* convolution =
      fusion.composite ? std::get_if<ir::Convolution>(&fusion.composite->op) : nullptr;
  return Scheduler(fusion, convolution != nullptr ? convolution_product(fusion, *convolution)
                                                  : matrix_product(fusion))
      .run();
}

}  // namespace wick::gpu
