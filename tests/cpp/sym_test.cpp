// The simplifier and the prover, held to plain integer arithmetic.
#include "support.h"
#include "wick/sym/node.h"

namespace wick::testing {
namespace {

constexpr size_t points = 24;

/// An expression, and what it must come to at each point.
struct Sample {
  Sym expression;
  std::vector<int64_t> values;
};

class RandomExpressions {
 public:
  explicit RandomExpressions(uint64_t seed) : dice_(seed), bindings_(points) {
    const Sample a =
        unknown(Sym::symbol("a", {.min = 1}), [&](size_t) { return dice_.between(1, 9); });
    const Sample b = unknown(Sym::symbol("b", {.min = 2, .max = 12}),
                             [&](size_t) { return dice_.between(2, 12); });
    const Sample u = unknown(Sym::symbol("u"), [&](size_t) { return dice_.between(-20, 20); });
    sizes_ = {a,
              b,
              constant(2),
              constant(3),
              constant(4),
              constant(6),
              combine(b, constant(1), std::minus(), std::minus())};
    leaves_ = {a, b, u};
    for (int64_t id = 0; id < 3; ++id) {
      const Sample extent = size();
      leaves_.push_back(unknown(sym::variable(id, extent.expression),
                                [&](size_t p) { return dice_.below(extent.values[p]); }));
      // A position in row-major order, which is what the division rules are for.
      position_ = combine(combine(position_, extent, std::multiplies(), std::multiplies()),
                          leaves_.back(), std::plus(), std::plus());
      leaves_.push_back(position_);
      sizes_.push_back(extent);
    }
  }

  Sample expression(int depth) {
    if (depth == 0) return dice_.one_in(4) ? constant(dice_.between(-7, 7)) : dice_.pick(leaves_);
    const Sample x = expression(depth - 1);
    const auto with = [&](const Sample& y, auto symbolic, auto plain) {
      return checked(combine(x, y, symbolic, plain));
    };
    const auto compare = [&](auto relation) {
      return with(
          expression(depth - 1),
          [&](const Sym& p, const Sym& q) { return relation(p, q).as_int(); }, relation);
    };
    switch (dice_.below(12)) {
      case 0: return with(expression(depth - 1), std::plus(), std::plus());
      case 1: return with(expression(depth - 1), std::minus(), std::minus());
      case 2: return with(size(), std::multiplies(), std::multiplies());
      case 3:
      case 4: return with(divisor(), std::divides(), sym::floor_div);
      case 5:
      case 6: return with(divisor(), std::modulus(), sym::floor_mod);
      case 7: return with(expression(depth - 1), sym::min, std::ranges::min);
      case 8: return with(expression(depth - 1), sym::max, std::ranges::max);
      case 9: return compare([](const auto& p, const auto& q) { return p < q; });
      case 10: return compare([](const auto& p, const auto& q) { return p == q; });
      default:
        return with(
            size(), [](const Sym& p, const Sym& d) { return sym::recombine(p / d * d + p % d); },
            [](int64_t p, int64_t) { return p; });
    }
  }

  /// Assumes a bound that is true at every point.
  void assume_bound(sym::Assumptions& assumptions) {
    const Sample gap =
        combine(dice_.pick<Sample>({leaves_[0], leaves_[2]}), size(), std::minus(), std::minus());
    assumptions.assume(gap.expression >= std::ranges::min(gap.values));
  }

 private:
  static Sample constant(int64_t value) { return {value, std::vector<int64_t>(points, value)}; }

  Sample unknown(const Sym& symbol, const std::function<int64_t(size_t)>& draw) {
    Sample sample{symbol};
    for (size_t p = 0; p < points; ++p)
      bindings_[p].bind(symbol, sample.values.emplace_back(draw(p)));
    return sample;
  }

  static Sample combine(const Sample& a, const Sample& b, auto symbolic, auto plain) {
    Sample sample{symbolic(a.expression, b.expression)};
    for (size_t p = 0; p < points; ++p)
      sample.values.push_back(static_cast<int64_t>(plain(a.values[p], b.values[p])));
    return sample;
  }

  Sample size() {
    const Sample first = dice_.pick(sizes_);
    return dice_.one_in(3)
               ? combine(first, dice_.pick(sizes_), std::multiplies(), std::multiplies())
               : first;
  }
  Sample divisor() {
    return dice_.one_in(10) ? combine(constant(0), size(), std::minus(), std::minus()) : size();
  }

  Sample checked(Sample sample) const {
    const sym::Range range = sym::range_of(sample.expression);
    for (size_t p = 0; p < points && !::testing::Test::HasFailure(); ++p) {
      EXPECT_EQ(bindings_[p].evaluate(sample.expression), sample.values[p])
          << to_string(sample.expression);
      EXPECT_TRUE(range.min <= sample.values[p] && sample.values[p] <= range.max)
          << to_string(sample.expression);
    }
    return sample;
  }

  Dice dice_;
  std::vector<sym::Bindings> bindings_;
  std::vector<Sample> sizes_;
  std::vector<Sample> leaves_;
  Sample position_ = constant(0);
};

TEST(Sym, SimplifyingKeepsEveryValue) {
  for (int64_t seed = 0; seed < cases(1500) && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    sym::Assumptions assumptions;
    RandomExpressions random(seed);
    if (seed % 2 == 0) random.assume_bound(assumptions);
    for (int i = 0; i < 4; ++i) random.expression(3);
  }
}

TEST(Sym, UnflatteningUndoesFlattening) {
  const Sym height = Sym::symbol("height", {.min = 0});
  const Sym width = Sym::symbol("width", {.min = 0});
  sym::Assumptions assumptions;
  assumptions.assume(height >= 3 && width >= 3);
  for (const Shape& sizes :
       {Shape{2, 3, 5}, Shape{height, 4, width}, Shape{8, height - 2, width - 2},
        Shape{8, (height + 1) / 2, width * 2}}) {
    const sym::Index axes = sym::axes_of(sizes);
    EXPECT_TRUE(same(sym::unflatten(sym::flatten(axes, sizes), sizes), axes)) << to_string(sizes);
    const Sym position = sym::variable(0, product(sizes));
    EXPECT_TRUE(same(sym::flatten(sym::unflatten(position, sizes), sizes), position))
        << to_string(sizes);
  }
}

TEST(Sym, KnownGuardAndRequireDiffer) {
  const Sym size = Sym::symbol("size", {.min = 0}, 5);
  const Sym read = Sym::symbol("read");
  const sym::Assumptions assumptions;
  EXPECT_FALSE(known(size > 2));
  EXPECT_TRUE(assumptions.guards().empty());
  EXPECT_TRUE(guard(size > 2));
  EXPECT_EQ(assumptions.guards().size(), 1);
  EXPECT_TRUE(known(size > 1));

  EXPECT_THROW(guard(read > 2), DataDependentError);
  require(read >= 0, "a count");
  require(read + size >= 3, "follows from the others");
  EXPECT_EQ(assumptions.assertions().size(), 1);
  EXPECT_THROW(require(read < 0, "contradicts them"), Error);
}

TEST(Sym, OverflowIsAnError) { EXPECT_THROW(Sym(int64_t{1} << 40) * (int64_t{1} << 40), Error); }

}  // namespace
}  // namespace wick::testing
