#include "wick/model/value.h"

#include <algorithm>

#include "wick/base/error.h"
#include "wick/base/excerpt.h"

namespace wick {
namespace {

bool has_keys(Value::Kind kind) { return kind >= Value::Kind::Dict; }

std::string plain(const Value::Key& key) {
  return std::visit([](const auto& each) { return fmt::format("{}", each); }, key);
}

std::string quoted(const Value::Key& key) {
  return std::holds_alternative<std::string>(key) ? "'" + plain(key) + "'" : plain(key);
}

[[noreturn]] void refuse(std::string_view expected, const Value& given) {
  fail("expected {}, but got {}", expected, excerpt(to_string(given)));
}

}  // namespace

Value::Value(Kind kind, std::vector<Value> items, std::vector<Key> keys, std::string type_name,
             std::shared_ptr<const Value> context)
    : kind_(kind),
      items_(std::move(items)),
      keys_(std::move(keys)),
      type_name_(std::move(type_name)),
      context_(std::move(context)) {
  check(kind != Kind::Leaf, "a leaf has no items");
  const size_t expected = has_keys(kind) ? items_.size() : 0;
  check(keys_.size() == expected, "expected {} keys, but got {}", expected, keys_.size());
}

Value Value::dict(std::vector<std::pair<Key, Value>> entries) {
  std::vector<Key> keys;
  std::vector<Value> items;
  for (auto& [key, item] : entries) {
    keys.push_back(std::move(key));
    items.push_back(std::move(item));
  }
  return {Kind::Dict, std::move(items), std::move(keys)};
}

const Argument& Value::leaf() const {
  if (kind_ != Kind::Leaf) refuse("a tensor or a plain value", *this);
  return leaf_;
}

const Tensor& Value::tensor() const {
  if (const auto* tensor = leaf_.get_if<Tensor>()) return *tensor;
  refuse("a tensor", *this);
}

const Scalar& Value::number() const {
  if (const auto* number = leaf_.get_if<Scalar>()) return *number;
  refuse("a number", *this);
}

const Value* Value::find(const Key& key) const {
  const auto* position = std::get_if<int64_t>(&key);
  if (position != nullptr && kind_ != Kind::Dict) {
    return *position >= 0 && *position < std::ssize(items_) ? &items_[*position] : nullptr;
  }
  const auto found = std::ranges::find(keys_, key);
  return found == keys_.end() ? nullptr : &items_[found - keys_.begin()];
}

const Value& Value::operator[](const Key& key) const {
  if (const Value* item = find(key)) return *item;
  fail("there is no item {} in {}", excerpt(quoted(key)), excerpt(to_string(*this)));
}

std::string to_string(const Value& value) {
  using enum Value::Kind;
  if (value.kind() == Leaf) return to_string(value.leaf());
  std::vector<std::string> items;
  for (size_t i = 0; i < value.items().size(); ++i) {
    std::string label;
    if (has_keys(value.kind())) {
      label = value.kind() == Dict ? quoted(value.keys()[i]) + ": " : plain(value.keys()[i]) + "=";
    }
    items.push_back(label + to_string(value.items()[i]));
  }
  if (value.kind() == List) return "[" + join(items) + "]";
  if (value.kind() == Dict) return "{" + join(items) + "}";
  return value.type_name() + "(" + join(items) + ")";
}

}  // namespace wick
