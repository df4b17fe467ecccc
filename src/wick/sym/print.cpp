// Expressions as text, in Python's notation.
#include <array>

#include "wick/sym/node.h"
#include "wick/sym/polynomial.h"

namespace wick {
namespace {

using sym::FloatOp;
using sym::Kind;

std::string operand(const Sym& expression) {
  const bool bare = expression.is_constant() || sym::is(expression, Kind::Symbol) ||
                    sym::is(expression, Kind::Index) || sym::is(expression, Kind::Min) ||
                    sym::is(expression, Kind::Max) || sym::is(expression, Kind::Float);
  return bare ? to_string(expression) : "(" + to_string(expression) + ")";
}

std::string sum_text(const Sym& sum) {
  std::string text;
  for (const bool negative : {false, true}) {
    for (const auto& [coefficient, monomial] : sym::terms_of(sum)) {
      if ((coefficient < 0) != negative) continue;
      if (negative) text += text.empty() ? "-" : " - ";
      if (!negative && !text.empty()) text += " + ";
      const std::string magnitude = std::to_string(coefficient).substr(negative ? 1 : 0);
      const std::string factors =
          sym::is(monomial, Kind::Product) ? to_string(monomial) : operand(monomial);
      if (monomial.is_constant()) {
        text += magnitude;
      } else {
        text += magnitude == "1" ? factors : fmt::format("{}*{}", magnitude, factors);
      }
    }
  }
  return text;
}

/// "a - b >= 0" reads better as "a >= b".
std::string comparison(const Sym& gap, std::string_view relation, std::string_view mirrored) {
  std::vector<sym::Term> left = sym::terms_of(gap);
  std::erase_if(left, [](const sym::Term& term) { return term.coefficient < 0; });
  const Sym a = sym::sum_of(left);
  const Sym b = a - gap;
  return a.is_constant() ? fmt::format("{} {} {}", b, mirrored, a)
                         : fmt::format("{} {} {}", a, relation, b);
}

std::string float_text(const sym::Node& node) {
  constexpr std::array names{"float", "fadd",  "fsub",  "fmul", "fdiv",  "pow",
                             "sqrt",  "fmod",  "round", "",     "floor", "ceil",
                             "trunc", "round", "feq",   "flt",  "fle"};
  const auto op = static_cast<FloatOp>(node.value);
  const SymFloat first = SymFloat::from_bits(node.args[0]);
  if (op == FloatOp::FromInt) return fmt::format("float({})", node.args[0]);
  if (op == FloatOp::RoundDecimal) return fmt::format("round({}, {})", first, node.args[1]);
  if (op == FloatOp::Math)
    return fmt::format("{}({})", sym::math_name(node.args[1].value()), first);
  std::vector<SymFloat> args;
  args.reserve(node.args.size());
  for (const Sym& bits : node.args) args.push_back(SymFloat::from_bits(bits));
  return fmt::format("{}({})", names.at(node.value), join(args));
}

}  // namespace

std::string to_string(const Sym& expression) {
  if (expression.is_constant()) return std::to_string(expression.value());
  const sym::Node& node = *expression.node();
  const auto infix = [&](std::string_view separator) {
    std::string text;
    for (const Sym& arg : node.args)
      text.append(text.empty() ? "" : separator).append(operand(arg));
    return text;
  };
  switch (node.kind) {
    case Kind::Symbol: return node.name;
    case Kind::Index: return fmt::format("i{}", node.value);
    case Kind::Sum: return sum_text(expression);
    case Kind::Product: return infix("*");
    case Kind::FloorDiv: return infix("//");
    case Kind::Mod: return infix("%");
    case Kind::Min: return fmt::format("min({})", join(node.args));
    case Kind::Max: return fmt::format("max({})", join(node.args));
    case Kind::NonNegative: return comparison(node.args[0], ">=", "<=");
    case Kind::Zero: return comparison(node.args[0], "==", "==");
    case Kind::NonZero: return comparison(node.args[0], "!=", "!=");
    case Kind::And: return infix(" and ");
    case Kind::Or: return infix(" or ");
    case Kind::Float: return float_text(node);
    case Kind::Integer: return infix(std::array{" & ", " | ", " ^ ", "**"}.at(node.value));
  }
  return {};
}

std::string to_string(const SymBool& condition) {
  if (condition.as_int().is_constant()) return condition.as_int().is(0) ? "False" : "True";
  return to_string(condition.as_int());
}

std::string to_string(const SymFloat& number) {
  return number.is_constant() ? fmt::format("{:#}", number.value()) : to_string(number.bits());
}

}  // namespace wick
