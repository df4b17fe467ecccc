#include "wick/model/containers.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "wick/base/error.h"

namespace wick::model {
namespace {

using enum Value::Kind;
using formats::Json;

template <class T>
const T* leaf_as(const Value& value) {
  return value.kind() == Leaf ? value.leaf().get_if<T>() : nullptr;
}

/// JSON's parser quotes Python's bare `NaN` and `Infinity`; only the text tells them from strings.
bool was_bare(const std::string& word, std::string_view text) {
  return (word == "NaN" || word == "Infinity" || word == "-Infinity") && !text.empty() &&
         text.find(formats::json_quoted(word)) == std::string_view::npos;
}

/// `text` is what the document was parsed from, if that is at hand.
Value from_json(const Json& json, std::string_view text = {}) {
  if (json.is_null()) return {};
  if (json.is<bool>()) return json.boolean();
  if (json.is<int64_t>()) return json.integer();
  if (json.is<std::string>() && !was_bare(json.string(), text)) return json.string();
  if (json.is<Json::Array>()) {
    std::vector<Value> items;
    for (const Json& item : json.array()) items.push_back(from_json(item, text));
    return Value::list(std::move(items));
  }
  if (!json.is<Json::Object>()) return json.real();
  std::vector<std::pair<Value::Key, Value>> entries;
  for (const auto& [key, item] : json.object()) entries.emplace_back(key, from_json(item, text));
  return Value::dict(std::move(entries));
}

/// A context is saved as a string of JSON, unless its class has a form of its own.
Value decoded(const Value& context) {
  const auto* text = leaf_as<std::string>(context);
  if (text == nullptr) return context;
  try {
    return from_json(Json::parse(*text), *text);
  } catch (const Error&) {
    return context;
  }
}

/// JSON has made lists of tuples, and dicts of the members of enums.
Value restored_key(const Value& key) {
  if (key.kind() == Leaf) return key;
  if (key.kind() == Dict)
    return enum_key(key["fqn"].leaf().to<std::string>(), key["name"].leaf().to<std::string>());
  std::vector<Value> items;
  std::ranges::transform(key.items(), std::back_inserter(items), restored_key);
  return Value::tuple(std::move(items));
}

/// Nothing unless it is a string or an integer.
std::optional<Value::Key> plain_key(const Value& key) {
  if (const auto* text = leaf_as<std::string>(key)) return *text;
  const auto* number = leaf_as<Scalar>(key);
  if (number != nullptr && number->dtype() == DType::Int64) return number->to_int();
  return std::nullopt;
}

/// The integer that Python's dicts take for the same key, as 1 for 1.0 or True.
std::optional<int64_t> equal_integer(const Value& key) {
  const auto* number = leaf_as<Scalar>(key);
  if (number == nullptr || is_complex(number->dtype())) return std::nullopt;
  if (!is_floating(number->dtype())) return number->to_int();
  const double real = number->to_double();
  if (real != std::trunc(real) || std::abs(real) >= 0x1p63) return std::nullopt;
  return static_cast<int64_t>(real);
}

/// Keys that Python holds equal are spelled alike.
std::string spelling(const Value& key) {
  if (const std::optional<int64_t> integer = equal_integer(key)) return std::to_string(*integer);
  if (const auto* text = leaf_as<std::string>(key)) return "'" + *text + "'";
  if (key.kind() == Leaf) return to_string(key);
  if (key.kind() == Object) {
    const std::string& type = key.type_name();
    return type.substr(type.find_last_of(":.") + 1) + "." + key["name"].leaf().to<std::string>();
  }
  std::vector<std::string> parts;
  std::ranges::transform(key.items(), std::back_inserter(parts), spelling);
  return "(" + join(parts) + (parts.size() == 1 ? ",)" : ")");
}

/// A context is whatever its class chose to record. These are the forms that list keys.
std::vector<Value> listed_keys(const Value& context, bool of_dict) {
  const Value recorded = decoded(context);
  const Value* list = recorded.kind() == Dict ? recorded.find("dict_context") : &recorded;
  if (list == nullptr) return {};
  // A dataclass lists the fields that are present, and then those that are None.
  const bool of_dataclass = !of_dict && list->kind() == List && list->items().size() == 2 &&
                            list->items()[0].kind() == List;
  return of_dataclass ? list->items()[0].items() : list->items();
}

bool same_value(const Value& a, const Value& b) {
  if (a.kind() == Leaf || b.kind() == Leaf) {
    const std::optional<int64_t> integer = equal_integer(a);
    if (integer) return integer == equal_integer(b);
    return a.kind() == b.kind() && same_plain_value(a.leaf(), b.leaf());
  }
  if (a.kind() != Dict || b.kind() != Dict)
    return std::ranges::equal(a.items(), b.items(), same_value);
  return a.keys().size() == b.keys().size() &&
         std::ranges::all_of(a.keys(), [&](const Value::Key& key) {
           return b.find(key) != nullptr && same_value(a[key], b[key]);
         });
}

}  // namespace

Value make_container(std::string type, Value context, std::vector<Value> items) {
  if (type == "builtins.tuple" || type == "torch.Size") return Value::tuple(std::move(items));
  if (type == "builtins.list" || type == "collections.deque" || type.ends_with(".immutable_list"))
    return Value::list(std::move(items));
  const bool is_dict = type == "builtins.dict" || type.starts_with("collections.") ||
                       type.ends_with(".immutable_dict");
  std::vector<Value> keys = listed_keys(context, is_dict);
  if (is_dict) {
    if (keys.size() != items.size()) return Value::tuple(std::move(items));
    std::ranges::transform(keys, keys.begin(), restored_key);
    return make_dict(std::move(keys), std::move(items));
  }
  std::vector<Value::Key> names;
  for (const Value& key : keys) {
    if (const std::optional<Value::Key> name = plain_key(key)) names.push_back(*name);
  }
  const bool is_named = names.size() == keys.size() && names.size() == items.size();
  if (!is_named) names.clear();
  return {is_named ? Object : Tuple, std::move(items), std::move(names), std::move(type),
          std::make_shared<const Value>(std::move(context))};
}

Value make_dict(std::vector<Value> keys, std::vector<Value> items) {
  std::vector<Value::Key> names;
  for (const Value& key : keys) {
    if (std::optional<Value::Key> name = plain_key(key)) names.push_back(*std::move(name));
  }
  if (names.size() == keys.size()) return {Dict, std::move(items), std::move(names)};

  const std::set<Value::Key> taken(names.begin(), names.end());
  const auto name_of = [&](const Value& key) -> Value::Key {
    if (const auto* text = leaf_as<std::string>(key)) return *text;
    if (const std::optional<int64_t> integer = equal_integer(key)) return *integer;
    std::string text = spelling(key);
    while (taken.contains(text)) text += '_';  // One dict may have both None and "None".
    return text;
  };
  names.clear();
  std::ranges::transform(keys, std::back_inserter(names), name_of);
  return {Dict, std::move(items), std::move(names), "",
          std::make_shared<const Value>(Value::tuple(std::move(keys)))};
}

Value enum_key(std::string type, std::string name) {
  return {Object, {Value(std::move(name))}, {"name"}, std::move(type)};
}

Value key_at(const Value& container, size_t index) {
  if (container.kind() == Dict && container.context())
    return container.context()->items().at(index);
  if (container.keys().empty()) return index;
  return std::visit([](const auto& key) { return Value(key); }, container.keys()[index]);
}

std::string label_at(const Value& container, size_t index) {
  const Value key = key_at(container, index);
  if (leaf_as<Scalar>(key) != nullptr) return to_string(key);
  return std::get<std::string>(container.keys()[index]);
}

Value with_items(const Value& container, std::vector<Value> items) {
  return {container.kind(), std::move(items), container.keys(), container.type_name(),
          container.context()};
}

Value pattern_of(const formats::Tree& tree, size_t& next_leaf) {
  if (tree.type.empty()) return next_leaf++;
  std::vector<Value> items;
  items.reserve(tree.children.size());
  for (const formats::Tree& child : tree.children) items.push_back(pattern_of(child, next_leaf));
  if (!tree.is_named_tuple)
    return make_container(tree.type, from_json(tree.context), std::move(items));
  if (tree.fields.size() != items.size()) return Value::tuple(std::move(items));
  return {NamedTuple, std::move(items), {tree.fields.begin(), tree.fields.end()}, tree.type};
}

bool is_registered(const Value& value) { return value.kind() != Dict && value.context(); }

bool same_context(const Value& a, const Value& b) {
  return same_value(*a.context(), *b.context()) ||
         same_value(decoded(*a.context()), decoded(*b.context()));
}

bool same_plain_value(const Argument& a, const Argument& b) {
  const auto* x = a.get_if<Scalar>();
  const auto* y = b.get_if<Scalar>();
  if (x != nullptr && y != nullptr) {
    if (x->dtype() != y->dtype()) return false;
    if (!is_floating(x->dtype())) return x->to_int() == y->to_int();
    return x->to_double() == y->to_double() ||
           (std::isnan(x->to_double()) && std::isnan(y->to_double()));
  }
  const auto* s = a.get_if<std::string>();
  const auto* t = b.get_if<std::string>();
  return s != nullptr && t != nullptr ? *s == *t : a.is_none() && b.is_none();
}

}  // namespace wick::model
