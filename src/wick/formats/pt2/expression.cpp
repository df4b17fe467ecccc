#include "wick/formats/pt2/expression.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <optional>
#include <span>

#include "wick/base/error.h"
#include "wick/base/limits.h"
#include "wick/formats/containers/scanner.h"
#include "wick/formats/pt2/arithmetic.h"

namespace wick::formats {
namespace {

/// A spelling, and the function of `calculate` that it stands for.
using Alias = std::pair<std::string_view, std::string_view>;

constexpr auto sympy_functions = std::to_array<Alias>({
    {"Add", "add"},
    {"Mul", "mul"},
    {"Pow", "pow"},
    {"FloatPow", "pow"},
    {"PowByNatural", "pow"},
    {"Max", "max"},
    {"Min", "min"},
    {"Abs", "abs"},
    {"Mod", "mod"},
    {"PythonMod", "mod"},
    {"FloorDiv", "floordiv"},
    {"CleanDiv", "floordiv"},
    {"Rational", "truediv"},
    {"IntTrueDiv", "truediv"},
    {"FloatTrueDiv", "truediv"},
    {"LShift", "lshift"},
    {"RShift", "rshift"},
    {"BitwiseFn_bitwise_and", "and_"},
    {"BitwiseFn_bitwise_or", "or_"},
    {"BitwiseFn_bitwise_xor", "xor"},
    {"Integer", "pos"},
    {"Identity", "pos"},
    {"ToFloat", "float"},
    {"TruncToInt", "trunc"},
    {"FloorToInt", "floor"},
    {"CeilToInt", "ceil"},
    {"ceiling", "ceil"},
    {"RoundToInt", "round"},
    {"RoundDecimal", "round"},
    {"Equality", "eq"},
    {"Eq", "eq"},
    {"Unequality", "ne"},
    {"Ne", "ne"},
    {"LessThan", "le"},
    {"StrictLessThan", "lt"},
    {"GreaterThan", "ge"},
    {"StrictGreaterThan", "gt"},
    {"And", "and"},
    {"Or", "or"},
    {"Xor", "xor"},
    {"Not", "not"},
    {"Where", "ite"},
});

struct Infix {
  std::string_view token;
  std::string_view function;
  int precedence;
};

constexpr int not_precedence = 3;
constexpr int sign_precedence = 11;
constexpr int power_precedence = 12;

/// A token comes before any that is a prefix of it.
constexpr auto infixes = std::to_array<Infix>({
    {"**", "pow", power_precedence},
    {"*", "mul", 10},
    {"//", "floordiv", 10},
    {"/", "truediv", 10},
    {"%", "mod", 10},
    {"+", "add", 9},
    {"-", "sub", 9},
    {"<<", "lshift", 8},
    {">>", "rshift", 8},
    {"&", "and_", 7},
    {"^", "xor", 6},
    {"|", "or_", 5},
    {"==", "eq", 4},
    {"!=", "ne", 4},
    {"<=", "le", 4},
    {">=", "ge", 4},
    {"<", "lt", 4},
    {">", "gt", 4},
    {"and", "and", 2},
    {"or", "or", 1},
});

/// From values that alternate with their conditions: the first whose condition holds, or the last.
Scalar first_that_holds(std::span<const Scalar> pairs) {
  Scalar value = pairs[pairs.size() - 2];
  for (size_t end = pairs.size() - 2; end > 0; end -= 2)
    value = calculate("ite", {pairs[end - 1], pairs[end - 2], value});
  return value;
}

/// From a tensor's sizes and then its strides: whether its elements fill a block, in any order.
SymBool is_dense(std::span<const Scalar> layout) {
  const size_t rank = layout.size() / 2;
  limits::check_rank(static_cast<int64_t>(rank));
  const auto size = [&](size_t dim) { return layout[dim].to_sym(); };
  const auto stride = [&](size_t dim) { return layout[rank + dim].to_sym(); };
  // The strides must form one chain from 1, in which each is an earlier one times its size.
  SymBool dense = true;
  for (size_t i = 0; i < rank; ++i) {
    SymBool follows = stride(i) == 1;
    SymBool is_distinct = true;
    for (size_t j = 0; j < rank; ++j) {
      if (j == i) continue;
      follows = follows || (size(j) > 1 && stride(j) > 0 && stride(i) == stride(j) * size(j));
      is_distinct = is_distinct && (size(j) < 2 || stride(i) != stride(j));
    }
    dense = dense && (size(i) < 2 || (follows && is_distinct));
  }
  return dense;
}

Scalar call(std::string_view name, const std::vector<Scalar>& x) {
  constexpr std::string_view opaque = "OpaqueUnaryFn_";
  if (name.starts_with(opaque)) return calculate(name.substr(opaque.size()), x);
  if (name == "Piecewise" && x.size() % 2 == 0) return first_that_holds(x);
  if (name == "IsNonOverlappingAndDenseIndicator" && x.size() % 2 == 0) return is_dense(x).as_int();
  if (name == "CeilDiv" && x.size() == 2) return -(-x[0].to_sym() / x[1].to_sym());
  if (name == "ModularIndexing" && x.size() == 3) {
    return x[0].to_sym() / x[1].to_sym() % x[2].to_sym();
  }
  if (name == "TruncToFloat") return calculate("trunc", x).to_sym_float();
  const auto* alias = std::ranges::find(sympy_functions, name, &Alias::first);
  return calculate(alias == sympy_functions.end() ? name : alias->second, x);
}

std::optional<Scalar> named_constant(std::string_view name) {
  if (name == "True" || name == "true") return true;
  if (name == "False" || name == "false") return false;
  if (name.starts_with("math.")) name.remove_prefix(name.find('.') + 1);
  if (name == "inf" || name == "oo" || name == "int_oo")
    return std::numeric_limits<double>::infinity();
  if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
  return std::nullopt;
}

Scalar read_number(Scanner& scanner) {
  return std::visit([](auto value) { return Scalar(value); }, scanner.number());
}

/// Python's `repr` puts a backslash before a quote, a backslash and a letter for white space.
std::string unescaped(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\') {
      plain += text[i];
    } else {
      const size_t space = std::string_view("nrt").find(text[++i]);
      plain += space == std::string_view::npos ? text[i] : "\n\r\t"[space];
    }
  }
  return plain;
}

/// What lies between a subscript's brackets.
Variable::value_type read_key(Scanner& scanner) {
  if (scanner.peek() == '\'' || scanner.peek() == '"') return unescaped(scanner.string());
  const std::string_view text = scanner.up_to(']');
  int64_t index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  if (error == std::errc() && end == text.data() + text.size()) return index;
  // A member of an enumeration reads "<Side.LEFT: 1>".
  return std::string(text.starts_with('<') ? text.substr(1, text.find(':') - 1) : text);
}

class Parser {
 public:
  Parser(std::string_view text, const std::function<Sym(const Variable&)>& value_of)
      : scanner_(text), value_of_(value_of) {}

  Scalar whole() {
    Scalar value = expression();
    scanner_.expect_end();
    return value;
  }

 private:
  Scalar expression() {
    std::vector<std::pair<Scalar, Scalar>> choices;  // a if c else b if d else ...
    Scalar value = operation(0);
    while (scanner_.accept("if")) {
      choices.emplace_back(operation(0), value);
      scanner_.expect("else");
      value = operation(0);
    }
    for (; !choices.empty(); choices.pop_back()) {
      value = calculate("ite", {choices.back().first, choices.back().second, value});
    }
    return value;
  }

  /// Takes the operators that bind more tightly than `floor`.
  Scalar operation(int floor) {
    check(depth_ < limits::expression_depth, "an expression nests more than {} deep",
          limits::expression_depth);
    ++depth_;
    Scalar value = operand();
    while (const Infix* infix = accept_infix(floor)) {
      const bool from_right = infix->precedence == power_precedence;
      const Scalar right = operation(from_right ? sign_precedence : infix->precedence);
      value = calculate(infix->function, {value, right});
    }
    --depth_;
    return value;
  }

  const Infix* accept_infix(int floor) {
    Scanner ahead = scanner_;
    const auto* infix =
        std::ranges::find_if(infixes, [&](const Infix& each) { return ahead.accept(each.token); });
    if (infix == infixes.end() || infix->precedence <= floor) return nullptr;
    scanner_ = ahead;
    return infix;
  }

  Scalar operand() {
    if (scanner_.accept("not")) return calculate("not", {operation(not_precedence)});
    if (scanner_.accept("-")) return calculate("neg", {operation(sign_precedence)});
    if (scanner_.accept("~")) return calculate("invert", {operation(sign_precedence)});
    if (scanner_.at_number()) return read_number(scanner_);
    if (scanner_.at_name()) return named();
    scanner_.expect("(");
    Scalar value = expression();
    scanner_.expect(")");
    return value;
  }

  Scalar named() {
    if (scanner_.accept("Symbol")) return value_of_({std::string(quoted_argument())});
    if (scanner_.accept("Float")) {
      Scanner digits(quoted_argument());
      return read_number(digits).to_sym_float();
    }
    std::string name(scanner_.name());
    if (name == "math" || name == "torch") {
      scanner_.expect(".");
      name.append(".").append(scanner_.name());
    }
    if (scanner_.accept("(")) return call(name, arguments());
    if (const std::optional<Scalar> constant = named_constant(name)) return *constant;
    return value_of_(variable(std::move(name)));
  }

  std::vector<Scalar> arguments() {
    std::vector<Scalar> values;
    do {
      if (scanner_.accept("ExprCondPair")) {  // A piece of a `Piecewise`.
        scanner_.expect("(");
        values.push_back(expression());
        scanner_.expect(",");
        values.push_back(expression());
        scanner_.expect(")");
      } else {
        values.push_back(expression());
      }
    } while (scanner_.accept(","));
    scanner_.expect(")");
    return values;
  }

  /// The text in ('text', option=value, ...).
  std::string_view quoted_argument() {
    scanner_.expect("(");
    const std::string_view text = scanner_.string();
    while (scanner_.accept(",")) {
      scanner_.name();
      scanner_.expect("=");
      operation(0);
    }
    scanner_.expect(")");
    return text;
  }

  Variable variable(std::string name) {
    Variable path{std::move(name)};
    while (true) {
      if (scanner_.accept(".")) {
        path.emplace_back(std::string(scanner_.name()));
        scanner_.accept("()");
      } else if (scanner_.accept("[")) {
        path.push_back(read_key(scanner_));
        scanner_.expect("]");
      } else {
        return path;
      }
    }
  }

  Scanner scanner_;
  const std::function<Sym(const Variable&)>& value_of_;
  int depth_ = 0;
};

}  // namespace

Scalar parse_expression(std::string_view text,
                        const std::function<Sym(const Variable&)>& value_of) {
  check(std::ssize(text) <= limits::expression_characters,
        "expected an expression of at most {} characters, but got {}",
        limits::expression_characters, text.size());
  return Parser(text, value_of).whole();
}

}  // namespace wick::formats
