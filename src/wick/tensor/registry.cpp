// Every overload by name.
#include "wick/tensor/registry.h"

#include <map>
#include <mutex>
#include <set>

#include "wick/base/error.h"
#include "wick/platform/fork.h"
#include "wick/tensor/forms.h"
#include "wick/tensor/operator.h"
#include "wick/tensor/spellings.h"

namespace wick {
namespace {

struct Registry {
  ForkSafeMutex mutex;
  std::map<std::string, Operator, std::less<>> operators;
  std::set<std::string> custom_names;
  /// Callers may still hold them.
  std::vector<decltype(operators)::node_type> replaced;
};

Registry& registry() {
  // Never destroyed, so that operators work during other objects' destruction.
  static Registry& instance = *new Registry;
  return instance;
}

void check_narrow(const Argument& argument, std::string_view name) {
  constexpr int64_t bound = int64_t{1} << 31;
  if (const auto* list = argument.get_if<Argument::List>()) {
    for (const Argument& item : *list) check_narrow(item, name);
  } else if (const auto* number = argument.get_if<Scalar>();
             number && is_integer(number->dtype())) {
    const int64_t value = number->to_int();
    check(-bound <= value && value < bound, "expected {} to fit in 32 bits, but got {}", name,
          value);
  }
}

/// The one check of the integers that a definition does plain arithmetic on. A `Sym` has its own.
Operator::Definition with_narrow_integers(Operator::Definition definition, const Schema& schema,
                                          const std::vector<bool>& takes_integers) {
  std::vector<std::pair<size_t, std::string>> checked;
  for (size_t i = 0; i < std::min(takes_integers.size(), schema.parameters.size()); ++i) {
    if (takes_integers[i]) checked.emplace_back(i, schema.parameters[i].name);
  }
  if (checked.empty()) return definition;
  return [definition = std::move(definition), checked](const Argument::List& arguments) {
    for (const auto& [position, name] : checked) check_narrow(arguments[position], name);
    return definition(arguments);
  };
}

const Operator& insert(Operator overload) {
  const std::string name = overload.schema().qualified_name();
  const std::scoped_lock lock(registry().mutex);
  const auto [entry, is_new] = registry().operators.insert({name, std::move(overload)});
  check(is_new, "{} is already registered", name);
  return entry->second;
}

}  // namespace

const Operator& register_operator(Operator overload) {
  const Operator& functional = insert(std::move(overload));
  const Schema& schema = functional.schema();
  if (schema.space != "aten") return functional;
  const std::optional<Operator> in_place = in_place_form(functional);
  const std::optional<Operator> out = out_form(functional);
  if (in_place) insert(*in_place);
  if (out) insert(*out);
  if (const std::optional<Operator> copy = copy_form(functional)) register_operator(*copy);
  for (const std::string_view synonym : synonyms_of(schema.name)) {
    const std::string name(synonym);
    insert(functional.renamed(name));
    if (in_place) insert(in_place->renamed(name + "_"));
    if (out) insert(out->renamed(name));
  }
  return functional;
}

void register_custom_operator(Operator overload) {
  const std::string name = overload.schema().qualified_name();
  if (overload.schema().space != "aten") {
    const std::scoped_lock lock(registry().mutex);
    if (registry().custom_names.insert(name).second)
      registry().replaced.push_back(registry().operators.extract(name));
  }
  register_operator(std::move(overload));
}

const Operator* find_operator(std::string_view qualified_name) {
  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().operators.find(qualified_name);
  return found == registry().operators.end() ? nullptr : &found->second;
}

std::vector<const Operator*> all_operators() {
  const std::scoped_lock lock(registry().mutex);
  std::vector<const Operator*> all;
  for (const auto& [name, overload] : registry().operators) all.push_back(&overload);
  return all;
}

const Operator& detail::register_overloads(std::initializer_list<std::string_view> schemas,
                                           Traits traits, const Operator::Definition& definition,
                                           const std::vector<bool>& takes_tensor,
                                           const std::vector<bool>& takes_integers) {
  const auto add = [&](std::string_view text) -> const Operator& {
    const Schema schema = Schema::parse(text);
    const bool is_bounded = schema.space == "aten" && (traits & WideIntegers) == 0;
    return register_operator(
        {schema, traits,
         is_bounded ? with_narrow_integers(definition, schema, takes_integers) : definition,
         takes_tensor});
  };
  for (const std::string_view schema : std::span(schemas).subspan(1)) add(schema);
  return add(*schemas.begin());
}

}  // namespace wick
