#include "wick/tensor/forms.h"

#include <algorithm>
#include <span>

#include "wick/sym/assumptions.h"
#include "wick/tensor/primitives.h"
#include "wick/tensor/spellings.h"

namespace wick {
namespace {

Operator boxed(Schema schema, Traits traits, Operator::Definition definition,
               std::vector<bool> takes_tensor = {}) {
  takes_tensor.resize(schema.parameters.size());
  return {std::move(schema), traits, std::move(definition), std::move(takes_tensor)};
}

/// Those of these traits that the operator has.
Traits inherited(const Operator& source, std::initializer_list<Traits> traits) {
  Traits found = Plain;
  for (const Traits trait : traits) found = found | (source.has(trait) ? trait : Plain);
  return found;
}

void check_overlap(const Operator& functional, const Tensor& destination,
                   std::span<const Argument> arguments) {
  if (!functional.has(InheritOrder) && !functional.has(Disjoint)) return;
  const Overlap allowed = functional.has(Disjoint) ? Overlap::None : Overlap::Full;
  std::vector<Tensor> inputs;
  for (const Argument& argument : arguments) collect_tensors(argument, inputs);
  for (const Tensor& input : inputs) {
    const Overlap overlap = overlap_of(destination, input);
    check(overlap == Overlap::None || overlap == allowed,
          "the {} that is written to shares memory with an input; clone that first",
          describe(destination));
  }
}

Tensor converted(const Tensor& result, DType dtype, bool may_cast) {
  check(may_cast ? category(result.dtype()) <= category(dtype) : result.dtype() == dtype,
        "cannot store a result of {} in a tensor of {}", result.dtype(), dtype);
  return prim::cast(result, dtype);
}

/// Whether `out` needs no resizing. A size read from data is taken to fit, and checked later.
bool fits(const Tensor& out, const Tensor& result) {
  if (out.dim() != result.dim()) return false;
  if (out.numel().is(0)) return same(out.sizes(), result.sizes());
  for (int64_t dim = 0; dim < out.dim(); ++dim) {
    if (known(out.size(dim) != result.size(dim))) return false;
  }
  return true;
}

Tensor store_out(const Operator& functional, std::span<const Argument> inputs, const Tensor& out,
                 const Tensor& result) {
  const bool may_cast =
      functional.has(CastOut) || (functional.has(InheritOrder) && !functional.has(ExactOut));
  const Tensor value =
      prim::with_order(converted(result, out.dtype(), may_cast), memory_order(result));
  const std::optional<Tensor> destination =
      fits(out, value) ? out : resized_in_storage(out, value.sizes(), value.strides());
  if (functional.has(Disjoint) || !destination) check_overlap(functional, out, inputs);
  if (!destination) return value;
  check_overlap(functional, *destination, inputs);
  prim::write(*destination, value);
  return *destination;
}

/// The options of a factory, which its `out` form takes from `out` instead.
bool is_factory_option(const Schema& schema, const Parameter& parameter) {
  const std::string& name = parameter.name;
  return std::ranges::count(schema.parameters, "layout", &Parameter::name) > 0 &&
         (name == "dtype" || name == "layout" || name == "device" || name == "pin_memory");
}

/// The functional form's arguments, from the `out` form's. Where the first result's dtype can be
/// chosen and is not, it is that of `out`.
Argument::List functional_arguments(const Operator& functional, std::span<const Argument> given,
                                    const Tensor& out) {
  const Schema& schema = functional.schema();
  Argument::List arguments;
  auto next = given.begin();
  for (const Parameter& parameter : schema.parameters) {
    Argument argument = is_factory_option(schema, parameter) ? Argument() : *next++;
    if (argument.is_none() && parameter.type == "Device?") argument = out.device();
    if (argument.is_none() && parameter.name == "dtype" && !functional.has(ComputesInDType))
      argument = out.dtype();
    arguments.push_back(std::move(argument));
  }
  return arguments;
}

}  // namespace

Overlap overlap_of(const Tensor& a, const Tensor& b) {
  if (!a.is_alias_of(b) || !is_dense(a, memory_order(a)) || !is_dense(b, memory_order(b)))
    return Overlap::None;
  const auto begin = [](const Tensor& x) { return x.offset() * size_of(x.dtype()); };
  const auto end = [](const Tensor& x) { return (x.offset() + x.numel()) * size_of(x.dtype()); };
  if (!known(sym::max(begin(a), begin(b)) < sym::min(end(a), end(b)))) return Overlap::None;
  const bool coincide =
      same(begin(a), begin(b)) && same(end(a), end(b)) && same(a.strides(), b.strides());
  return coincide ? Overlap::Full : Overlap::Partial;
}

std::optional<Tensor> resized_in_storage(const Tensor& x, const Shape& sizes,
                                         const Shape& strides) {
  if (!known(bytes_needed(x.dtype(), sizes, strides, x.offset()) <= x.storage()->bytes))
    return std::nullopt;
  return x.restride(sizes, strides, x.offset());
}

std::optional<Operator> in_place_form(const Operator& functional) {
  if (!functional.has(InPlace) || functional.schema().parameters.at(0).type != "Tensor")
    return std::nullopt;
  Schema schema = functional.schema();
  // __and__ becomes __iand__.
  schema.name = schema.name.starts_with("__") ? "__i" + schema.name.substr(2) : schema.name + "_";
  schema.parameters[0].is_written = true;
  schema.returns = "Tensor(a!)";
  if (functional.has(View)) {
    return boxed(std::move(schema), View,
                 [&functional](const Argument::List& arguments) { return functional(arguments); });
  }
  const Traits traits = Mutates | inherited(functional, {PerElement, OpaqueNumbers});
  return boxed(
      std::move(schema), traits,
      [&functional](const Argument::List& arguments) {
        const auto self = arguments[0].to<Tensor>();
        check_overlap(functional, self, std::span(arguments).subspan(1));
        prim::write(self, converted(functional(arguments).to<Tensor>(), self.dtype(), true));
        return arguments[0];
      },
      functional.takes_tensor());
}

std::optional<Operator> copy_form(const Operator& view) {
  if (!view.has(CopyForm)) return std::nullopt;
  Schema schema = view.schema();
  schema.name += "_copy";
  schema.returns = schema.returns.ends_with("[]") ? "Tensor[]" : "Tensor";
  return boxed(std::move(schema), inherited(view, {SeesStorage}),
               [&view](const Argument::List& arguments) { return view(arguments); });
}

std::optional<Operator> out_form(const Operator& functional) {
  const Schema& source = functional.schema();
  const std::vector<std::string_view> results = source.results();
  const auto is_new_tensor = [](std::string_view result) {
    return result == "Tensor" || result.starts_with("Tensor ");
  };
  if (source.space != "aten" || results.empty() || !std::ranges::all_of(results, is_new_tensor))
    return std::nullopt;

  const OutSpelling spelling = out_spelling(source);
  if (spelling.overload.empty()) return std::nullopt;
  Schema schema = source;
  schema.overload = spelling.overload;
  std::erase_if(schema.parameters,
                [&](const Parameter& parameter) { return is_factory_option(source, parameter); });
  const size_t input_count = schema.parameters.size();
  std::vector<std::string> returns;
  for (size_t i = 0; i < results.size(); ++i) {
    schema.parameters.push_back({.name = spelling.parameters[i],
                                 .type = "Tensor",
                                 .keyword_only = true,
                                 .is_written = true});
    returns.push_back(fmt::format("Tensor({:c}!){}", 'a' + static_cast<int>(i),
                                  results[i].substr(std::string_view("Tensor").size())));
  }
  schema.returns = returns.size() == 1 ? returns[0] : "(" + join(returns) + ")";

  const Traits traits = Mutates | SeesStorage | inherited(functional, {PerElement});
  return boxed(std::move(schema), traits, [&functional, input_count](const Argument::List& given) {
    const auto inputs = std::span(given).first(input_count);
    std::vector<Tensor> outs;
    for (const Argument& out : std::span(given).subspan(input_count))
      outs.push_back(out.to<Tensor>());
    const auto values =
        functional(functional_arguments(functional, inputs, outs[0])).to<std::vector<Tensor>>();
    for (size_t i = 0; i < outs.size(); ++i)
      outs[i] = store_out(functional, inputs, outs[i], values[i]);
    return outs.size() == 1 ? Argument(outs[0]) : Argument(outs);
  });
}

}  // namespace wick
