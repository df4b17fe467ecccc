#include "wick/model/custom_operator.h"

#include <algorithm>
#include <cstring>

#include "wick/base/error.h"
#include "wick/model/argument_attributes.h"
#include "wick/model/higher_order.h"
#include "wick/ops/conversion.h"
#include "wick/runtime/exec/turn.h"
#include "wick/tensor/primitives.h"
#include "wick/tensor/registry.h"
#include "wick/tensor/transfer.h"

namespace wick {
namespace {

using model::leaves_of;

Schema parse_with_namespace(std::string_view text) {
  check(text.substr(0, text.find('(')).find("::") != std::string_view::npos,
        R"(expected a schema such as "mylib::name(Tensor x) -> Tensor", but got "{}")", text);
  return Schema::parse(text);
}

void add_to_registry(Schema schema, Operator::Definition definition) {
  std::vector<bool> takes_tensor(schema.parameters.size());
  register_custom_operator(
      {std::move(schema), KeepOrder, std::move(definition), std::move(takes_tensor)});
}

/// The tensors among the arguments; all, or those that the schema marks as written.
Tensors tensors_of(const Schema& schema, const Argument::List& arguments, bool only_written) {
  Tensors tensors;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (only_written && !schema.parameters[i].is_written) continue;
    for (const Argument& leaf : leaves_of(arguments[i])) {
      if (const auto* tensor = leaf.get_if<Tensor>()) tensors.push_back(*tensor);
    }
  }
  return tensors;
}

/// Also binds the sizes that the rule left open.
void check_result(const Tensor& result, const prim::TensorType& type, const Shape& open_sizes,
                  sym::Bindings& bindings) {
  bool fits = result.dtype() == type.dtype && result.sizes().size() == type.sizes.size();
  for (size_t d = 0; fits && d < type.sizes.size(); ++d) {
    const auto is_this = [&](const Sym& symbol) { return same(symbol, type.sizes[d]); };
    if (std::ranges::any_of(open_sizes, is_this))
      bindings.bind(type.sizes[d], result.sizes()[d].value());
    fits = result.sizes()[d].is(bindings.evaluate(type.sizes[d]));
  }
  check(fits, "the shape rule gave {}{}, but the function returned {}", type.dtype, type.sizes,
        describe(result));
}

/// The attributes of a host step that calls a function: its arguments, the open sizes as a type of
/// any dtype, and then the type of each result. Those are the function's, then the written
/// arguments.
enum Position : uint8_t { Arguments, OpenSizes, FirstResult };

void call_function(const Schema& schema, const OperatorFunction& function,
                   runtime::HostCall& call) {
  const runtime::Turn::Pause pause;
  // Copies, since the function may write to them or keep them.
  const auto given = model::argument_in(call.attributes[Arguments], call).to<Argument::List>();
  const Argument returned = function(given);
  Tensors results = returned.is_none() ? Tensors() : Argument(leaves_of(returned)).to<Tensors>();
  std::ranges::copy(tensors_of(schema, given, true), std::back_inserter(results));
  check(results.size() == call.result_count, "the shape rule gave {} results, but the function {}",
        call.result_count, results.size());
  const Shape open_sizes = model::type_in(call.attributes[OpenSizes]).sizes;
  for (size_t i = 0; i < results.size(); ++i)
    check_result(results[i], model::type_in(call.attributes[FirstResult + i]), open_sizes,
                 call.bindings);
  for (size_t i = 0; i < results.size(); ++i) {
    const runtime::HostArray array = call.result(i);
    const int64_t bytes = array.numel() * size_of(array.dtype);
    if (bytes > 0) std::memcpy(array.data, on_host(contiguous(results[i])).data(), bytes);
  }
}

Argument trace_function(const Schema& schema, const ShapeRule& shape_rule,
                        const Argument::List& arguments) {
  std::vector<prim::TensorType> types;
  Shape open_sizes;
  for (ResultType& type : shape_rule(arguments)) {
    for (Sym& size : type.sizes) {
      if (size.is(-1)) size = open_sizes.emplace_back(prim::data_symbol({.min = 0}));
    }
    types.push_back({type.dtype, std::move(type.sizes)});
  }
  const size_t count = types.size();
  const Tensors written = tensors_of(schema, arguments, true);
  for (const Tensor& tensor : written) types.push_back({tensor.dtype(), tensor.sizes()});

  runtime::HostFunction step{schema.qualified_name(),
                             {model::attribute_of(Argument(arguments)),
                              model::attribute_of(prim::TensorType{DType::Int64, open_sizes})}};
  for (const prim::TensorType& type : types) step.attributes.push_back(model::attribute_of(type));
  Tensors results =
      prim::host(std::move(step), tensors_of(schema, arguments, false), types, open_sizes);
  for (size_t i = 0; i < written.size(); ++i) prim::write(written[i], results[count + i]);
  results.resize(count);
  if (schema.returns == "()") return {};
  const bool is_single = !schema.returns.starts_with('(') && !schema.returns.ends_with(']');
  check(!is_single || count == 1, "expected one result from the shape rule, but got {}", count);
  return is_single ? Argument(results[0]) : Argument(results);
}

}  // namespace

void define_operator(std::string_view schema, OperatorFunction composition) {
  add_to_registry(parse_with_namespace(schema), std::move(composition));
}

void define_operator(std::string_view schema, OperatorFunction function, ShapeRule shape_rule) {
  const Schema parsed = parse_with_namespace(schema);
  runtime::define_routine(parsed.qualified_name(),
                          [parsed, function = std::move(function)](runtime::HostCall& call) {
                            call_function(parsed, function, call);
                          });
  add_to_registry(parsed,
                  [parsed, shape_rule = std::move(shape_rule)](const Argument::List& arguments) {
                    return trace_function(parsed, shape_rule, arguments);
                  });
}

}  // namespace wick
