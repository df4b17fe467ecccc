#include "wick/sym/bindings.h"

#include <algorithm>

#include "wick/base/error.h"
#include "wick/sym/node.h"

namespace wick::sym {
namespace {

/// As `same`, but nearly always without a call.
bool is_symbol(const Sym& a, const Sym& b) {
  return a.node() == b.node() || (a.node()->hash == b.node()->hash && same(a, b));
}

void collect_symbols(const Sym& expression, std::vector<Sym>& found) {
  if (!has_symbol(expression)) return;
  for (const Sym& arg : expression.node()->args) collect_symbols(arg, found);
  const auto is_this = [&](const Sym& seen) { return same(seen, expression); };
  if (is(expression, Kind::Symbol) && std::ranges::none_of(found, is_this))
    found.push_back(expression);
}

bool has_examples(const Sym& expression) {
  if (expression.is_constant()) return true;
  const Node& node = *expression.node();
  if (node.kind == Kind::Symbol) return node.example.has_value();
  return !node.has_index && std::ranges::all_of(node.args, has_examples);
}

}  // namespace

void Bindings::bind(const Sym& symbol, int64_t value) {
  invariant(is(symbol, Kind::Symbol) || is(symbol, Kind::Index), "only a symbol can be bound");
  for (auto& [each, bound] : values_) {
    if (!is_symbol(each, symbol)) continue;
    bound = value;
    return;
  }
  values_.emplace_back(symbol, value);
}

std::optional<int64_t> Bindings::find(const Sym& symbol) const {
  if (symbol.is_constant()) return std::nullopt;
  for (const auto& [each, value] : values_) {
    if (is_symbol(each, symbol)) return value;
  }
  return std::nullopt;
}

bool Bindings::covers(const Sym& expression) const {
  if (expression.is_constant()) return true;
  if (is(expression, Kind::Symbol)) return find(expression).has_value();
  return std::ranges::all_of(expression.node()->args, [&](const Sym& arg) { return covers(arg); });
}

int64_t Bindings::evaluate_node(const Sym& expression) const {
  const Node& node = *expression.node();
  if (node.kind != Kind::Symbol && node.kind != Kind::Index) {
    return compute(node, [this](const Sym& arg) { return evaluate(arg); });
  }
  const std::optional<int64_t> value = find(expression);
  if (!value)
    fail<DataDependentError>("the result depends on values that are not there ({})", expression);
  return *value;
}

std::vector<int64_t> Bindings::evaluate(const Shape& expressions) const {
  std::vector<int64_t> values;
  values.reserve(expressions.size());
  for (const Sym& expression : expressions) values.push_back(evaluate(expression));
  return values;
}

std::string Bindings::describe(const Sym& expression) const {
  std::vector<std::string> parts;
  for (const Sym& symbol : symbols_of(expression)) {
    if (const auto value = find(symbol)) parts.push_back(fmt::format("{} = {}", symbol, *value));
  }
  return join(parts);
}

std::vector<Sym> symbols_of(const Sym& expression) {
  std::vector<Sym> found;
  collect_symbols(expression, found);
  return found;
}

std::optional<int64_t> example_of(const Sym& expression) {
  if (!has_examples(expression)) return std::nullopt;
  return estimate(expression);
}

int64_t estimate(const Sym& expression) {
  constexpr int64_t moderate = 64;
  if (expression.is_constant()) return expression.value();
  const Node& node = *expression.node();
  if (node.kind == Kind::Index) return 0;
  if (node.kind >= Kind::Float && !has_examples(expression)) return moderate;
  if (node.kind != Kind::Symbol) return compute(node, estimate);
  return node.example.value_or(std::min(std::max(moderate, node.range.min), node.range.max));
}

}  // namespace wick::sym
