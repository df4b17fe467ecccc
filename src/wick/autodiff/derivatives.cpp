#include "wick/autodiff/derivatives.h"

#include <numbers>

namespace wick::autodiff {
namespace {

using enum ir::ScalarOp;
using std::numbers::inv_sqrtpi;
using Function = std::function<Expr(Expr)>;

Expr sign(Expr x) { return cast(x.filled(0) < x, x.dtype()) - cast(x < x.filled(0), x.dtype()); }

std::optional<Expr> unary_gradient(Op op, Expr x, Expr y, Expr g) {
  switch (op) {
    case Cast: return cast(g, compute_type(x.dtype()));
    case Neg: return -g;
    case Abs: return g * sign(x);
    case Sqrt: return g / (y + y);
    case Exp: return g * y;
    case Exp2: return g * y * std::numbers::ln2;
    case Expm1: return g * (y + 1);
    case Log: return g / x;
    case Log2: return g / (x * std::numbers::ln2);
    case Log10: return g / (x * std::numbers::ln10);
    case Log1p: return g / (x + 1);
    case Sin: return g * apply(Cos, x);
    case Cos: return -g * apply(Sin, x);
    case Tan: return g * (y * y + 1);
    case Asin: return g / apply(Sqrt, 1 - x * x);
    case Acos: return -g / apply(Sqrt, 1 - x * x);
    case Atan: return g / (x * x + 1);
    case Sinh: return g * apply(Cosh, x);
    case Cosh: return g * apply(Sinh, x);
    case Tanh: return g * (1 - y * y);
    case Asinh: return g / apply(Sqrt, x * x + 1);
    case Acosh: return g / apply(Sqrt, x * x + -1);
    case Atanh: return g / (1 - x * x);
    case Erf: return g * apply(Exp, -(x * x)) * (2 * inv_sqrtpi);
    case Erfc: return g * apply(Exp, -(x * x)) * (-2 * inv_sqrtpi);
    case NormalCdf: return g * apply(Exp, x * x * -0.5) * (inv_sqrtpi / std::numbers::sqrt2);
    case Logistic: return g * y * (1 - y);
    case Lgamma: internal_error("lgamma gives its own gradient");
    default: return std::nullopt;
  }
}

/// Of a tie, each side takes half.
Expr extreme_gradient(Expr loses, Expr a, Expr b, Expr g) {
  return select(equal(a, b), g * 0.5, unless(loses, g));
}

std::optional<Expr> first_gradient(Op op, Expr a, Expr b, Expr y, Expr g) {
  switch (op) {
    case Mul: return g * b;
    case Div: return g / b;
    case Min: return extreme_gradient(b < a, a, b, g);
    case Max: return extreme_gradient(a < b, a, b, g);
    case Pow: return unless(equal(b, 0), g * (b * apply(Pow, a, b + -1)));
    case Atan2: return unless(equal(a, 0) & equal(b, 0), g * b / (a * a + b * b));
    case Hypot: return unless(equal(y, 0), g * (a / y));
    case CopySign: return g * sign(a) * sign(y);
    default: return g;
  }
}

std::optional<Expr> second_gradient(Op op, Expr a, Expr b, Expr y, Expr g) {
  switch (op) {
    case Sub: return -g;
    case Div: return -g * (y / b);
    case Rem: return -g * apply(Trunc, a / b);
    case Pow: return unless(equal(a, 0) & apply(Le, b.filled(0), b), g * (y * apply(Log, a)));
    case Atan2: return first_gradient(op, b, a, y, -g);
    case NextAfter:
    case CopySign: return std::nullopt;
    default: return first_gradient(op, b, a, y, g);
  }
}

/// Elements that are combined into results: an input of a reduction or of a scatter.
struct Part {
  Expr elements;
  /// Takes one value for each result to one for each element.
  Function spread;
};

/// `combine(op, term)` gives for each result the combination of `term` over its elements.
using Combine = std::function<Expr(Op, const std::function<Expr(const Part&)>& term)>;

Expr combination_gradient(Op combiner, const Part& part, const Combine& combine, Expr y, Expr g) {
  if (combiner == Add) return part.spread(g);
  if (combiner != Mul) {
    const auto wins = [&](const Part& each) {
      return cast(equal(each.elements, each.spread(y)) | is_nan(each.elements), g.dtype());
    };
    return unless(equal(wins(part), 0), part.spread(g / combine(Add, wins)));
  }
  // A zero has the product of the others, unless there is another zero.
  const auto is_zero = [&](const Part& each) { return cast(equal(each.elements, 0), g.dtype()); };
  const auto or_one = [&](const Part& each) { return each.elements + is_zero(each); };
  return only(equal(part.spread(combine(Add, is_zero)), is_zero(part)),
              part.spread(g * combine(Mul, or_one)) / or_one(part));
}

Expr scan(Op combiner, Expr x, int64_t dim) {
  return {graph().add({ir::Scan{combiner, dim}, {x.value}, x.dtype(), x.sizes()})};
}

Expr sum_from_end(Expr x, int64_t dim) {
  sym::Index source = sym::axes_of(x.sizes());
  source[dim] = x.sizes()[dim] - 1 - source[dim];
  return view(scan(Add, view(x, x.sizes(), source), dim), x.sizes(), source);
}

}  // namespace

std::optional<Expr> map_gradient(Expr y, Expr g, size_t input) {
  const Op op = y.node().as<ir::Map>()->op;
  if (op == Select) return input == 1 ? only(y.input(0), g) : unless(y.input(0), g);
  if (op == Fma) return input == 2 ? g : g * y.input(1 - input);
  if (arity(op) == 1) return unary_gradient(op, y.input(0), y, g);
  return (input == 0 ? first_gradient : second_gradient)(op, y.input(0), y.input(1), y, g);
}

bool scales_gradient(Op op) {
  return op != Cast && op != Neg && op != Add && op != Sub && op != Min && op != Max &&
         op != Select;
}

Expr reduce_gradient(Expr y, Expr g) {
  const auto& [combiner, dims] = *y.node().as<ir::Reduce>();
  const Expr x = y.input(0);
  sym::Index source = sym::axes_of(x.sizes());
  for (const int64_t dim : dims) source[dim] = 0;
  const Part part{x, [&](Expr each) { return view(each, x.sizes(), source); }};
  const Combine combine = [&, &dims = dims](Op op, const auto& term) {
    return reduce(op, term(part), dims);
  };
  return combination_gradient(combiner, part, combine, y, g);
}

Expr scan_gradient(Expr y, Expr g) {
  const auto [combiner, dim] = *y.node().as<ir::Scan>();
  if (combiner == Add) return sum_from_end(g, dim);
  invariant(combiner == Mul, "a running extreme gives its own gradient");
  // The first zero has the products as they would be without it, and later elements have nothing.
  const Expr x = y.input(0);
  const Expr is_zero = cast(equal(x, 0), x.dtype());
  const Expr zeros = scan(Add, is_zero, dim);
  const Expr first_zero = only(equal(zeros, 1), is_zero);
  return select(equal(zeros, 0), sum_from_end(g * y, dim) / (x + is_zero),
                first_zero * sum_from_end(g * scan(Mul, x + first_zero, dim), dim));
}

Expr scatter_gradient(Expr y, Expr g, size_t input) {
  const ir::Scatter& scatter = *y.node().as<ir::Scatter>();
  const std::span positions = std::span(y.node().inputs).subspan(2);
  const auto add_node = [&](ir::Primitive primitive, std::vector<ir::Value> inputs, Expr like) {
    const DType dtype = graph()[inputs[0]].dtype;
    inputs.insert(inputs.end(), positions.begin(), positions.end());
    return Expr{graph().add({std::move(primitive), std::move(inputs), dtype, like.sizes()})};
  };
  const auto place = [&](std::optional<Op> op, Expr base, Expr updates) {
    return add_node(ir::Scatter{scatter.target, op}, {base.value, updates.value}, y);
  };
  const Part base{y.input(0), [](Expr each) { return each; }};
  const Part updates{y.input(1), [&](Expr each) {
                       return add_node(ir::Reindex{scatter.target}, {each.value}, y.input(1));
                     }};
  if (!scatter.combiner)
    return input == 0 ? place({}, g, zero_gradient(updates.elements)) : updates.spread(g);
  const Combine combine = [&](Op op, const auto& term) {
    return place(op, term(base), term(updates));
  };
  return combination_gradient(*scatter.combiner, input == 0 ? base : updates, combine, y, g);
}

}  // namespace wick::autodiff
