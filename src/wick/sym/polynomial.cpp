#include "wick/sym/polynomial.h"

#include <algorithm>

#include "wick/base/error.h"
#include "wick/base/limits.h"
#include "wick/sym/node.h"

namespace wick {
namespace sym {
namespace {

Sym monomial_of(std::vector<Sym> factors) {
  if (factors.size() <= 1) return factors.empty() ? Sym(1) : factors[0];
  return make_node({.kind = Kind::Product, .args = std::move(factors)});
}

Sym multiply_monomials(const Sym& a, const Sym& b) {
  if (a.is_constant() || b.is_constant()) return a.is_constant() ? b : a;
  std::vector<Sym> factors;
  std::ranges::merge(factors_of(a), factors_of(b), std::back_inserter(factors), precedes);
  return monomial_of(std::move(factors));
}

std::optional<Term> divide_term(const Term& a, const Term& b) {
  const auto top = factors_of(a.monomial);
  const auto bottom = factors_of(b.monomial);
  if (floor_mod(a.coefficient, b.coefficient) != 0 ||
      !std::ranges::includes(top, bottom, precedes)) {
    return std::nullopt;
  }
  std::vector<Sym> rest;
  std::ranges::set_difference(top, bottom, std::back_inserter(rest), precedes);
  return Term{floor_div(a.coefficient, b.coefficient), monomial_of(std::move(rest))};
}

/// Graded lexicographic order, which multiplication preserves, so long division ends.
const Term& leading(const std::vector<Term>& terms) {
  return *std::ranges::max_element(terms, [](const Term& a, const Term& b) {
    const auto x = factors_of(a.monomial);
    const auto y = factors_of(b.monomial);
    if (x.size() != y.size()) return x.size() < y.size();
    return std::lexicographical_compare(x.rbegin(), x.rend(), y.rbegin(), y.rend(), precedes);
  });
}

}  // namespace

std::vector<Term> terms_of(const Sym& expression) {
  if (expression.is(0)) return {};
  if (expression.is_constant()) return {{expression.value(), 1}};
  const Node& node = *expression.node();
  if (node.kind != Kind::Sum) return {{1, expression}};
  std::vector<Term> terms;
  terms.reserve(node.args.size() + 2);
  for (size_t i = 0; i < node.args.size(); ++i)
    terms.push_back({node.coefficients[i], node.args[i]});
  if (node.value != 0) terms.push_back({node.value, 1});
  return terms;
}

Sym sum_of(std::vector<Term> terms) {
  std::ranges::sort(terms, precedes, &Term::monomial);
  Node sum{.kind = Kind::Sum};
  for (size_t i = 0; i < terms.size(); ++i) {
    Term& term = terms[i];
    if (i + 1 < terms.size() && same(term.monomial, terms[i + 1].monomial)) {
      terms[i + 1].coefficient = checked_add(terms[i + 1].coefficient, term.coefficient);
    } else if (term.monomial.is_constant()) {
      sum.value = term.coefficient;
    } else if (term.coefficient != 0) {
      sum.args.push_back(std::move(term.monomial));
      sum.coefficients.push_back(term.coefficient);
    }
  }
  if (sum.args.empty()) return sum.value;
  if (sum.args.size() == 1 && sum.coefficients[0] == 1 && sum.value == 0) return sum.args[0];
  return make_node(std::move(sum));
}

std::span<const Sym> factors_of(const Sym& monomial) {
  if (monomial.is_constant()) return {};
  if (is(monomial, Kind::Product)) return monomial.node()->args;
  return {&monomial, 1};
}

std::vector<Sym> atoms_of(const Sym& expression) {
  std::vector<Sym> atoms;
  for (const Term& term : terms_of(expression)) {
    for (const Sym& atom : factors_of(term.monomial)) {
      if (std::ranges::none_of(atoms, [&](const Sym& seen) { return same(seen, atom); })) {
        atoms.push_back(atom);
      }
    }
  }
  return atoms;
}

Division long_divide(const Sym& dividend, const Sym& divisor) {
  if (divisor.is(0)) return {0, dividend};
  const std::vector<Term> divisor_terms = terms_of(divisor);
  const Term& lead = leading(divisor_terms);
  std::vector<Term> quotient;
  std::vector<Term> remainder;
  std::vector<Term> rest = terms_of(dividend);
  while (!rest.empty()) {
    const auto next =
        divisor_terms.size() == 1 ? rest.end() - 1 : rest.begin() + (&leading(rest) - rest.data());
    const std::optional<Term> part = divide_term(*next, lead);
    if (part) {
      quotient.push_back(*part);
    } else {
      remainder.push_back(*next);
    }
    if (part && divisor_terms.size() > 1) {
      rest = terms_of(sum_of(rest) - sum_of({*part}) * divisor);
    } else {
      rest.erase(next);
    }
  }
  return {sum_of(std::move(quotient)), sum_of(std::move(remainder))};
}

std::optional<Sym> divide_exactly(const Sym& dividend, const Sym& divisor) {
  Division division = long_divide(dividend, divisor);
  if (!division.remainder.is(0)) return std::nullopt;
  return std::move(division.quotient);
}

}  // namespace sym

Sym operator+(const Sym& a, const Sym& b) {
  if (a.is_constant() && b.is_constant()) return sym::checked_add(a.value(), b.value());
  if (a.is(0) || b.is(0)) return a.is(0) ? b : a;
  std::vector<sym::Term> terms = sym::terms_of(a);
  std::ranges::move(sym::terms_of(b), std::back_inserter(terms));
  return sym::sum_of(std::move(terms));
}

Sym operator-(const Sym& a, const Sym& b) { return a + -b; }

Sym operator*(const Sym& a, const Sym& b) {
  if (a.is_constant() && b.is_constant()) return sym::checked_mul(a.value(), b.value());
  if (a.is(1) || b.is(1)) return a.is(1) ? b : a;
  std::vector<sym::Term> terms;
  const std::vector<sym::Term> left = sym::terms_of(a);
  const std::vector<sym::Term> right = sym::terms_of(b);
  check(std::ssize(left) * std::ssize(right) <= limits::derived_nodes,
        "a product of sizes has more than {} terms", limits::derived_nodes);
  for (const sym::Term& x : left) {
    for (const sym::Term& y : right) {
      terms.push_back({sym::checked_mul(x.coefficient, y.coefficient),
                       sym::multiply_monomials(x.monomial, y.monomial)});
    }
  }
  return sym::sum_of(std::move(terms));
}

Sym product(const Shape& factors) {
  Sym result = 1;
  for (const Sym& factor : factors) result *= factor;
  return result;
}

}  // namespace wick
