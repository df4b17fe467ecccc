#include "wick/backends/cpu/schedules/group_tile.h"

#include "wick/backends/cpu/schedules/register_tile.h"

namespace wick::cpu {

using kir::Value;

void multiply_group(kir::Builder& builder, const Target& target, const GroupLayout& layout,
                    int64_t rows, int64_t width, const GroupOperands& operands,
                    const TakeFactors& take) {
  constexpr DType f32 = DType::Float32;
  const auto word = [&](double value) { return builder.constant(value, DType::Int32); };
  const auto start = [&](int64_t row, const Sym&) {
    return layout.zero == 0 ? word(0) : operands.left(row, layout.start_word());
  };
  const auto weights = [&](int64_t step, const Sym& column) {
    if (layout.right_words == layout.steps) return operands.right(step, column);
    const Value both = operands.right(step / 2, column);
    return (step % 2 == 0 ? both : both >> word(4)) & word(0x0f0f'0f0f);
  };
  RegisterTile::with(
      builder, target, layout.microkernel, rows, width, start, [&](RegisterTile& tile) {
        for (int64_t step = 0; step < layout.steps; ++step) {
          tile.multiply_add([&](int64_t row) { return operands.left(row, step); },
                            [&](const Sym& column) { return weights(step, column); });
          builder.fence();
        }
        sym::Map<Value> by_column;
        std::vector<Value> by_row;
        tile.for_each([&](int64_t row, const Sym& column, Value sum) {
          if (layout.sums_in_halves())
            sum = builder.dot(kir::Dot::Of::Shorts, sum, word(0x0001'0001), word(0));
          if (row == 0) by_column.emplace(column, cast(operands.scale(column), f32));
          if (row == std::ssize(by_row))
            by_row.push_back(bitcast(operands.left(row, layout.scale_word()), f32));
          take(row, column, cast(sum, f32) * by_column.at(column), by_row[row]);
        });
      });
}

}  // namespace wick::cpu
