// What a model takes and returns: tensors and plain values, nested as Python would nest them.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "wick/tensor/argument.h"

#pragma GCC visibility push(default)

namespace wick {

/// A leaf (None, a tensor, a number or a string), or a container of further values.
class Value {
 public:
  enum class Kind : uint8_t {
    Leaf,
    Tuple,
    List,
    Dict,
    NamedTuple,
    /// An instance of any other class, as its named fields.
    Object,
  };
  /// A dict's key, or a field's name. A key of another type goes by the integer that it equals, or
  /// else by its spelling: "0.5", "None", "(1, 'a')" or "Colour.RED".
  using Key = std::variant<std::string, int64_t>;

  /// None.
  Value() = default;
  template <class T>
    requires(!std::same_as<T, Value> && std::convertible_to<T, Argument>)
  Value(T leaf) : leaf_(std::move(leaf)) {}
  /// A container. Tuples and lists have no keys; the other kinds have one for each item.
  Value(Kind kind, std::vector<Value> items, std::vector<Key> keys = {}, std::string type_name = {},
        std::shared_ptr<const Value> context = {});

  static Value tuple(std::vector<Value> items) { return {Kind::Tuple, std::move(items)}; }
  static Value list(std::vector<Value> items) { return {Kind::List, std::move(items)}; }
  static Value dict(std::vector<std::pair<Key, Value>> entries);

  Kind kind() const { return kind_; }
  bool is_none() const { return kind_ == Kind::Leaf && leaf_.is_none(); }

  /// These three throw if the value is something else.
  const Argument& leaf() const;
  const Tensor& tensor() const;
  const Scalar& number() const;

  const std::vector<Value>& items() const { return items_; }
  const std::vector<Key>& keys() const { return keys_; }
  /// The Python class of a named tuple or an object, with its module.
  const std::string& type_name() const { return type_name_; }
  /// What else Python needs to make the container: the context of a registered class, or a dict's
  /// keys unless all are strings and integers. Otherwise null.
  const std::shared_ptr<const Value>& context() const { return context_; }

  /// The item with this key; null if there is none.
  const Value* find(const Key& key) const;
  /// The item with this key, or at this position of a sequence. Throws if there is none.
  const Value& operator[](const Key& key) const;

 private:
  Kind kind_ = Kind::Leaf;
  Argument leaf_;
  std::vector<Value> items_;
  std::vector<Key> keys_;
  std::string type_name_;
  std::shared_ptr<const Value> context_;
};

/// A short description in Python's notation, with each tensor as its dtype and sizes.
std::string to_string(const Value& value);

/// The arguments of one call.
struct Call {
  std::vector<Value> args;
  std::vector<std::pair<std::string, Value>> kwargs;
};

}  // namespace wick

template <>
struct fmt::formatter<wick::Value> : wick::TextFormatter {};

#pragma GCC visibility pop
