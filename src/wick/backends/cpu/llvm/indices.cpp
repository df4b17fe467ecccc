#include "wick/backends/cpu/llvm/indices.h"

#include <algorithm>
#include <bit>

#include "wick/sym/index.h"
#include "wick/sym/polynomial.h"

namespace wick::cpu {
namespace {

using ir::ScalarOp;
using sym::Kind;

// An expression is remembered in each form that it is needed in.
constexpr uint64_t as_bound = 0;
constexpr uint64_t as_condition(int64_t lanes) { return 4 * lanes + 1; }
constexpr uint64_t as_number(int64_t lanes, DType dtype) {
  return 4 * lanes + (dtype == DType::Int32 ? 2 : 3);
}

bool is_condition(const Sym& expression) {
  return !expression.is_constant() && expression.node()->kind >= Kind::NonNegative &&
         expression.node()->kind <= Kind::Or;
}

}  // namespace

LLVMValueRef Indices::Frame::find(const Sym& expression, uint64_t form) const {
  const auto forms = values.find(expression);
  if (forms == values.end()) return nullptr;
  const auto found = forms->second.find(form);
  return found != forms->second.end() ? found->second : nullptr;
}

void Indices::enter(LLVMValueRef branch) {
  frames_.back().branch = branch;
  frames_.emplace_back();
}

void Indices::bind(const Sym& atom, LLVMValueRef value) {
  frames_.back().values[atom][as_bound] = value;
}

void Indices::bind_lanes(const Sym& variable, LLVMValueRef first) {
  bind(variable, first);
  frames_.back().lane_variable = variable;
}

std::optional<Sym> Indices::lane_variable() const {
  const auto frame = std::ranges::find_if(
      frames_, [](const Frame& each) { return each.lane_variable.has_value(); });
  return frame == frames_.end() ? std::nullopt : frame->lane_variable;
}

LLVMValueRef Indices::bound(const Sym& atom) const {
  for (const Frame& frame : frames_) {
    if (LLVMValueRef value = frame.find(atom, as_bound)) return value;
  }
  return nullptr;
}

size_t Indices::depth_of(const Sym& expression) const {
  size_t depth = 0;
  for (const Sym& variable : sym::variables_of(expression)) {
    for (size_t frame = depth + 1; frame < frames_.size(); ++frame) {
      if (frames_[frame].find(variable, as_bound) != nullptr) depth = frame;
    }
  }
  return depth;
}

bool Indices::varies(const Sym& expression) const {
  return !lane_stride(expression).value_or(1).is(0);
}

std::optional<Sym> Indices::lane_stride(const Sym& expression) const {
  const std::optional<Sym> lane = lane_variable();
  if (!lane) return 0;
  for (const Sym& variable : sym::variables_of(expression)) {
    LLVMValueRef value = bound(variable);
    invariant(value != nullptr, "a loop variable has one extent throughout");
    if (Instructions::is_vector(value)) return std::nullopt;
  }
  return sym::stride_along(expression, *lane);
}

// The lane variable starts at a multiple of the lanes, and so at the start of a run.
std::optional<int64_t> Indices::lane_repeats(const Sym& expression) const {
  const std::optional<Sym> lane = lane_variable();
  const Sym own = expression - shared_part(expression);
  if (!lane || !sym::is(own, Kind::FloorDiv) || !same(own.node()->args[0], *lane))
    return std::nullopt;
  const Sym& divisor = own.node()->args[1];
  if (!divisor.is_constant() || divisor.value() <= 0 || make_.lanes() % divisor.value() != 0)
    return std::nullopt;
  return divisor.value();
}

Sym Indices::shared_part(const Sym& expression) const {
  std::vector<sym::Term> terms = sym::terms_of(expression);
  std::erase_if(terms, [&](const sym::Term& term) { return varies(term.monomial); });
  return sym::sum_of(terms);
}

LLVMValueRef Indices::value(const Sym& expression) {
  const DType width = width_of(expression);
  const bool vector = varies(expression);
  // LLVM could not step a loop's addresses by what has been narrowed.
  if (!vector && sym::has_index(expression)) return first_lane(expression);
  LLVMValueRef narrow = vector ? number(expression, true, width)
                               : make_.cast(first_lane(expression), DType::Int64, width);
  return make_.cast(narrow, width, DType::Int64);
}

DType Indices::width_of(const Sym& expression) const {
  // The margin is for the lanes past a loop's end.
  constexpr int64_t limit = 1 << 30;
  const sym::Range range = sym::range_of(expression);
  return !wide_ && range.min > -limit && range.max < limit ? DType::Int32 : DType::Int64;
}

LLVMValueRef Indices::hoisted(const Sym& expression, uint64_t form,
                              const std::function<LLVMValueRef()>& compute) {
  const size_t depth = depth_of(expression);
  if (LLVMValueRef known = frames_[depth].find(expression, form)) return known;
  // While its parts are computed, that frame counts as the innermost.
  std::vector<Frame> inner(
      std::make_move_iterator(frames_.begin() + static_cast<int64_t>(depth) + 1),
      std::make_move_iterator(frames_.end()));
  frames_.resize(depth + 1);
  LLVMBasicBlockRef block = LLVMGetInsertBlock(builder_);
  if (!inner.empty()) LLVMPositionBuilderBefore(builder_, frames_[depth].branch);
  LLVMValueRef value = compute();
  frames_[depth].values[expression][form] = value;
  if (!inner.empty()) LLVMPositionBuilder(builder_, block, LLVMGetBasicBlockTerminator(block));
  std::ranges::move(inner, std::back_inserter(frames_));
  return value;
}

LLVMValueRef Indices::number(const Sym& expression, bool vector, DType dtype) {
  if (expression.is_constant()) {
    LLVMValueRef constant = make_.integer(expression.value(), dtype);
    return vector ? make_.broadcast(constant) : constant;
  }
  // A constant term is added last and in place, where it can become part of an address.
  if (sym::is(expression, Kind::Sum) && expression.node()->value != 0) {
    const int64_t constant = expression.node()->value;
    return make_.apply(
        ScalarOp::Add, dtype,
        {number(expression - constant, vector, dtype), make_.integer(constant, dtype)});
  }
  return hoisted(expression, as_number(vector ? make_.lanes() : 0, dtype), [&] {
    if (!vector || varies(expression)) return compute(expression, vector, dtype);
    return make_.broadcast(make_.cast(first_lane(expression), DType::Int64, dtype));
  });
}

LLVMValueRef Indices::compute(const Sym& expression, bool vector, DType dtype) {
  const sym::Node& node = *expression.node();
  if (LLVMValueRef value = bound(expression)) {
    const bool is_lane = vector && !Instructions::is_vector(value);
    value = make_.cast(value, DType::Int64, dtype);
    return is_lane ? make_.apply(ScalarOp::Add, dtype, {value, make_.ramp(1, dtype)}) : value;
  }
  if (node.kind == Kind::Sum) return sum(expression, vector, dtype);
  if (node.kind == Kind::Product) {
    LLVMValueRef product = number(node.args[0], vector, dtype);
    for (size_t i = 1; i < node.args.size(); ++i)
      product = make_.apply(ScalarOp::Mul, dtype, {product, number(node.args[i], vector, dtype)});
    return product;
  }
  if (is_condition(expression)) return make_.cast(condition(expression), DType::Bool, dtype);
  invariant(node.args.size() == 2 && node.kind < Kind::Float, "the host evaluates this atom");
  // Sums and products may wrap on the way to a result that fits; the operands of these may not.
  const DType own =
      vector ? std::max(width_of(node.args[0]), width_of(node.args[1])) : DType::Int64;
  if (node.kind == Kind::FloorDiv || node.kind == Kind::Mod)
    return make_.cast(divide(node, vector, own), own, dtype);
  const ScalarOp op = node.kind == Kind::Min ? ScalarOp::Min : ScalarOp::Max;
  return make_.cast(
      make_.apply(op, own, {number(node.args[0], vector, own), number(node.args[1], vector, own)}),
      own, dtype);
}

LLVMValueRef Indices::sum(const Sym& expression, bool vector, DType dtype) {
  std::vector<sym::Term> terms = sym::terms_of(expression);
  const auto last = std::ranges::max_element(terms, {}, [&](const sym::Term& term) {
    return std::pair(vector && varies(term.monomial), depth_of(term.monomial));
  });
  const sym::Term term = std::move(*last);
  terms.erase(last);
  if (terms.empty())
    return make_.apply(
        ScalarOp::Mul, dtype,
        {number(term.monomial, vector, dtype), make_.integer(term.coefficient, dtype)});
  return make_.apply(
      ScalarOp::Add, dtype,
      {number(sym::sum_of(terms), vector, dtype), number(sym::sum_of({term}), vector, dtype)});
}

LLVMValueRef Indices::divide(const sym::Node& node, bool vector, DType dtype) {
  const bool quotient = node.kind == Kind::FloorDiv;
  const Sym& divisor = node.args[1];
  const auto apply = [&](ScalarOp op, LLVMValueRef x, LLVMValueRef y) {
    return make_.apply(op, dtype, {x, y});
  };
  LLVMValueRef a = number(node.args[0], vector, dtype);
  if (divisor.is_constant() && std::has_single_bit(static_cast<uint64_t>(divisor.value()))) {
    return quotient ? apply(ScalarOp::Shr, a,
                            make_.integer(std::countr_zero(static_cast<uint64_t>(divisor.value())),
                                          dtype))
                    : apply(ScalarOp::And, a, make_.integer(divisor.value() - 1, dtype));
  }
  LLVMValueRef b = number(divisor, vector, dtype);
  if (vector && dtype == DType::Int32 && !divisor.is_constant()) {
    // Vectors have no integer division. In doubles, no quotient of these rounds up to an integer.
    constexpr DType f64 = DType::Float64;
    LLVMValueRef exact =
        make_.apply(ScalarOp::Div, f64, {make_.cast(a, dtype, f64), make_.cast(b, dtype, f64)});
    LLVMValueRef whole = make_.cast(make_.apply(ScalarOp::Floor, f64, {exact}), f64, dtype);
    return quotient ? whole : apply(ScalarOp::Sub, a, apply(ScalarOp::Mul, whole, b));
  }
  if (sym::range_of(node.args[0]).min >= 0 && sym::range_of(divisor).min >= 0) {
    return make_.apply(quotient ? ScalarOp::Div : ScalarOp::Rem,
                       dtype == DType::Int32 ? DType::UInt32 : DType::UInt64, {a, b});
  }
  LLVMValueRef zero = make_.integer(0, dtype);
  LLVMValueRef rest = apply(ScalarOp::Rem, a, b);
  LLVMValueRef rounded_up = make_.apply(
      ScalarOp::And, DType::Bool,
      {apply(ScalarOp::Ne, rest, zero), apply(ScalarOp::Lt, apply(ScalarOp::Xor, rest, b), zero)});
  return quotient ? apply(ScalarOp::Sub, apply(ScalarOp::Div, a, b),
                          make_.cast(rounded_up, DType::Bool, dtype))
                  : apply(ScalarOp::Add, rest,
                          make_.apply(ScalarOp::Select, dtype, {rounded_up, b, zero}));
}

LLVMValueRef Indices::condition(const Sym& flag) {
  if (flag.is_constant()) return make_.integer(flag.value(), DType::Bool);
  return hoisted(flag, as_condition(varies(flag) ? make_.lanes() : 0), [&] {
    if (!is_condition(flag) || bound(flag) != nullptr)
      return make_.cast(value(flag), DType::Int64, DType::Bool);
    const sym::Node& node = *flag.node();
    if (node.kind == Kind::And || node.kind == Kind::Or) {
      return make_.apply(node.kind == Kind::And ? ScalarOp::And : ScalarOp::Or, DType::Bool,
                         {condition(node.args[0]), condition(node.args[1])});
    }
    const bool vector = varies(node.args[0]);
    const DType dtype = vector ? width_of(node.args[0]) : DType::Int64;
    ScalarOp op = node.kind == Kind::Zero ? ScalarOp::Eq : ScalarOp::Ne;
    if (node.kind == Kind::NonNegative) op = ScalarOp::Le;
    return make_.apply(op, dtype, {make_.integer(0, dtype), number(node.args[0], vector, dtype)});
  });
}

}  // namespace wick::cpu
