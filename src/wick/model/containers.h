// Python's containers as values, from what PyTorch's pytrees record of them.
#pragma once

#include <string>
#include <vector>

#include "wick/formats/pt2/program.h"
#include "wick/model/value.h"

namespace wick::model {

/// An instance of the class that was registered as `type`. The context is the one that export
/// saves.
Value make_container(std::string type, Value context, std::vector<Value> items);

/// A key is None, a number, a string, an `enum_key` or a tuple of keys.
Value make_dict(std::vector<Value> keys, std::vector<Value> items);

/// The member `name` of the enum "module:qualified.Name".
Value enum_key(std::string type, std::string name);

/// An item's key as Python has it, or else its position.
Value key_at(const Value& container, size_t index);

/// The same as a part of a name or a message: `logits`, `0.5` or `Colour.RED`.
std::string label_at(const Value& container, size_t index);

/// The same container around other items.
Value with_items(const Value& container, std::vector<Value> items);

/// The tree as a value whose leaves count up from `next_leaf`.
Value pattern_of(const formats::Tree& tree, size_t& next_leaf);

/// Whether it stands for an instance of a registered class, which has a context.
bool is_registered(const Value& value);

/// Whether two instances of one such class agree in all but their items.
bool same_context(const Value& a, const Value& b);

/// Whether both are None, equal strings, or equal numbers of one type. NaN equals itself.
bool same_plain_value(const Argument& a, const Argument& b);

}  // namespace wick::model
