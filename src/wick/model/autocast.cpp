#include "wick/model/autocast.h"

#include <algorithm>
#include <limits>

#include "wick/ops/conversion.h"
#include "wick/ops/linalg.h"
#include "wick/sym/assumptions.h"

namespace wick::model {
namespace {

/// Autocast leaves float64, integers and complex numbers alone.
Argument cast(const Argument& argument, DType dtype) {
  return map_leaves(argument, [&](const Argument& leaf) -> Argument {
    const auto* tensor = leaf.get_if<Tensor>();
    if (tensor == nullptr || !tensor->defined()) return leaf;
    return compute_type(tensor->dtype()) == DType::Float32 ? to(*tensor, dtype) : leaf;
  });
}

/// One call, with its arguments in the schema's order.
struct Call {
  Argument run() const { return overload(arguments); }
  Argument run_in(DType dtype) const { return Call{overload, cast_all(dtype)}.run(); }

  Argument::List cast_all(DType dtype) const { return cast(arguments, dtype).to<Argument::List>(); }

  DType dtype_of(size_t position) const { return arguments[position].to<Tensor>().dtype(); }

  const Operator& overload;
  Argument::List arguments;
};

/// A negative power is a power of the inverse, which is taken in float32.
void invert_first(Call& power) {
  const auto exponent = power.arguments[1].to<int64_t>();
  if (exponent >= 0) return;
  power.arguments = {linalg_inv(power.cast_all(DType::Float32)[0].to<Tensor>()),
                     -std::max(exponent, -std::numeric_limits<int64_t>::max())};
}

/// The state keeps its dtype, except where oneDNN takes the whole layer: an LSTM in bfloat16 with
/// no projection, whose two states therefore have one width.
Argument run_recurrent(const Call& call, DType narrow) {
  Call narrowed{call.overload, call.cast_all(narrow)};
  const auto state = call.arguments[1].to<std::vector<Tensor>>();
  const bool is_whole = call.overload.schema().name == "lstm" && narrow == DType::BFloat16 &&
                        state.size() == 2 && known(state[0].size(-1) == state[1].size(-1));
  if (!is_whole) narrowed.arguments[1] = call.arguments[1];
  return narrowed.run();
}

/// Whether `pad` comes down to one of the operators that run in float32.
bool is_delicate_padding(const Call& pad) {
  const auto mode = pad.arguments[2].to<std::string>();
  return mode == "replicate" || (mode == "reflect" && pad.arguments[1].to<Shape>().size() < 6);
}

/// All that the CPU's policy does besides narrowing products.
Argument run_on_cpu(const Call& call, DType narrow) {
  const std::string& name = call.overload.schema().name;
  if (call.overload.has(AutocastRecurrent)) return run_recurrent(call, narrow);
  if (call.overload.has(AutocastWide | AutocastNarrow))
    return cast(call.run_in(DType::Float32), narrow);
  if (name == "linalg_polar") return cast(call.run_in(DType::Float32), call.dtype_of(0));
  // This one takes the widest of its arguments, as `cat` and `stack` do anyway.
  const bool is_mixed = name == "index_copy" && call.dtype_of(0) != call.dtype_of(3);
  const bool widens =
      call.overload.has(AutocastWide) || is_mixed || (name == "pad" && is_delicate_padding(call));
  return widens ? call.run_in(DType::Float32) : call.run();
}

bool has_region(const formats::Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const formats::Node& node) {
    return node.target == autocast_region ||
           std::ranges::any_of(node.inputs, [](const auto& input) {
             const auto* body = std::get_if<formats::Operand::Subgraph>(&input.second.value);
             return body != nullptr && has_region(**body);
           });
  });
}

}  // namespace

Autocast::Autocast(const formats::Graph& program) : is_used_(has_region(program)) {}

Autocast Autocast::inside(std::string_view device, std::optional<DType> dtype, bool enabled) const {
  Autocast inner = *this;
  if (device == "cpu") {
    inner.narrow_ = dtype.value_or(narrow_);
    inner.on_cpu_ = enabled && is_half(inner.narrow_);
  } else {
    inner.on_accelerator_ = enabled;
  }
  return inner;
}

Argument Autocast::call(const Operator& overload, Keywords arguments,
                        std::optional<DType> recorded) const {
  const std::string& name = overload.schema().name;
  // Export misses some casts, so after a region the dtypes that it asserts may not be eager's.
  if (name == "_assert_tensor_metadata")
    std::erase_if(arguments, [](const auto& argument) { return argument.first == "dtype"; });
  // torchao's operators choose their own dtypes, and round otherwise if their inputs are widened.
  const bool is_exempt = overload.has(Mutates) || overload.schema().space == "torchao";
  if (!(on_cpu_ || on_accelerator_) || !recorded || is_exempt) return overload({}, arguments);

  Call call{overload, overload.schema().bind({}, arguments)};
  const bool is_aten = overload.schema().space == "aten";
  if (is_aten && name.ends_with("matrix_power")) invert_first(call);
  const bool narrows = (overload.has(AutocastNarrow) && !overload.has(AutocastWide)) ||
                       (!on_cpu_ && overload.has(AutocastRecurrent));
  if (narrows && is_half(*recorded)) return call.run_in(*recorded);
  if (is_aten && on_cpu_) return run_on_cpu(call, narrow_);
  // For another device or a custom operator, the recorded result tells. Widening is exact, so it
  // does no harm to an operator that would have promoted to float32 anyway.
  const bool widens = real_type(*recorded) == DType::Float32 && name != "view";
  return widens ? call.run_in(DType::Float32) : call.run();
}

}  // namespace wick::model
