#include "wick/ir/kernel_builder.h"

#include <algorithm>
#include <utility>

#include "wick/ir/kernel_math.h"
#include "wick/sym/index.h"
#include "wick/sym/node.h"

namespace wick::kir {
namespace {

/// The atoms that no loop variable enters are the host's to evaluate.
void collect_parameters(const Sym& expression, std::vector<Sym>& found) {
  if (expression.is_constant() || sym::is(expression, sym::Kind::Index)) return;
  const bool is_atom =
      !sym::is(expression, sym::Kind::Sum) && !sym::is(expression, sym::Kind::Product);
  if (!is_atom || sym::has_index(expression)) {
    for (const Sym& arg : expression.node()->args) collect_parameters(arg, found);
  } else if (std::ranges::none_of(found, [&](const Sym& seen) { return same(seen, expression); })) {
    found.push_back(expression);
  }
}

}  // namespace

Builder::Builder(const Sym& tasks, int64_t first_variable) : next_variable_(first_variable) {
  kernel_.task = variable(tasks);
}

Sym Builder::task() const { return sym::extent_of(kernel_.task).is(1) ? Sym(0) : kernel_.task; }

Sym Builder::thread(int64_t group_size) {
  kernel_.group_size = group_size;
  Sym number = variable(group_size);
  bind(number, add(Thread{}, {}, DType::Int64));
  return number;
}

Sym Builder::variable(const Sym& extent) { return sym::variable(next_variable_++, extent); }

Sym Builder::named(const Sym& value, const Sym& extent) {
  if (value.is_constant()) return value;
  Sym name = variable(extent);
  bind(name, index(value));
  return name;
}

Value Builder::add(decltype(Instruction::op) op, const std::vector<Value>& operands, DType dtype) {
  Instruction instruction{std::move(op), {}, dtype, kernel_.id_count++};
  for (const Value& operand : operands) instruction.operands.push_back(operand.id);
  for (const Sym& expression : expressions_of(instruction))
    collect_parameters(expression, kernel_.parameters);
  block_->push_back(std::move(instruction));
  return {this, block_->back().id, dtype};
}

Block Builder::nested(const std::function<void()>& body) {
  Block block;
  Block* const outer = std::exchange(block_, &block);
  body();
  block_ = outer;
  return block;
}

Value Builder::argument(int64_t position, DType dtype) {
  return add(Argument{position}, {}, dtype);
}

Value Builder::scratch(DType dtype, const Sym& count) {
  constexpr int64_t line = 64;
  const Value array = add(Scratch{kernel_.scratch_bytes}, {}, dtype);
  kernel_.scratch_bytes += sym::ceil_div(count * size_of(dtype), line) * line;
  return array;
}

Value Builder::slice(Value array, const Sym& offset, const SymBool& inside, Value otherwise) {
  return add(Slice{offset, inside}, {array, otherwise}, array.dtype);
}

Value Builder::constant(Element value) { return add(Constant{value}, {}, value.dtype()); }
Value Builder::constant(double value, DType dtype) {
  return constant(Element::from_double(value, dtype));
}
Value Builder::index(const Sym& value) { return add(Index{value}, {}, DType::Int64); }
Value Builder::condition(const SymBool& value) {
  return add(Index{value.as_int()}, {}, DType::Bool);
}

Value Builder::apply(ScalarOp op, const std::vector<Value>& operands, std::optional<DType> result) {
  // A GPU's own functions use its hardware, and need no float64.
  const bool is_native = kernel_.group_size > 1 && op != ScalarOp::Philox &&
                         op != ScalarOp::NormalCdf && op != ScalarOp::Logistic;
  if (const auto expanded = is_native ? std::nullopt : expand(op, operands)) return *expanded;
  return call(op, operands, result);
}

Value Builder::call(ScalarOp op, const std::vector<Value>& operands, std::optional<DType> result) {
  return add(Apply{op}, operands,
             result.value_or(is_comparison(op) ? DType::Bool : operands.back().dtype));
}

Value Builder::scale(Value x, Value exponent) { return add(Scale{}, {x, exponent}, x.dtype); }
Value Builder::fold(ScalarOp combiner, Value lanes) {
  return add(Fold{combiner}, {lanes}, lanes.dtype);
}

Value Builder::load(Value array, const Sym& offset, const SymBool& guard) {
  return add(Load{offset, guard}, {array}, array.dtype);
}
Value Builder::load_word(Value array, const Sym& offset, int64_t count) {
  if (count == 1) return load(array, offset);
  return add(Load{offset, true}, {array},
             count * size_of(array.dtype) == 2 ? DType::Int16 : DType::Int32);
}
void Builder::store(Value array, const Sym& offset, Value value) {
  add(Store{offset}, {array, value});
}
void Builder::prefetch(Value array, const Sym& offset) { add(Prefetch{offset}, {array}); }

Value Builder::declare(Value initial, int64_t lanes) {
  return add(Variable{lanes}, {initial}, initial.dtype);
}
Value Builder::read(Value variable) { return add(Read{}, {variable}, variable.dtype); }
void Builder::assign(Value variable, Value value) { add(Assign{}, {variable, value}); }
void Builder::bind(const Sym& variable, Value value) { add(Bind{variable}, {value}); }
void Builder::check(Value holds, Fault fault, std::vector<Value> details) {
  details.insert(details.begin(), holds);
  add(Check{fault}, details);
}

void Builder::vector_loop(int64_t lanes, const Sym& count, const Sym& most, const Body& body) {
  if (count.is(0)) return;
  if (count.is(1) && lanes == 0) {
    body(0);
    return;
  }
  const Sym counter = variable(count.is_constant() ? count : most);
  add(For{lanes, counter, count, nested([&] { body(counter); })}, {});
}

void Builder::when(Value condition, const std::function<void()>& body) {
  add(If{nested(body)}, {condition});
}

void Builder::when(const SymBool& condition, const std::function<void()>& body) {
  if (condition.as_int().is(1)) body();
  if (!condition.as_int().is_constant()) when(this->condition(condition), body);
}

void Builder::rarely(Value condition, const std::function<void()>& body) {
  add(If{nested(body), true}, {condition});
}

Kernel Builder::finish(Sym work, Sym flops) {
  kernel_.work = std::move(work);
  kernel_.flops = std::move(flops);
  return std::move(kernel_);
}

Value operator+(Value a, Value b) { return a.builder->call(ScalarOp::Add, {a, b}); }
Value operator-(Value a, Value b) { return a.builder->call(ScalarOp::Sub, {a, b}); }
Value operator*(Value a, Value b) { return a.builder->call(ScalarOp::Mul, {a, b}); }
Value operator/(Value a, Value b) { return a.builder->call(ScalarOp::Div, {a, b}); }
Value operator&(Value a, Value b) { return a.builder->call(ScalarOp::And, {a, b}); }
Value operator|(Value a, Value b) { return a.builder->call(ScalarOp::Or, {a, b}); }
Value operator^(Value a, Value b) { return a.builder->call(ScalarOp::Xor, {a, b}); }
Value operator<<(Value a, Value b) { return a.builder->call(ScalarOp::Shl, {a, b}); }
Value operator>>(Value a, Value b) { return a.builder->call(ScalarOp::Shr, {a, b}); }
Value operator<(Value a, Value b) { return a.builder->call(ScalarOp::Lt, {a, b}); }
Value operator<=(Value a, Value b) { return a.builder->call(ScalarOp::Le, {a, b}); }
Value operator==(Value a, Value b) { return a.builder->call(ScalarOp::Eq, {a, b}); }
Value operator!=(Value a, Value b) { return a.builder->call(ScalarOp::Ne, {a, b}); }
Value select(Value condition, Value a, Value b) {
  return a.builder->call(ScalarOp::Select, {condition, a, b});
}
Value fma(Value a, Value b, Value c) { return a.builder->call(ScalarOp::Fma, {a, b, c}); }
Value cast(Value x, DType dtype) {
  return x.dtype == dtype ? x : x.builder->call(ScalarOp::Cast, {x}, dtype);
}
Value bitcast(Value x, DType dtype) { return x.builder->call(ScalarOp::Bitcast, {x}, dtype); }

}  // namespace wick::kir
