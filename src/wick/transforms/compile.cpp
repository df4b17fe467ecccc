#include "wick/transforms/compile.h"

#include <algorithm>
#include <bit>

#include "wick/ops/support.h"
#include "wick/tensor/recorder.h"
#include "wick/tensor/trace.h"
#include "wick/tensor/trace_cache.h"
#include "wick/transforms/jagged.h"

namespace wick::detail {
namespace {

/// Splits a call's arguments into what a trace is made for and what it takes at each call. With a
/// trace, it also declares the latter, and makes the arguments that the function is traced on.
class Inputs {
 public:
  Inputs(const Argument::List& arguments, bool dynamic, Trace* trace = nullptr)
      : dynamic_(dynamic), trace_(trace) {
    stand_ins = add(arguments);
  }

  TraceKey key;
  Tensors tensors;
  /// One for each symbol.
  Ints values;
  Shape symbols;
  Argument::List stand_ins;

 private:
  int64_t fixed(int64_t value) {
    key.add(value);
    return value;
  }

  Sym variable(int64_t value, sym::Range range = {.min = 0}) {
    values.push_back(value);
    if (trace_ == nullptr) return value;
    return symbols.emplace_back(Sym::symbol(fmt::format("s{}", symbols.size()), range, value));
  }

  /// A trace that meets a size of 1 keeps to it, since that is as a rule a broadcast.
  Sym size(int64_t value) {
    if (!dynamic_) return fixed(value);
    const Sym symbol = variable(value);
    return value == 1 && guard(symbol == 1) ? 1 : symbol;
  }

  Argument::List add(const Argument::List& arguments) {
    fixed(std::ssize(arguments));
    Argument::List added;
    for (const Argument& argument : arguments) added.push_back(add(argument));
    return added;
  }

  Argument add(const Argument& argument) {
    const auto tag = [&](char letter) { key.add(letter); };
    if (const auto* list = argument.get_if<Argument::List>()) return tag('l'), add(*list);
    if (const auto* number = argument.get_if<Scalar>()) return tag('n'), add(*number);
    if (const auto* tensor = argument.get_if<Tensor>()) {
      if (const auto& number = tensor->storage()->number) return tag('w'), Tensor(add(*number));
      if (is_nested(*tensor)) return tag('j'), add(jagged(*tensor));
      return tag('t'), add(*tensor, {}, {});
    }
    key.add_plain(argument);
    return argument;
  }

  Scalar add(const Scalar& number) {
    const DType dtype = number.dtype();
    fixed(static_cast<int64_t>(dtype));
    const auto take = [&](int64_t value) { return dynamic_ ? variable(value, {}) : fixed(value); };
    const auto real = [&](const Scalar& x) {
      return SymFloat::from_bits(take(x.to_sym_float().bits().value()));
    };
    if (dtype == DType::Bool) return fixed(number.to_int()) != 0;
    if (dtype == DType::Int64) return take(number.to_int());
    const SymFloat first = real(number.real());
    return is_complex(dtype) ? Scalar::complex(first, real(number.imag())) : first;
  }

  /// `length` is the size of the dimension `varying`, if there is one.
  Tensor add(const Tensor& tensor, std::optional<int64_t> varying, const Sym& length) {
    fixed(static_cast<int64_t>(tensor.dtype()));
    fixed(static_cast<int64_t>(tensor.device()));
    Shape sizes(fixed(tensor.dim()));
    for (int64_t d = 0; d < tensor.dim(); ++d)
      sizes[d] = d == varying ? length : size(tensor.size(d).value());
    const Shape strides = strides_for(tensor, sizes, dynamic_ || varying);
    tensors.push_back(tensor);
    const bool flip = fixed(tensor.is_mirrored()) != 0;
    if (trace_ == nullptr) return tensor;
    Tensor input = placeholder(tensor.dtype(), sizes, strides, tensor.device()).mirrored(flip);
    trace_->input(input);
    return input;
  }

  Shape strides_for(const Tensor& tensor, const Shape& sizes, bool vary) {
    const DimOrder order =
        tensor.is_contiguous() ? dim_range(0, tensor.dim()) : memory_order(tensor);
    if (fixed(is_dense(tensor, order)) != 0) {
      for (const int64_t d : order) fixed(d);
      return dense_strides(sizes, order);
    }
    Shape strides;
    for (const Sym& stride : tensor.strides()) {
      const int64_t step = fixed(vary ? std::min<int64_t>(stride.value(), 2) : stride.value());
      strides.push_back(vary && step == 2 ? variable(stride.value(), {.min = 2}) : step);
    }
    return strides;
  }

  /// Nested tensors that share their offsets do so in the trace too, and need no check of lengths.
  Tensor add(const Jagged& x) {
    const auto shares = [&](const auto& earlier) { return earlier.first.shares_offsets(x); };
    const auto position =
        static_cast<size_t>(fixed(std::ranges::find_if(nested_, shares) - nested_.begin()));
    if (position == nested_.size()) {
      const Tensor offsets = add(x.offsets, 0, variable(x.batch().value()) + 1);
      nested_.emplace_back(x, std::pair{offsets, variable(x.rows().value())});
    }
    const auto& [offsets, rows] = nested_[position].second;
    return Jagged{add(x.values, fixed(x.dim), rows), offsets, x.dim}.tensor();
  }

  bool dynamic_;
  Trace* trace_;
  /// Each with the offsets and the number of rows that stand for its own.
  std::vector<std::pair<Jagged, std::pair<Tensor, Sym>>> nested_;
};

}  // namespace

struct Compilations::State {
  // No lock is held meanwhile, since the function may wait for one of its own, as Python's do.
  std::shared_ptr<const Traced> add(const Argument::List& arguments, const Function& function) {
    Trace trace;
    const Inputs inputs(arguments, options.dynamic, &trace);
    const Argument results = taken_apart(function(inputs.stand_ins));
    return traces.add(inputs.key, {trace.compile(results), inputs.symbols});
  }

  CompileOptions options;
  /// Their code returns the results taken apart.
  TraceCache<Traced> traces{most_traces};
};

Compilations::Compilations(CompileOptions options) : state_(std::make_shared<State>()) {
  state_->options = options;
}

Argument Compilations::call(const Argument::List& arguments, const Function& function) const {
  if (Trace::active()) return function(arguments);
  const Inputs inputs(arguments, state_->options.dynamic);
  std::shared_ptr found = state_->traces.find(inputs.key, inputs.values);
  if (!found) found = state_->add(arguments, function);
  // The trace took its inputs for separate, so only single operators give the right answer.
  if (found->compiled.writes_shared_memory(inputs.tensors)) return function(arguments);
  return put_together(found->compiled.run(inputs.tensors, found->bind(inputs.values)));
}

}  // namespace wick::detail
