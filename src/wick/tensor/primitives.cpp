#include "wick/tensor/primitives.h"

#include <algorithm>

#include "wick/runtime/host/scalars.h"
#include "wick/tensor/complex.h"
#include "wick/tensor/recorder.h"

namespace wick::prim {
namespace {

using ir::Value;

ir::Graph& graph() { return Recorder::current().graph; }
Value read(const Tensor& x) { return Recorder::current().read(x); }
Value read(const Tensor& x, const Shape& sizes) { return read(broadcast_view(x, sizes)); }
Tensor wrap(Value value) { return Recorder::current().wrap(value); }

Value convert(Value value, DType dtype) { return graph().map(ScalarOp::Cast, {value}, dtype); }

Value widen(Value value) { return convert(value, compute_type(graph()[value].dtype)); }

/// What a reduction or a scan of `x` along these dimensions starts from. A sum starts at +0, and so
/// is never -0, even where it has one term and needs no loop.
Value terms_of(ScalarOp combiner, const Tensor& x, const std::vector<int64_t>& dims) {
  const Value terms = widen(read(x));
  const DType dtype = graph()[terms].dtype;
  const bool is_single =
      !dims.empty() && std::ranges::all_of(dims, [&](int64_t dim) { return x.size(dim).is(1); });
  if (!is_single || combiner != ScalarOp::Add || !is_floating(dtype)) return terms;
  return graph().map(combiner, {terms, graph().fill(identity(combiner, dtype), x.sizes())});
}

/// One part of a complex tensor or number.
struct Part {
  bool is_real;

  Tensor operator()(const Tensor& z) const { return is_real ? real_part(z) : imag_part(z); }
  Scalar operator()(const Scalar& z) const { return is_real ? z.real() : z.imag(); }
};

/// Whatever only moves or adds elements treats the two parts alike.
Tensor partwise(const std::function<Tensor(Part)>& function) {
  const Tensor real = function({true});
  return complex(real, function({false}));
}

Value number(const Scalar& value, DType dtype) {
  return convert(number_value(graph(), value), dtype);
}

Shape checked(Shape sizes) {
  for (const Sym& size : sizes)
    require(size >= 0, "expected sizes that are not negative, but got {}", sizes);
  return sizes;
}

void check_accepts(ScalarOp op, DType dtype) {
  check(accepts(op, compute_type(dtype)), "does not support {} tensors", dtype);
}

/// The map over `domain` into `x`, with the position values appended to `inputs`.
ir::IndexMap index_map(const Tensor& x, const Shape& domain, const std::vector<Lookup>& lookups,
                       const std::function<Index(const Index&)>& rule, std::vector<Value>& inputs) {
  ir::IndexMap map{rule(sym::axes_of(domain))};
  invariant(std::ssize(map.index) == x.dim(), "an index has the rank of its tensor");
  for (const Lookup& lookup : lookups) {
    const Sym& size = x.size(lookup.dim);
    require(size > 0 || product(domain) == 0, "cannot index dimension {} of {}, which is empty",
            lookup.dim, describe(x));
    map.index[wrap_dim(lookup.dim, x.dim())] =
        sym::variable(std::ssize(domain) + std::ssize(map.bounds), size);
    map.bounds.push_back(size);
    inputs.push_back(convert(read(lookup.positions, domain), DType::Int64));
  }
  return map;
}

Tensor composite(decltype(ir::Composite::op) op, const Tensor& definition,
                 std::vector<Value> operands) {
  operands.insert(operands.begin(), read(definition));
  return wrap(graph().add(
      {ir::Composite{std::move(op)}, std::move(operands), definition.dtype(), definition.sizes()}));
}

}  // namespace

Tensor full(const Shape& sizes, const Scalar& value, DType dtype) {
  if (is_complex(dtype))
    return partwise([&](Part part) { return full(sizes, part(value), real_type(dtype)); });
  return wrap(graph().view(number(value, dtype), checked(sizes), {}));
}

Tensor iota(const Shape& sizes, const std::function<Sym(const Index&)>& value) {
  return wrap(
      graph().add({ir::Iota{value(sym::axes_of(checked(sizes)))}, {}, DType::Int64, sizes}));
}

Tensor mask(const Shape& sizes, const std::function<SymBool(const Index&)>& holds) {
  return wrap(graph().add(
      {ir::Iota{holds(sym::axes_of(checked(sizes))).as_int()}, {}, DType::Bool, sizes}));
}

Tensor map(ScalarOp op, const std::vector<Tensor>& operands) {
  const DType dtype = operands.back().dtype();
  if (is_complex(dtype)) return complex_map(op, operands);
  check_accepts(op, dtype);
  Shape sizes;
  for (const Tensor& operand : operands) sizes = broadcast_sizes(sizes, operand.sizes());
  std::vector<Value> inputs;
  for (const Tensor& operand : operands) {
    const DType expected = op == ScalarOp::Select && inputs.empty() ? DType::Bool : dtype;
    check(operand.dtype() == expected, "expected an operand of {}, but got {}", expected,
          describe(operand));
    inputs.push_back(op == ScalarOp::Select ? read(operand, sizes) : widen(read(operand, sizes)));
  }
  const Value result = graph().map(op, std::move(inputs));
  return wrap(is_comparison(op) ? result : convert(result, dtype));
}

Tensor cast(const Tensor& x, DType dtype) {
  const DType real = real_type(dtype);
  if (!is_complex(x.dtype()))
    return real == dtype ? wrap(convert(read(x), dtype))
                         : complex(cast(x, real), full({}, 0, real));
  if (dtype == DType::Bool) return map(ScalarOp::Ne, {x, full({}, 0, x.dtype())});
  if (real == dtype) return cast(real_part(x), dtype);
  if (dtype == x.dtype()) return with_order(x, ir::row_major(x.dim()));
  return partwise([&](Part part) { return cast(part(x), real); });
}

Tensor bitcast(const Tensor& x, DType dtype) {
  check(size_of(x.dtype()) == size_of(dtype), "expected dtypes of one size, but got {} and {}",
        x.dtype(), dtype);
  return wrap(graph().map(ScalarOp::Bitcast, {read(x)}, dtype));
}

Tensor with_order(const Tensor& x, const DimOrder& order) {
  if (!is_complex(x.dtype())) return Recorder::current().wrap(read(x), order);
  DimOrder of_pairs = order;
  of_pairs.push_back(x.dim());
  return as_complex(with_order(as_pairs(x), of_pairs));
}

Tensor reindex(const Tensor& x, const Shape& sizes,
               const std::function<Index(const Index&)>& source) {
  return gather(x, sizes, {}, source);
}

Tensor gather(const Tensor& x, const Shape& sizes, const std::vector<Lookup>& lookups,
              const std::function<Index(const Index&)>& source) {
  if (is_complex(x.dtype()))
    return partwise([&](Part part) { return gather(part(x), sizes, lookups, source); });
  std::vector<Value> inputs{read(x)};
  ir::IndexMap map = index_map(x, checked(sizes), lookups, source, inputs);
  return wrap(graph().add({ir::Reindex{std::move(map)}, std::move(inputs), x.dtype(), sizes}));
}

Tensor scatter(const Tensor& base, const Tensor& updates, const std::vector<Lookup>& lookups,
               const std::function<Index(const Index&)>& target, std::optional<ScalarOp> combiner) {
  check(updates.dtype() == base.dtype(), "expected values of {}, but got {}", base.dtype(),
        describe(updates));
  if (is_complex(base.dtype())) {
    check<UnsupportedError>(!combiner || combiner == ScalarOp::Add,
                            "can only add {} values to those in place", base.dtype());
    return partwise(
        [&](Part part) { return scatter(part(base), part(updates), lookups, target, combiner); });
  }
  std::vector<Value> inputs{read(base), read(updates)};
  if (updates.numel().is(0)) return wrap(inputs[0]);
  if (combiner) std::ranges::transform(inputs, inputs.begin(), widen);
  const DType dtype = graph()[inputs[0]].dtype;
  ir::IndexMap map = index_map(base, updates.sizes(), lookups, target, inputs);
  return wrap(convert(
      graph().add({ir::Scatter{std::move(map), combiner}, std::move(inputs), dtype, base.sizes()}),
      base.dtype()));
}

Tensor pad(const Tensor& x, const Shape& before, const Shape& after, const Scalar& value) {
  if (is_complex(x.dtype()))
    return partwise([&](Part part) { return pad(part(x), before, after, part(value)); });
  Shape sizes = x.sizes();
  for (size_t d = 0; d < sizes.size(); ++d) sizes[d] += before[d] + after[d];
  return wrap(graph().add(
      {ir::Pad{before}, {read(x), number(value, x.dtype())}, x.dtype(), checked(sizes)}));
}

Tensor concat(const std::vector<Tensor>& parts, int64_t dim) {
  if (is_complex(parts.front().dtype())) {
    return partwise([&](Part part) {
      std::vector<Tensor> reals(parts.size());
      std::ranges::transform(parts, reals.begin(), part);
      return concat(reals, dim);
    });
  }
  Shape sizes = parts.front().sizes();
  Sym total = 0;
  std::vector<Value> inputs;
  for (const Tensor& part : parts) {
    total += sizes[dim] = part.size(dim);
    if (!sizes[dim].is(0))
      inputs.push_back(read(part.restride(sizes, part.strides(), part.offset())));
  }
  sizes[dim] = total;
  return wrap(graph().add({ir::Concat{dim}, std::move(inputs), parts.front().dtype(), sizes}));
}

Tensor reduce(ScalarOp combiner, const Tensor& x, const std::vector<int64_t>& dims) {
  if (is_complex(x.dtype())) {
    return combine_complex(combiner, x,
                           [&](ScalarOp op, const Tensor& real) { return reduce(op, real, dims); });
  }
  check_accepts(combiner, x.dtype());
  return wrap(convert(graph().reduce(combiner, terms_of(combiner, x, dims), dims), x.dtype()));
}

Tensor scan(ScalarOp combiner, const Tensor& x, int64_t dim) {
  if (is_complex(x.dtype())) {
    return combine_complex(combiner, x,
                           [&](ScalarOp op, const Tensor& real) { return scan(op, real, dim); });
  }
  check_accepts(combiner, x.dtype());
  return wrap(convert(graph().add({ir::Scan{combiner, dim},
                                   {terms_of(combiner, x, {dim})},
                                   compute_type(x.dtype()),
                                   x.sizes()}),
                      x.dtype()));
}

Tensor random_bits(const Shape& sizes, const std::optional<Generator>& generator) {
  Recorder& recorder = Recorder::current();
  RandomStream& stream = recorder.stream_of(generator.value_or(recorder.generator));
  const Tensor positions =
      iota(sizes, [&](const Index& index) { return sym::flatten(index, sizes); });
  const Scalar draw = stream.offset + stream.draws++;
  // A call cannot reserve draws for a number of steps that is not known, so each has its own key.
  Tensor key = Scalar(stream.seed);
  for (const Sym& step : recorder.counters) key = map(ScalarOp::Philox, {key, draw, Scalar(step)});
  return map(ScalarOp::Philox, {key, draw, positions});
}

void write(const Tensor& destination, const Tensor& value) {
  check(value.dtype() == destination.dtype(), "expected values of {}, but got {}",
        destination.dtype(), describe(value));
  if (is_complex(value.dtype())) {
    const bool flip = destination.is_mirrored();
    return write(as_pairs(destination.mirrored(flip)), as_pairs(value.mirrored(flip)));
  }
  Recorder::current().write(destination, read(value, destination.sizes()));
}

Sym data_symbol(sym::Range range) { return Recorder::current().data_symbol(range); }

std::vector<Tensor> host(runtime::HostFunction function, const std::vector<Tensor>& inputs,
                         const std::vector<TensorType>& results, const std::vector<Sym>& defines) {
  ir::Host step{std::move(function), {}, defines};
  for (auto [dtype, sizes] : results) {
    if (is_complex(dtype)) sizes.emplace_back(2);
    step.results.push_back({real_type(dtype), checked(sizes)});
  }
  std::vector<Value> values;
  for (const Tensor& x : inputs) values.push_back(read(is_complex(x.dtype()) ? as_pairs(x) : x));
  std::vector<Tensor> outputs = Recorder::current().add_host(std::move(step), std::move(values));
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (is_complex(results[i].dtype)) outputs[i] = as_complex(outputs[i]);
  }
  return outputs;
}

Scalar item(const Tensor& x) {
  require(x.numel() == 1, "expected a tensor of one element, but got {}", describe(x));
  const DType dtype = x.dtype();
  if (is_complex(dtype)) {
    const SymFloat real = item(real_part(x)).to_sym_float();
    return Scalar::complex(real, item(imag_part(x)).to_sym_float());
  }
  const auto as_scalar = [dtype](const Sym& bits) {
    if (dtype == DType::Bool) return Scalar(bits != 0);
    return is_floating(dtype) ? Scalar(SymFloat::from_bits(bits)) : Scalar(bits);
  };
  const Value value = read(x.restride({}, {}, x.offset()));
  if (const auto* fill = graph()[value].as<ir::Fill>())
    return as_scalar(runtime::symbol_value(fill->value));
  if (const auto* formula = graph()[value].as<ir::Iota>()) return as_scalar(formula->value);
  const auto [entry, is_new] = Recorder::current().items.try_emplace(value);
  if (!is_new) return entry->second;
  const Sym symbol = data_symbol({});
  host({"item", {{symbol}}}, {wrap(value)}, {}, {symbol});
  return entry->second = as_scalar(symbol);
}

Tensor matmul(const Tensor& a, const Tensor& b, const Tensor& definition) {
  return composite(ir::MatMul{}, definition, {read(a), read(b)});
}

Tensor convolution(const Tensor& x, const Tensor& weight, const Window& window, int64_t groups,
                   const Tensor& definition) {
  return composite(ir::Convolution{window.stride, window.padding, window.dilation, groups},
                   definition, {read(x), read(weight)});
}

Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, const AttentionOptions& options,
                 const Tensor& definition) {
  const auto& [scale, causal, bias, dropout, offsets] = options;
  std::vector<Value> operands{read(q), read(k), read(v), number(scale, DType::Float64)};
  if (bias) operands.push_back(read(*bias));
  if (dropout) operands.push_back(read(*dropout));
  if (offsets) operands.insert(operands.end(), {read(offsets->first), read(offsets->second)});
  const ir::Attention kind{
      .causal = causal, .dropout = dropout.has_value(), .ragged = offsets.has_value()};
  return composite(kind, definition, std::move(operands));
}

}  // namespace wick::prim
