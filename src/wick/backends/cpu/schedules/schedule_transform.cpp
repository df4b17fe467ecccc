// A task is one block, and the lanes run over its channels. It applies the matrix down each column
// into scratch memory, and then along each row.
#include <numeric>

#include "wick/backends/cpu/schedules/schedules.h"
#include "wick/compiler/fuse/term_emitter.h"

namespace wick::cpu {
namespace {

using compiler::Fusion;
using kir::Value;

class Scheduler {
 public:
  Scheduler(const Fusion& fusion, const ir::BlockTransform& transform, const Target& target)
      : fusion_(fusion),
        lanes_(target.lanes),
        transform_(transform),
        operand_(fusion.operands[0].sizes()),
        blocks_(operand_.begin(), operand_.end() - 3),
        channels_(operand_.back()),
        rows_(std::ssize(transform.matrix)),
        size_(std::ssize(transform.matrix[0])),
        builder_(product(blocks_), fusion.variable_count),
        terms_(builder_, fusion) {}

  kir::Kernel run() {
    block_ = sym::unflatten(builder_.task(), blocks_);
    for (size_t d = 0; d < block_.size(); ++d) block_[d] = builder_.named(block_[d], blocks_[d]);
    // A spare vector in each line keeps the lines out of one another's cache sets.
    line_ = channels_ + lanes_;
    halfway_ =
        builder_.scratch(fusion_.terms[fusion_.operands[0].term].dtype, rows_ * size_ * line_);
    builder_.loop(size_, [&](const Sym& column) { transform_column(column); });
    builder_.loop(
        rows_, [&](const Sym& row) { builder_.when(inside(0, row), [&] { transform_row(row); }); });
    return builder_.finish(product(operand_) * size_ / lanes_);
  }

 private:
  /// One row of the matrix times `values`.
  Value combine(int64_t row, const std::vector<Value>& values) {
    std::optional<Value> sum;
    // From the end, where the factor is usually 1.
    for (int64_t i = size_; i-- > 0;) {
      const double factor = transform_.matrix[row][i];
      if (factor == 0) continue;
      const Value weight = builder_.constant(factor, values[i].dtype);
      sum = sum ? fma(weight, values[i], *sum) : weight * values[i];
    }
    return sum.value_or(builder_.constant(0, values[0].dtype));
  }

  Sym cell(const Sym& row, const Sym& column) const { return (row * size_ + column) * line_; }

  void transform_column(const Sym& column) {
    builder_.vector_loop(lanes_, channels_, [&](const Sym& channel) {
      std::vector<Value> values;
      for (int64_t row = 0; row < size_; ++row) {
        sym::Index index = block_;
        index.insert(index.end(), {row, column, channel});
        values.push_back(terms_.element(fusion_.operands[0], index));
      }
      for (int64_t row = 0; row < rows_; ++row)
        builder_.store(halfway_, cell(row, column) + channel, combine(row, values));
    });
  }

  void transform_row(const Sym& row) {
    builder_.vector_loop(lanes_, channels_, [&](const Sym& channel) {
      std::vector<Value> values;
      for (int64_t column = 0; column < size_; ++column)
        values.push_back(builder_.load(halfway_, cell(row, column) + channel));
      std::vector<Value> results;
      for (int64_t column = 0; column < rows_; ++column) results.push_back(combine(column, values));
      if (transform_.to_image) results = mended(results, row, channel);
      for (int64_t column = 0; column < rows_; ++column) {
        builder_.when(inside(1, column), [&] {
          terms_.store_product(result_index(row, column, channel), results[column]);
        });
      }
    });
  }

  /// The transforms spread an infinity or a NaN over its block, and may overflow where the
  /// convolution does not. So a row of results that is not all finite is summed directly.
  std::vector<Value> mended(std::vector<Value> results, const Sym& row, const Sym& channel) {
    const Value total = std::accumulate(results.begin() + 1, results.end(), results[0]);
    for (Value& result : results) result = builder_.declare(result, lanes_);
    const Value zero = builder_.constant(0, total.dtype);
    builder_.rarely(total * zero != zero, [&] {
      for (const Value sum : results) builder_.assign(sum, zero);
      convolve(results, row, channel);
    });
    for (Value& result : results) result = builder_.read(result);
    return results;
  }

  /// Adds the products of each window along the row to its variable.
  void convolve(const std::vector<Value>& sums, const Sym& row, const Sym& channel) {
    const compiler::Operand& patches = fusion_.operands[1];
    const compiler::Operand& weights = fusion_.operands[2];
    const Shape kernel = weights.sizes();
    builder_.loop(kernel[2], [&](const Sym& down) {
      builder_.loop(kernel[3], [&](const Sym& across) {
        builder_.loop(kernel[1], [&](const Sym& source) {
          const Value weight = terms_.element(weights, {channel, source, down, across});
          for (int64_t column = 0; column < rows_; ++column) {
            sym::Index index = block_;
            index.insert(index.end(), {row + down, column + across, source});
            builder_.assign(sums[column], fma(terms_.element(patches, index), weight,
                                              builder_.read(sums[column])));
          }
        });
      });
    });
  }

  /// The place in the image of a row (0) or column (1) of this block.
  Sym position(size_t d, const Sym& within) const { return block_[1 + d] * rows_ + within; }

  SymBool inside(size_t d, const Sym& within) const {
    return transform_.to_image
               ? position(d, within) < fusion_.result.sizes()[fusion_.result.axes.size() - 2 + d]
               : SymBool(true);
  }

  sym::Index result_index(const Sym& row, const Sym& column, const Sym& channel) const {
    if (transform_.to_image) {
      sym::Index pixel{block_[0], channel, position(0, row), position(1, column)};
      if (fusion_.result.axes.size() == 5) pixel.insert(pixel.begin() + 2, block_[3]);
      return pixel;
    }
    sym::Index index = block_;
    index.insert(index.begin(), {row, column});
    index.push_back(channel);
    return index;
  }

  const Fusion& fusion_;
  int64_t lanes_;
  const ir::BlockTransform& transform_;
  Shape operand_;
  Shape blocks_;
  Sym channels_;
  int64_t rows_;
  int64_t size_;
  kir::Builder builder_;
  compiler::TermEmitter terms_;
  sym::Index block_;
  Sym line_;
  Value halfway_;
};

}  // namespace

kir::Kernel schedule_transform(const Fusion& fusion, const ir::BlockTransform& transform,
                               const Target& target) {
  return Scheduler(fusion, transform, target).run();
}

}  // namespace wick::cpu
