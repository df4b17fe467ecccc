#include "wick/model/custom_operator.h"

#include <algorithm>
#include <cstring>

#include "wick/base/error.h"
#include "wick/model/higher_order.h"
#include "wick/ops/conversion.h"
#include "wick/tensor/primitives.h"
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
  register_operator({std::move(schema), KeepOrder, std::move(definition), std::move(takes_tensor)});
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

/// A host step that calls the function. Its results are the function's, then the written arguments.
struct FunctionStep {
  void operator()(ir::HostCall& call) const {
    const Argument::List given = real_arguments(call);
    const Argument returned = function(given);
    Tensors results = returned.is_none() ? Tensors() : Argument(leaves_of(returned)).to<Tensors>();
    std::ranges::copy(tensors_of(schema, given, true), std::back_inserter(results));
    check(results.size() == result_types.size(),
          "the shape rule gave {} results, but the function {}", result_types.size(),
          results.size());
    for (size_t i = 0; i < results.size(); ++i)
      check_result(results[i], result_types[i], call.bindings);
    for (size_t i = 0; i < results.size(); ++i) {
      const ir::HostArray array = call.result(i);
      const int64_t bytes = array.numel() * size_of(array.dtype);
      if (bytes > 0) std::memcpy(array.data, on_host(contiguous(results[i])).data(), bytes);
    }
  }

  /// Copies, since the function may write to them or keep them.
  Argument::List real_arguments(const ir::HostCall& call) const {
    size_t next = 0;
    const auto realise = [&](const Argument& leaf) -> Argument {
      if (const auto* number = leaf.get_if<Scalar>()) return number->evaluate(call.bindings);
      if (leaf.get_if<Tensor>() == nullptr) return leaf;
      const prim::TensorType& type = input_types[next];
      return Tensor::copy_of(call.inputs[next++].data, type.dtype,
                             call.bindings.evaluate(type.sizes));
    };
    return map_leaves(arguments, realise).to<Argument::List>();
  }

  /// Also binds the sizes that the rule left open.
  void check_result(const Tensor& result, const prim::TensorType& type,
                    sym::Bindings& bindings) const {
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

  Schema schema;
  OperatorFunction function;
  /// As traced, with undefined tensors in the place of the step's inputs.
  Argument arguments;
  std::vector<prim::TensorType> input_types;
  std::vector<prim::TensorType> result_types;
  Shape open_sizes;
};

Argument trace_function(const Schema& schema, const OperatorFunction& function,
                        const ShapeRule& shape_rule, const Argument::List& arguments) {
  const auto forget_tensor = [](const Argument& leaf) {
    return leaf.get_if<Tensor>() != nullptr ? Argument(Tensor()) : leaf;
  };
  FunctionStep step{schema, function, map_leaves(arguments, forget_tensor)};
  const Tensors inputs = tensors_of(schema, arguments, false);
  for (const Tensor& tensor : inputs) step.input_types.push_back({tensor.dtype(), tensor.sizes()});
  for (ResultType& type : shape_rule(arguments)) {
    for (Sym& size : type.sizes) {
      if (size.is(-1)) size = step.open_sizes.emplace_back(prim::data_symbol({.min = 0}));
    }
    step.result_types.push_back({type.dtype, std::move(type.sizes)});
  }
  const size_t count = step.result_types.size();
  const Tensors written = tensors_of(schema, arguments, true);
  for (const Tensor& tensor : written)
    step.result_types.push_back({tensor.dtype(), tensor.sizes()});

  Tensors results = prim::host(schema.name, inputs, step.result_types, step, step.open_sizes);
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
  add_to_registry(parsed, [parsed, function = std::move(function),
                           shape_rule = std::move(shape_rule)](const Argument::List& arguments) {
    return trace_function(parsed, function, shape_rule, arguments);
  });
}

}  // namespace wick
