#include "wick/sym/index.h"

#include <algorithm>

#include "wick/sym/node.h"
#include "wick/sym/polynomial.h"

namespace wick::sym {
namespace {

void collect_variables(const Sym& expression, std::vector<Sym>& found) {
  if (!has_index(expression)) return;
  if (!is(expression, Kind::Index)) {
    for (const Sym& arg : expression.node()->args) collect_variables(arg, found);
  } else if (std::ranges::count(found, id_of(expression), id_of) == 0) {
    found.push_back(expression);
  }
}

Sym replace_variables(const Sym& expression, const std::function<Sym(const Sym&)>& replacement) {
  if (!has_index(expression)) return expression;
  const Node& node = *expression.node();
  if (node.kind == Kind::Index) return replacement(expression);
  std::vector<Sym> args;
  args.reserve(node.args.size());
  for (const Sym& arg : node.args) args.push_back(replace_variables(arg, replacement));
  return same(args, node.args) ? expression : recombine(rebuild(node, args));
}

/// Counts each use of a shared part, as every walk over the expression does.
int64_t nonlinear_parts(const Sym& expression) {
  if (!has_index(expression) || is(expression, Kind::Index)) return 0;
  int64_t count = is(expression, Kind::Sum) || is(expression, Kind::Product) ? 0 : 1;
  for (const Sym& arg : expression.node()->args) count += nonlinear_parts(arg);
  return count;
}

}  // namespace

bool is_tangled(const Index& index) {
  constexpr int64_t most_parts = 48;
  int64_t count = 0;
  for (const Sym& position : index) count += nonlinear_parts(position);
  return count > most_parts;
}

Sym variable(int64_t id, const Sym& extent) {
  return make_node({.kind = Kind::Index, .args = {extent}, .value = id});
}

int64_t id_of(const Sym& variable) { return variable.node()->value; }

const Sym& extent_of(const Sym& variable) { return variable.node()->args[0]; }

Index axes_of(const Shape& sizes, int64_t first) {
  Index axes;
  for (const Sym& size : sizes)
    axes.push_back(size.is(1) ? Sym(0) : variable(first + std::ssize(axes), size));
  return axes;
}

std::vector<Sym> variables_of(const Sym& expression) {
  std::vector<Sym> found;
  collect_variables(expression, found);
  return found;
}

bool depends_on(const Sym& expression, const Sym& variable) {
  if (!has_index(expression)) return false;
  if (is(expression, Kind::Index)) return id_of(expression) == id_of(variable);
  return std::ranges::any_of(expression.node()->args,
                             [&](const Sym& arg) { return depends_on(arg, variable); });
}

std::optional<Sym> stride_along(const Sym& expression, const Sym& variable) {
  if (!depends_on(expression, variable)) return 0;
  const auto [slope, rest] = long_divide(expression, variable);
  if (depends_on(slope, variable) || depends_on(rest, variable)) return std::nullopt;
  return slope;
}

Sym substitute(const Sym& expression, const Substitution& values) {
  return replace_variables(expression, [&](const Sym& variable) {
    const auto found = std::ranges::find(values, id_of(variable), &Substitution::value_type::first);
    return found == values.end() ? variable : found->second;
  });
}

Sym at(const Sym& expression, const Index& values) {
  return replace_variables(expression,
                           [&](const Sym& variable) { return values.at(id_of(variable)); });
}

Index at(const Index& expressions, const Index& values) {
  Index result;
  result.reserve(expressions.size());
  for (const Sym& expression : expressions) result.push_back(at(expression, values));
  return result;
}

Sym replace_symbols(const Sym& expression,
                    const std::function<std::optional<Sym>(const Sym&)>& replacement) {
  if (expression.is_constant() || is(expression, Kind::Index)) return expression;
  if (is(expression, Kind::Symbol)) return replacement(expression).value_or(expression);
  std::vector<Sym> args = expression.node()->args;
  for (Sym& arg : args) arg = replace_symbols(arg, replacement);
  return rebuild(*expression.node(), args);
}

Sym linearize(const Index& index, const Shape& strides) {
  Sym offset = 0;
  for (size_t d = 0; d < index.size(); ++d) offset += index[d] * strides[d];
  return recombine(offset);
}

Sym flatten(const Index& index, const Shape& sizes) {
  Sym position = 0;
  for (size_t d = 0; d < index.size(); ++d) position = position * sizes[d] + index[d];
  return recombine(position);
}

Index unflatten(const Sym& position, const Shape& sizes) {
  Index index(sizes.size());
  const auto outermost = static_cast<size_t>(
      std::ranges::find_if(sizes, [](const Sym& size) { return !size.is(1); }) - sizes.begin());
  Sym rest = position;
  for (size_t d = sizes.size(); d-- > outermost;) {
    index[d] = d == outermost ? rest : rest % sizes[d];
    if (d > outermost) rest = rest / sizes[d];
  }
  return index;
}

}  // namespace wick::sym
