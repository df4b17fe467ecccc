#include "wick/sym/node.h"

#include <algorithm>
#include <array>

#include "wick/base/error.h"
#include "wick/base/limits.h"

namespace wick {
namespace sym {
namespace {

constexpr int64_t lowest = Range{}.min;
constexpr int64_t highest = Range{}.max;

/// All of a node's form but its arguments.
auto own_form(const Node& node) {
  return std::tie(node.kind, node.value, node.range.min, node.range.max, node.name,
                  node.coefficients);
}

bool is_infinite(int64_t bound) { return bound == lowest || bound == highest; }

int64_t multiply_bounds(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  int64_t result = 0;
  if (!is_infinite(a) && !is_infinite(b) && !__builtin_mul_overflow(a, b, &result)) return result;
  return (a < 0) == (b < 0) ? highest : lowest;
}

Range multiply(Range a, Range b) {
  const auto [min, max] =
      std::minmax({multiply_bounds(a.min, b.min), multiply_bounds(a.min, b.max),
                   multiply_bounds(a.max, b.min), multiply_bounds(a.max, b.max)});
  return {min, max};
}

Range add(Range a, Range b) {
  const auto add_bounds = [](int64_t x, int64_t y, int64_t unbounded) {
    int64_t sum = 0;
    return x == unbounded || y == unbounded || __builtin_add_overflow(x, y, &sum) ? unbounded : sum;
  };
  return {add_bounds(a.min, b.min, lowest), add_bounds(a.max, b.max, highest)};
}

Range divide(Range a, Range divisor) {
  if (divisor.min < 0) return {};
  const int64_t least = std::max<int64_t>(divisor.min, 1);
  const int64_t most = std::max<int64_t>(divisor.max, 1);
  return {a.min == lowest ? lowest : floor_div(a.min, a.min < 0 ? least : most),
          a.max == highest ? highest : floor_div(a.max, a.max < 0 ? most : least)};
}

Range below(Range limit) {
  return {0, limit.max == highest ? highest : std::max<int64_t>(limit.max - 1, 0)};
}

Range derive_range(const Node& node) {
  const auto arg = [&](size_t i) { return range_of(node.args[i]); };
  switch (node.kind) {
    case Kind::Symbol: return node.range;
    case Kind::Index: return below(arg(0));
    case Kind::Sum: {
      Range sum{node.value, node.value};
      for (size_t i = 0; i < node.args.size(); ++i) {
        sum = add(sum, multiply(arg(i), {node.coefficients[i], node.coefficients[i]}));
      }
      return sum;
    }
    case Kind::Product: {
      Range product{1, 1};
      for (const Sym& factor : node.args) product = multiply(product, range_of(factor));
      return product;
    }
    case Kind::FloorDiv: return divide(arg(0), arg(1));
    case Kind::Mod: return arg(1).min >= 0 ? below(arg(1)) : Range{};
    case Kind::Min: return {std::min(arg(0).min, arg(1).min), std::min(arg(0).max, arg(1).max)};
    case Kind::Max: return {std::max(arg(0).min, arg(1).min), std::max(arg(0).max, arg(1).max)};
    case Kind::Float:
    case Kind::Integer: return node.range;
    default: return {0, 1};
  }
}

}  // namespace

uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ (hash >> 29) ^ value) * 0x9e3779b97f4a7c15ULL;
  return (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93ULL + 1;
}

Sym make_node(Node node) {
  node.depth = 1;
  node.size = 1;
  for (const Sym& arg : node.args) {
    node.size += node_count(arg);
    if (!arg.is_constant()) node.depth = std::max(node.depth, arg.node()->depth + 1);
  }
  check(node.size <= limits::derived_nodes && node.depth <= limits::derived_depth,
        "an expression on sizes has more than {} nodes, or nests more than {} deep",
        limits::derived_nodes, limits::derived_depth);
  node.range = derive_range(node);
  node.has_index = node.kind == Kind::Index || std::ranges::any_of(node.args, has_index);
  node.has_symbol = node.kind == Kind::Symbol || std::ranges::any_of(node.args, has_symbol);
  uint64_t hash = mix(static_cast<uint64_t>(node.kind) + 1, node.value);
  for (const Sym& arg : node.args) hash = mix(hash, hash_of(arg));
  for (const int64_t coefficient : node.coefficients) hash = mix(hash, coefficient);
  for (const char letter : node.name) hash = mix(hash, letter);
  node.hash = mix(mix(hash, node.range.min), node.range.max);
  return Sym(std::make_shared<const Node>(std::move(node)));
}

uint64_t hash_of(const Sym& expression) {
  return expression.is_constant() ? mix(0, expression.value()) : expression.node()->hash;
}

bool precedes(const Sym& a, const Sym& b) {
  if (hash_of(a) != hash_of(b)) return hash_of(a) < hash_of(b);
  if (same(a, b)) return false;
  if (a.is_constant() || b.is_constant())
    return a.is_constant() && (!b.is_constant() || a.value() < b.value());
  const Node& x = *a.node();
  const Node& y = *b.node();
  if (own_form(x) != own_form(y)) return own_form(x) < own_form(y);
  return std::ranges::lexicographical_compare(x.args, y.args, precedes);
}

Range range_of(const Sym& expression) {
  if (expression.is_constant()) return {expression.value(), expression.value()};
  return expression.node()->range;
}

Sym rebuild(const Node& node, const std::vector<Sym>& args) {
  switch (node.kind) {
    case Kind::Sum: {
      Sym sum = node.value;
      for (size_t i = 0; i < args.size(); ++i) sum += args[i] * node.coefficients[i];
      return sum;
    }
    case Kind::Product: return product(args);
    case Kind::FloorDiv: return args[0] / args[1];
    case Kind::Mod: return args[0] % args[1];
    case Kind::Min: return min(args[0], args[1]);
    case Kind::Max: return max(args[0], args[1]);
    case Kind::NonNegative: return (args[0] >= 0).as_int();
    case Kind::Zero: return (args[0] == 0).as_int();
    case Kind::NonZero: return (args[0] != 0).as_int();
    case Kind::And: return (SymBool(args[0]) && SymBool(args[1])).as_int();
    case Kind::Or: return (SymBool(args[0]) || SymBool(args[1])).as_int();
    case Kind::Float: return apply(static_cast<FloatOp>(node.value), args);
    case Kind::Integer: return apply(static_cast<IntegerOp>(node.value), args[0], args[1]);
    default: internal_error("a leaf has no operation");
  }
}

int64_t compute(const Node& node, const std::function<int64_t(const Sym&)>& value_of) {
  if (node.kind == Kind::Sum) {
    int64_t sum = node.value;
    for (size_t i = 0; i < node.args.size(); ++i) {
      sum = checked_add(sum, checked_mul(node.coefficients[i], value_of(node.args[i])));
    }
    return sum;
  }
  if (node.kind == Kind::Product) {
    int64_t product = 1;
    for (const Sym& factor : node.args) product = checked_mul(product, value_of(factor));
    return product;
  }
  const int64_t a = value_of(node.args[0]);
  const int64_t b = node.args.size() > 1 ? value_of(node.args[1]) : 0;
  switch (node.kind) {
    case Kind::FloorDiv: return floor_div(a, b);
    case Kind::Mod: return floor_mod(a, b);
    case Kind::Min: return std::min(a, b);
    case Kind::Max: return std::max(a, b);
    case Kind::NonNegative: return a >= 0 ? 1 : 0;
    case Kind::Zero: return a == 0 ? 1 : 0;
    case Kind::NonZero: return a != 0 ? 1 : 0;
    case Kind::And: return a & b;
    case Kind::Or: return a | b;
    case Kind::Float: return compute(static_cast<FloatOp>(node.value), a, b);
    case Kind::Integer: return compute(static_cast<IntegerOp>(node.value), a, b);
    default: internal_error("a leaf has no operation");
  }
}

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  check(!__builtin_add_overflow(a, b, &sum), "the size {} + {} does not fit in 64 bits", a, b);
  return sum;
}

int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  check(!__builtin_mul_overflow(a, b, &product), "the size {} * {} does not fit in 64 bits", a, b);
  return product;
}

int64_t floor_div(int64_t a, int64_t b) {
  if (b == 0 || b == -1) return checked_mul(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

int64_t floor_mod(int64_t a, int64_t b) {
  if (b == 0 || b == -1) return 0;
  const int64_t remainder = a % b;
  return remainder != 0 && (a < 0) != (b < 0) ? remainder + b : remainder;
}

}  // namespace sym

Sym Sym::symbol(std::string name, sym::Range range, std::optional<int64_t> example) {
  return sym::make_node(
      {.kind = sym::Kind::Symbol, .name = std::move(name), .example = example, .range = range});
}

int64_t Sym::refuse_value() const {
  fail<DataDependentError>("expected a plain integer, but {} is only known at run time", *this);
}

bool same(const Sym& a, const Sym& b) {
  if (a.is_constant() || b.is_constant()) return a.is_constant() && b.is(a.value());
  const sym::Node& x = *a.node();
  const sym::Node& y = *b.node();
  return &x == &y ||
         (x.hash == y.hash && sym::own_form(x) == sym::own_form(y) && same(x.args, y.args));
}

bool same(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](const Sym& x, const Sym& y) { return same(x, y); });
}

}  // namespace wick
