// Finds the rule for a call on nested tensors, and holds the two that most operators need.
#include <map>

#include "wick/ops/support.h"
#include "wick/transforms/jagged.h"

namespace wick {
namespace {

/// Written only while the library is loaded.
std::map<std::string_view, NestedRule::Function>& rules() {
  static auto& by_name = *new std::map<std::string_view, NestedRule::Function>;
  return by_name;
}

Tensors nested_among(std::span<const Argument> arguments) {
  Tensors tensors;
  for (const Argument& argument : arguments) collect_tensors(argument, tensors);
  std::erase_if(tensors, [](const Tensor& x) { return !is_nested(x); });
  return tensors;
}

Argument per_element(NestedCall& call) {
  const Jagged x = jagged(nested_among(call.arguments).at(0));
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const auto* operand = call.arguments[i].get_if<Tensor>();
    if (operand == nullptr) continue;
    if (call.overload.schema().parameters[i].is_written && !is_nested(*operand))
      fail("cannot store a nested result in the dense {}", describe(*operand));
    call.arguments[i] = x.aligned(*operand);
  }
  return wrap_results(call(), x, x.dim);
}

const NestedRule on_values{{"alias", "real", "imag", "view_as_real"}, [](NestedCall& call) {
                             const Jagged x = call.unwrap();
                             return wrap_results(call(), x, x.dim);
                           }};

/// These take only a dtype from their other tensor.
const NestedRule converted{{"type_as", "to"}, [](NestedCall& call) {
                             if (Argument* other = call.find("other");
                                 other != nullptr && is_nested(other->to<Tensor>()))
                               *other = values(other->to<Tensor>());
                             if (!is_nested(call.tensor(0))) return call();
                             const Jagged x = call.unwrap();
                             return wrap_results(call(), x, x.dim);
                           }};

/// And these only a dtype and a device from their first.
const NestedRule made_like{{"new_empty", "new_zeros", "new_ones", "new_full"},
                           [](NestedCall& call) {
                             call.unwrap();
                             return call();
                           }};

}  // namespace

NestedRule::NestedRule(std::initializer_list<std::string_view> names, Function function) {
  for (const std::string_view name : names)
    invariant(rules().emplace(name, function).second, "two nested rules for one operator");
}

Argument call_nested(const Operator& overload, const Argument::List& arguments) {
  NestedCall call{overload, arguments};
  if (overload.has(PerElement)) return per_element(call);
  const Schema& schema = overload.schema();
  const auto rule = rules().find(schema.name);
  check<UnsupportedError>(
      schema.space == "aten" && rule != rules().end(),
      "does not support nested tensors; call it on their values, their members or a padded copy");
  check<UnsupportedError>(std::ranges::none_of(schema.parameters, &Parameter::is_written),
                          "only pointwise operators can write to a nested tensor");
  return rule->second(call);
}

Argument* NestedCall::find(std::string_view name) {
  const std::vector<Parameter>& parameters = overload.schema().parameters;
  const auto found = std::ranges::find(parameters, name, &Parameter::name);
  return found == parameters.end() ? nullptr : &arguments[found - parameters.begin()];
}

Jagged NestedCall::unwrap() {
  check<UnsupportedError>(nested_among(std::span(arguments).subspan(1)).empty(),
                          "only its first argument can be nested");
  Jagged x = jagged(tensor(0));
  arguments[0] = x.values;
  return x;
}

Argument wrap_results(const Argument& results, const Jagged& like, int64_t dim) {
  return map_leaves(results, [&](const Argument& leaf) -> Argument {
    const auto* tensor = leaf.get_if<Tensor>();
    return tensor != nullptr ? like.with(*tensor, dim) : leaf;
  });
}

int64_t regular_dim(const Jagged& x, int64_t dim) {
  const int64_t inner = wrap_dim(dim, x.values.dim() + 1) - 1;
  check(inner >= 0,
        "cannot work along the batch of a nested tensor, whose members differ in length");
  check(inner != x.dim, "cannot work along dimension {}, which is ragged: it has no one size", dim);
  return inner;
}

Argument along_regular_dims(NestedCall& call) {
  const Jagged x = call.unwrap();
  Argument* given = call.find("dim");
  if (given == nullptr) given = call.find("dims");
  const auto* list = given != nullptr ? given->get_if<Argument::List>() : nullptr;
  check(given != nullptr && !given->is_none() && (list == nullptr || !list->empty()),
        "needs a dimension to work along, other than the batch and the ragged one");
  int64_t before = 0;
  *given = map_leaves(*given, [&](const Argument& dim) -> Argument {
    const int64_t inner = regular_dim(x, dim.to<int64_t>());
    before += inner < x.dim ? 1 : 0;
    return inner;
  });
  // An operator that changes the rank drops each of its dimensions, or splits its one.
  return map_leaves(call(), [&](const Argument& result) -> Argument {
    const auto y = result.to<Tensor>();
    const int64_t growth = std::max<int64_t>(y.dim() - x.values.dim(), -1);
    return x.with(y, x.dim + before * growth);
  });
}

}  // namespace wick
