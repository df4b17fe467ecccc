#include "wick/compiler/precision/rounding.h"

namespace wick::compiler {
namespace {

using ir::Expr;
using enum ir::ScalarOp;

constexpr DType f32 = DType::Float32;
constexpr int64_t element_dim = 2;

/// Whole numbers, still as floats.
Expr rounded(Expr weights, Expr scales, double least, double most) {
  // Adding this leaves no bits for a fraction, and unlike `Round` it is fast on every processor.
  constexpr double shift = 3 << 22;
  const Expr inverses = (scales.filled(1) / scales).expand(weights.sizes());
  return min(max(weights * inverses, least), most) + shift - shift;
}

Expr scales_for_bytes(Expr weights) {
  const Shape& sizes = weights.sizes();
  const Expr wide =
      weights.reshape({sizes[0], sizes[1], 2, sizes[2] / 2, sizes[3]}).to(DType::Float64);
  const Expr squares = (wide * wide).reduce(Add, {3}).reduce(Max, {2});
  const Expr peaks = abs(weights).reduce(Max, {element_dim});
  const Expr lengths = apply(Sqrt, squares).to(f32).reshape(peaks.sizes());
  return max(peaks * (1.0 / 127), lengths * (1 / longest_half));
}

/// Nibbles run from -8 to 7, so the largest weight takes the negative end. It tries several places
/// for that weight, fits a scale to each by least squares, and keeps the one with the least error.
Expr scales_for_nibbles(Expr weights) {
  const auto total = [](Expr x) { return x.reduce(Add, {element_dim}); };
  const Expr highest = weights.reduce(Max, {element_dim});
  const Expr lowest = weights.reduce(Min, {element_dim});
  const Expr size = max(max(highest, apply(Neg, lowest)), least_scale);
  const Expr extreme = select(highest < size, apply(Neg, size), size).stored();
  const Expr units = weights * (extreme.filled(1) / extreme).expand(weights.sizes());
  Expr best = extreme.filled(-1.0 / 8);
  Expr best_gain = extreme.filled(0);
  for (const double place : {7.0, 7.4, 7.7, 8.0, 8.3, 8.6, 9.0}) {
    const Expr integers = rounded(units, extreme.filled(-1 / place), -8, 7);
    const Expr match = total(integers * units);
    const Expr scale = match / total(integers * integers);
    const Expr is_better = best_gain < match * scale;
    best = select(is_better, scale, best);
    best_gain = select(is_better, match * scale, best_gain);
  }
  return best * extreme;
}

Rounded with_scales(Expr weights, Expr wanted, double least, double most) {
  const Expr scales = wanted.to(DType::BFloat16).stored();
  return {rounded(weights, scales.to(f32), least, most).to(DType::Int32), scales};
}

/// The nearest bfloat16 to the result is no smaller than the scale.
Expr rounded_up(Expr scale) { return max(scale, least_scale) * (1 + 0x1p-8); }

}  // namespace

Rounded round_weights(Expr weights, const ir::Grouping& grouping) {
  if (grouping.weight_bits == 4) return with_scales(weights, scales_for_nibbles(weights), -8, 7);
  return with_scales(weights, rounded_up(scales_for_bytes(weights)), -127, 127);
}

Rounded round_table(Expr table) {
  return with_scales(table, rounded_up(abs(table).reduce(Max, {element_dim}) * (1.0 / 127)), -127,
                     127);
}

}  // namespace wick::compiler
