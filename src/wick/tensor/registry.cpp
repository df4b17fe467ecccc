// Every overload by name.
#include <map>
#include <mutex>

#include "wick/base/error.h"
#include "wick/tensor/operator.h"

namespace wick {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, Operator, std::less<>> operators;
};

Registry& registry() {
  // Never destroyed, so that operators work during other objects' destruction.
  static Registry& instance = *new Registry;
  return instance;
}

}  // namespace

const Operator& register_operator(Operator overload) {
  const Schema& schema = overload.schema();
  if (overload.has(InPlace) && schema.parameters.at(0).type == "Tensor")
    register_operator(overload.in_place());
  const std::string name = schema.qualified_name();
  const std::scoped_lock lock(registry().mutex);
  const auto [entry, is_new] = registry().operators.try_emplace(name, std::move(overload));
  check(is_new, "{} is already registered", name);
  return entry->second;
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
                                           const std::vector<bool>& takes_tensor) {
  const auto add = [&](std::string_view schema) -> const Operator& {
    return register_operator({Schema::parse(schema), traits, definition, takes_tensor});
  };
  for (const std::string_view schema : std::span(schemas).subspan(1)) add(schema);
  return add(*schemas.begin());
}

}  // namespace wick
