#include "wick/autodiff/index_maps.h"

#include <algorithm>

#include "wick/sym/node.h"
#include "wick/sym/polynomial.h"

namespace wick::autodiff {
namespace {

// A slice with less than this share of its base is cheaper to add in place than to pad.
constexpr int64_t narrow_share = 8;

/// A view whose dimensions have been split into digits, in row-major order.
struct Digits {
  Shape sizes;
  sym::Index source;

  void split(size_t digit, const Sym& low) {
    sizes[digit] = sizes[digit] / low;
    sizes.insert(sizes.begin() + static_cast<int64_t>(digit) + 1, low);
    sym::Index old = sym::axes_of(sizes);
    old[digit] = old[digit] * low + old[digit + 1];
    old.erase(old.begin() + static_cast<int64_t>(digit) + 1);
    source = sym::at(source, old);
  }

  /// Splits one digit so that a division inside the expression goes away, if there is such a one.
  bool split_for(const Sym& expression) {
    if (!sym::has_index(expression)) return false;
    const std::vector<Sym>& parts = expression.node()->args;
    if (std::ranges::any_of(parts, [&](const Sym& part) { return split_for(part); })) return true;
    if (!is(expression, sym::Kind::FloorDiv) && !is(expression, sym::Kind::Mod)) return false;
    for (const Sym& variable : sym::variables_of(parts[0])) {
      const std::optional<Sym> stride = sym::stride_along(parts[0], variable);
      const std::optional<Sym> low = stride ? sym::divide_exactly(parts[1], *stride) : std::nullopt;
      if (!low || sym::has_index(*low) || low->is(1) || !known(*low >= 0)) continue;
      const std::optional<Sym> high = sym::divide_exactly(sym::extent_of(variable), *low);
      if (!high || high->is(1)) continue;
      split(sym::id_of(variable), *low);
      return true;
    }
    return false;
  }
};

Digits digits_of(Expr y) {
  Digits digits{y.sizes(), y.node().as<ir::Reindex>()->source.index};
  for (size_t dim = 0; dim < digits.source.size();)
    dim = digits.split_for(Sym(digits.source[dim])) ? 0 : dim + 1;
  return digits;
}

/// The positions that one expression of the digits takes, if they are all those of one range.
struct Run {
  Sym start;
  Sym length = 1;
  /// From the least significant, and whether each counts down.
  std::vector<std::pair<Sym, bool>> digits;
};

std::optional<Run> run_of(const Sym& position) {
  Run run{position};
  for (std::vector<Sym> left = sym::variables_of(position); !left.empty();) {
    const auto steps = [&](const Sym& digit, const Sym& by) {
      const std::optional<Sym> stride = sym::stride_along(position, digit);
      return stride && same(*stride, by);
    };
    const auto next = std::ranges::find_if(left, [&](const Sym& digit) {
      return steps(digit, run.length) || steps(digit, -run.length);
    });
    if (next == left.end()) return std::nullopt;
    const bool is_flipped = !steps(*next, run.length);
    const Sym& size = sym::extent_of(*next);
    run.start -= (is_flipped ? size - 1 - *next : *next) * run.length;
    run.length *= size;
    run.digits.emplace_back(*next, is_flipped);
    left.erase(next);
  }
  return run;
}

}  // namespace

std::optional<Expr> undo_view(Expr y, Expr g) {
  if (!y.node().is_view()) return std::nullopt;
  const Shape& sizes = y.input(0).sizes();
  if (is_reshape(graph(), y.node())) return reshape(g, sizes);

  const Digits digits = digits_of(y);
  std::vector<std::optional<Sym>> inverse(digits.sizes.size());
  Shape starts;
  Shape lengths;
  for (const Sym& position : digits.source) {
    const std::optional<Run> run = run_of(position);
    if (!run) return std::nullopt;
    Shape radices;
    for (const auto& [digit, is_flipped] : run->digits)
      radices.insert(radices.begin(), sym::extent_of(digit));
    sym::Index values = sym::unflatten(
        run->length.is(1) ? 0 : sym::variable(std::ssize(starts), run->length), radices);
    for (const auto& [digit, is_flipped] : run->digits) {
      std::optional<Sym>& value = inverse[sym::id_of(digit)];
      if (value) return std::nullopt;
      value = is_flipped ? sym::extent_of(digit) - 1 - values.back() : values.back();
      values.pop_back();
    }
    starts.push_back(run->start);
    lengths.push_back(run->length);
  }
  if (sym::estimate(product(lengths)) * narrow_share < sym::estimate(product(sizes)))
    return std::nullopt;

  // The view repeats along the digits that it does not use.
  std::vector<int64_t> repeated;
  sym::Index source;
  for (const std::optional<Sym>& value : inverse) {
    if (!value) repeated.push_back(std::ssize(source));
    source.push_back(value.value_or(0));
  }
  const Expr sums = view(reduce(Op::Add, reshape(g, digits.sizes), repeated), lengths, source);
  return Expr{graph().pad(sums.value, starts, sizes, Element::from_int(0, g.dtype()))};
}

Expr add_at_sources(Expr y, Expr g, Expr total) {
  std::vector<ir::Value> inputs = y.node().inputs;
  inputs[0] = g.value;
  inputs.insert(inputs.begin(), total.value);
  return {graph().add({ir::Scatter{y.node().as<ir::Reindex>()->source, Op::Add}, std::move(inputs),
                       total.dtype(), total.sizes()})};
}

}  // namespace wick::autodiff
