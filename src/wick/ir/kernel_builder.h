// Writes kernel IR with ordinary C++ expressions and lambdas.
#pragma once

#include <functional>
#include <span>

#include "wick/ir/kernel.h"

namespace wick::kir {

class Builder;

/// The result of an instruction, with operators that add more.
struct Value {
  Builder* builder = nullptr;
  Id id = 0;
  DType dtype = DType::Bool;
};

class Builder {
 public:
  using Body = std::function<void(const Sym&)>;

  /// New loop variables are numbered from `first_variable`.
  Builder(const Sym& tasks, int64_t first_variable);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  /// The number of the task, which is 0 if there is only one.
  Sym task() const;
  /// Makes each task a group of this many threads, and gives the number of the one at hand.
  Sym thread(int64_t group_size);
  void barrier() { add(Barrier{}, {}); }
  Value exchange(Value own, int64_t bits) { return add(Exchange{bits}, {own}, own.dtype); }
  void move_four(MoveFour how, Value array, std::span<const Value, 4> four) {
    add(std::move(how), {array, four[0], four[1], four[2], four[3]});
  }
  void multiply_tiles(MultiplyTiles where, Value left, Value right,
                      std::span<const Value, 4> sums) {
    add(std::move(where), {left, right, sums[0], sums[1], sums[2], sums[3]});
  }
  Sym variable(const Sym& extent);
  /// A variable bound to an expression that lies in [0, extent), which keeps later ones simple.
  Sym named(const Sym& value, const Sym& extent);

  Value argument(int64_t position, DType dtype);
  Value scratch(DType dtype, const Sym& count);
  Value slice(Value array, const Sym& offset, const SymBool& inside, Value otherwise);

  Value constant(Element value);
  Value constant(double value, DType dtype);
  Value index(const Sym& value);
  Value condition(const SymBool& value);
  /// Hot float32 functions and `Philox` become plain arithmetic here.
  Value apply(ScalarOp op, const std::vector<Value>& operands, std::optional<DType> result = {});
  /// The operation as it stands, which for a maths function is a call into the C library.
  Value call(ScalarOp op, const std::vector<Value>& operands, std::optional<DType> result = {});
  Value scale(Value x, Value exponent);
  Value dot(Dot::Of of, Value a, Value b, Value sum) {
    return add(Dot{of}, {a, b, sum}, sum.dtype);
  }
  Value pick(Pick lanes, Value x) { return add(lanes, {x}, x.dtype); }
  Value fold(ScalarOp combiner, Value lanes);

  Value load(Value array, const Sym& offset, const SymBool& guard = true);
  /// Two or four bytes of neighbouring elements, as an integer.
  Value load_word(Value array, const Sym& offset, int64_t count);
  void store(Value array, const Sym& offset, Value value);
  void transpose(Value from, Value to, Transpose square) { add(std::move(square), {from, to}); }
  void prefetch(Value array, const Sym& offset);
  void fence() { add(Fence{}, {}); }

  Value declare(Value initial, int64_t lanes = 0);
  Value read(Value variable);
  void assign(Value variable, Value value);
  void bind(const Sym& variable, Value value);
  void check(Value holds, Fault fault, std::vector<Value> details = {});

  /// Loops from 0 to `count`. If that depends on other loops, `most` bounds it.
  void loop(const Sym& count, const Sym& most, const Body& body) {
    vector_loop(0, count, most, body);
  }
  void loop(const Sym& count, const Body& body) { loop(count, count, body); }
  /// With no lanes, it is a serial loop.
  void vector_loop(int64_t lanes, const Sym& count, const Sym& most, const Body& body);
  void vector_loop(int64_t lanes, const Sym& count, const Body& body) {
    vector_loop(lanes, count, count, body);
  }
  void when(Value condition, const std::function<void()>& body);
  void when(const SymBool& condition, const std::function<void()>& body);
  void rarely(Value condition, const std::function<void()>& body);

  Kernel finish(Sym work, Sym flops = 0);

 private:
  Value add(decltype(Instruction::op) op, const std::vector<Value>& operands,
            DType dtype = DType::Bool);
  Block nested(const std::function<void()>& body);

  int64_t next_variable_;
  Kernel kernel_;
  Block* block_ = &kernel_.body;
};

Value operator+(Value a, Value b);
Value operator-(Value a, Value b);
Value operator*(Value a, Value b);
Value operator/(Value a, Value b);
Value operator&(Value a, Value b);
Value operator|(Value a, Value b);
Value operator^(Value a, Value b);
Value operator<<(Value a, Value b);
Value operator>>(Value a, Value b);
Value operator<(Value a, Value b);
Value operator<=(Value a, Value b);
Value operator==(Value a, Value b);
Value operator!=(Value a, Value b);
Value select(Value condition, Value a, Value b);
Value fma(Value a, Value b, Value c);
Value cast(Value x, DType dtype);
Value bitcast(Value x, DType dtype);

}  // namespace wick::kir
