// Scales and zero points come out of the sum, and join the epilogue:
//
//   sum of (a - zero) * s * b * t  =  (sum of a * b  -  zero * sum of b) * t * s
#include <algorithm>
#include <numeric>

#include "wick/backends/cpu/claims/claims.h"
#include "wick/backends/cpu/claims/tiles.h"
#include "wick/compiler/problems/encodings.h"

namespace wick::cpu {
namespace {

using compiler::Contraction;
using compiler::distinct;
using ir::Expr;

constexpr DType i32 = DType::Int32;
// No sum of this many products of bytes leaves an int32.
constexpr int64_t deepest = 1 << 16;

std::optional<double> number_in(Expr x) {
  const auto* fill = x.node().as<ir::Fill>();
  return fill != nullptr ? std::optional(fill->value.to_double()) : std::nullopt;
}

/// Whether all sizes from `first` to `last` are 1.
bool is_one_along(const Shape& sizes, size_t first, size_t last) {
  return std::all_of(sizes.data() + first, sizes.data() + last,
                     [](const Sym& size) { return size.is(1); });
}

class IntegerClaim {
 public:
  IntegerClaim(const Claimer& claimer, const Contraction& problem, DType left)
      : claimer_(claimer),
        problem_(problem),
        microkernel_(microkernel_for({left, DType::Int8, i32}, claimer.target)) {}

  bool fills_tiles() const {
    const bool is_depthwise = problem_.window && !problem_.batches.is(1) && problem_.depth.is(1);
    return takes_steps(problem_, microkernel_) && !is_depthwise &&
           !known(problem_.columns < claimer_.target.tuning.products.few_lines);
  }

  /// `zero` is int32 with the left operand's rank, and is a number if there is padding.
  Expr sums(Expr left, Expr zero, Expr right) const {
    const DType held = microkernel_.types.left;
    if (size_of(held) == 1 && held != left.dtype()) {
      // Flipping the top bit moves a byte from one range to the other.
      left = apply(ir::ScalarOp::Xor, left.to(held), held == DType::UInt8 ? 128 : -128);
      zero = zero + (held == DType::UInt8 ? 128 : -128);
    }
    const std::optional<double> fixed = number_in(zero);
    const Expr products = add_product(claimer_, problem_, microkernel_, left, right,
                                      static_cast<int64_t>(fixed.value_or(0)));
    if (fixed == 0) return products;
    std::vector<int64_t> summed(problem_.tap_axes.size() + 1);
    std::iota(summed.begin(), summed.end(), problem_.batch_axes.size() + 1);
    return products - times(right.to(i32).reduce(ir::ScalarOp::Add, summed), zero);
  }

  /// Of the node's sizes. A number goes with the columns, so that their product is folded.
  Expr times(Expr by_column, Expr by_row) const {
    const std::optional<double> fixed = number_in(by_row);
    const Expr spread = for_each_row(fixed ? by_column * *fixed : by_column);
    return fixed ? spread : spread * by_row.expand(spread.sizes());
  }

 private:
  /// Repeats what has one element for each column, and perhaps each batch.
  Expr for_each_row(Expr by_column) const {
    const Shape& result = claimer_.node.sizes;
    Shape sizes(result.size(), 1);
    if (problem_.window) {
      sizes[1] = result[1];
    } else {
      std::copy_n(by_column.sizes().begin(), problem_.batch_axes.size(), sizes.begin());
      sizes.back() = problem_.columns;
    }
    return by_column.reshape(sizes).stored().expand(result);
  }

  const Claimer& claimer_;
  const Contraction& problem_;
  const Microkernel& microkernel_;
};

/// As int32, if it is a byte's value that comes from an integer.
std::optional<Expr> whole_zero(const compiler::Affine& x) {
  const Expr zero = distinct(x.zero);
  if (const std::optional<double> fixed = number_in(zero)) {
    const double as_byte = Element::from_double(*fixed, i32).to(x.integers.dtype()).to_double();
    return as_byte == *fixed ? std::optional(zero.to(i32)) : std::nullopt;
  }
  const auto* map = zero.node().as<ir::Map>();
  if (map == nullptr || map->op != ir::ScalarOp::Cast) return std::nullopt;
  const Expr source{zero.graph, zero.node().inputs[0]};
  return is_integer(source.dtype()) ? std::optional(source.to(i32)) : std::nullopt;
}

}  // namespace

std::optional<ir::Value> claim_integers(const Claimer& claimer, const Contraction& problem) {
  if (!is_floating(claimer.node.dtype)) {
    const Expr left = claimer.operand(0);
    const IntegerClaim claim(claimer, problem, left.dtype());
    if (!claim.fills_tiles()) return std::nullopt;
    return claim.sums(left, distinct(left.to(i32).filled(0)), claimer.operand(1)).value;
  }
  const std::optional<compiler::Affine> left = compiler::as_affine(claimer.operand(0));
  const std::optional<compiler::Affine> right = compiler::as_affine(claimer.operand(1));
  if (!left || !right || right->integers.dtype() != DType::Int8 || number_in(right->zero) != 0 ||
      !known(problem.taps * problem.depth <= deepest))
    return std::nullopt;
  const IntegerClaim claim(claimer, problem, left->integers.dtype());
  const std::optional<Expr> zero = whole_zero(*left);
  if (!claim.fills_tiles() || !zero || (needs_padding(claimer, problem) && !number_in(*zero)))
    return std::nullopt;

  const Expr by_row = distinct(left->scale);
  const Expr by_column = distinct(right->scale);
  const size_t rank = by_row.sizes().size();
  const size_t first_summed = problem.window ? 1 : rank - 1;
  Shape columns = by_column.sizes();
  if (!is_one_along(by_row.sizes(), first_summed, rank) ||
      !is_one_along(zero->sizes(), first_summed, rank) ||
      !is_one_along(columns, problem.batch_axes.size(), columns.size() - 1))
    return std::nullopt;
  columns.back() = problem.columns;
  if (problem.window) columns[0] = problem.batches;
  return (claim.sums(left->integers, *zero, right->integers).to(DType::Float32) *
          claim.times(by_column.expand(columns), by_row))
      .value;
}

}  // namespace wick::cpu
