#include "wick/model/signature.h"

#include <algorithm>
#include <cmath>

#include "wick/base/element.h"
#include "wick/base/error.h"

namespace wick::model {
namespace {

using enum Value::Kind;

Value::Kind kind_of(const formats::Tree& tree) {
  if (tree.type == "builtins.list" || tree.type == "collections.deque" ||
      tree.type.ends_with(".immutable_list")) {
    return List;
  }
  if (tree.type == "builtins.tuple" || tree.keys.size() != tree.children.size()) return Tuple;
  if (tree.is_named_tuple) return NamedTuple;
  const bool is_dict = tree.type == "builtins.dict" || tree.type.starts_with("collections.") ||
                       tree.type.ends_with(".immutable_dict");
  return is_dict ? Dict : Object;
}

/// The tree as a value whose leaves count up from `next_leaf`.
Value pattern_of(const formats::Tree& tree, size_t& next_leaf) {
  if (tree.type.empty()) return next_leaf++;
  std::vector<Value> items;
  items.reserve(tree.children.size());
  for (const formats::Tree& child : tree.children) items.push_back(pattern_of(child, next_leaf));
  const Value::Kind kind = kind_of(tree);
  if (kind == Tuple || kind == List) return {kind, std::move(items)};
  return {kind, std::move(items), tree.keys, kind == Dict ? "" : tree.type};
}

size_t index_of(const Value& leaf) { return leaf.number().to_int(); }

std::string label(const Value& container, size_t index) {
  if (container.keys().empty()) return std::to_string(index);
  return std::visit([](const auto& key) { return fmt::format("{}", key); },
                    container.keys()[index]);
}

std::vector<std::string> labels(const Value& container) {
  std::vector<std::string> all(container.items().size());
  for (size_t i = 0; i < all.size(); ++i) all[i] = label(container, i);
  return all;
}

void collect_names(const Value& pattern, const std::string& path, std::vector<std::string>& names) {
  if (pattern.kind() == Leaf) names.push_back(path);
  for (size_t i = 0; i < pattern.items().size(); ++i) {
    collect_names(pattern.items()[i], path + (path.empty() ? "" : ".") + label(pattern, i), names);
  }
}

Value fill(const Value& pattern, const Argument::List& leaves) {
  if (pattern.kind() == Leaf) return leaves[index_of(pattern)];
  std::vector<Value> items;
  items.reserve(pattern.items().size());
  for (const Value& item : pattern.items()) items.push_back(fill(item, leaves));
  return {pattern.kind(), std::move(items), pattern.keys(), pattern.type_name()};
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

bool goes_by_key(const Value& pattern, const Value& given) {
  return !pattern.keys().empty() && !given.keys().empty();
}

void check_container(const Value& pattern, const Value& given) {
  const size_t count = pattern.items().size();
  if (goes_by_key(pattern, given)) {
    // Export leaves out the fields of an object that are None.
    const auto is_expected = [&](const Value::Key& key) {
      return pattern.find(key) != nullptr || (pattern.kind() == Object && given[key].is_none());
    };
    const auto is_given = [&](const Value::Key& key) { return given.find(key) != nullptr; };
    if (std::ranges::all_of(given.keys(), is_expected) &&
        std::ranges::all_of(pattern.keys(), is_given)) {
      return;
    }
  } else if (given.kind() != Leaf && given.items().size() == count) {
    if (count == 0 || (pattern.kind() != Dict && given.kind() != Dict)) return;
  }
  if (pattern.keys().empty()) fail("expected a sequence of {} items, but got {}", count, given);
  fail("expected the keys {}, but got {}", join(labels(pattern)), given);
}

}  // namespace

Signature::Signature(const formats::Program& program) {
  size_t leaf_count = 0;
  const Value pair = pattern_of(program.arguments, leaf_count);
  check(pair.items().size() == 2 && pair[1].kind() == Dict &&
            leaf_count == program.argument_leaves.size(),
        "the nesting of the arguments does not fit the graph's inputs");
  std::vector<Value> items = pair[0].items();
  positional_count_ = items.size();
  std::vector<Value::Key> names;
  for (size_t i = 0; i < positional_count_; ++i) {
    const bool recorded = i < program.argument_names.size();
    names.emplace_back(recorded ? program.argument_names[i] : fmt::format("arg{}", i));
  }
  for (const std::string& name : labels(pair[1])) names.emplace_back(name);
  items.insert(items.end(), pair[1].items().begin(), pair[1].items().end());
  arguments_ = Value(NamedTuple, std::move(items), std::move(names));

  std::vector<std::string> leaf_names;
  collect_names(arguments_, "", leaf_names);
  check(leaf_names.size() == leaf_count, "the positional arguments are not a tuple");
  for (size_t i = 0; i < leaf_count; ++i) {
    const size_t position = program.argument_leaves[i];
    const size_t next = input_names_.size();
    if (next < program.user_inputs.size() && program.user_inputs[next].position == position) {
      slots_.push_back({.input = next, .is_integer = program.user_inputs[next].is_integer});
      input_names_.push_back(leaf_names[i]);
    } else {
      const auto* fixed = std::get_if<Argument>(&program.graph.inputs[position].value);
      if (fixed == nullptr) fail<UnsupportedError>("input '{}' has an unknown type", leaf_names[i]);
      slots_.push_back({.fixed = *fixed});
    }
  }

  leaf_count = 0;
  result_ = pattern_of(program.result, leaf_count);
  check(leaf_count == program.result_leaves.size(),
        "the nesting of the result does not fit the graph's outputs");
  collect_names(result_, result_.keys().empty() ? "output" : "", result_names_);
}

std::vector<Tensor> Signature::flatten(const Call& call) const {
  const size_t count = arguments_.items().size();
  if (call.args.size() > positional_count_) {
    fail("expected at most {} positional arguments, but got {}; the model takes {}",
         positional_count_, call.args.size(), join(labels(arguments_)));
  }
  for (const auto& [name, value] : call.kwargs) {
    const auto name_of = [](const Value::Key& key) -> auto& { return std::get<std::string>(key); };
    const size_t index =
        std::ranges::find(arguments_.keys(), name, name_of) - arguments_.keys().begin();
    if (index == count) {
      fail("unexpected argument '{}'; the model takes {}", name, join(labels(arguments_)));
    }
    check(index >= call.args.size(), "the argument '{}' is given twice", name);
  }
  std::vector<Tensor> inputs(input_names_.size());
  for (size_t i = 0; i < count; ++i) {
    const Value& given = argument(call, i);
    try {
      gather(arguments_.items()[i], given, inputs);
    } catch (Error& error) {
      error.add_context(fmt::format("input '{}'", label(arguments_, i)));
      throw;
    }
  }
  return inputs;
}

const Value& Signature::argument(const Call& call, size_t index) const {
  if (index < call.args.size()) return call.args[index];
  const auto& wanted = std::get<std::string>(arguments_.keys()[index]);
  for (const auto& [name, value] : call.kwargs) {
    if (name == wanted) return value;
  }
  fail("the argument '{}' is missing; the model takes {}", wanted, join(labels(arguments_)));
}

void Signature::gather(const Value& pattern, const Value& given,
                       std::vector<Tensor>& inputs) const {
  if (pattern.kind() == Leaf) {
    gather_leaf(slots_[index_of(pattern)], given, inputs);
    return;
  }
  check_container(pattern, given);
  for (size_t i = 0; i < pattern.items().size(); ++i) {
    const Value& item = goes_by_key(pattern, given) ? given[pattern.keys()[i]] : given.items()[i];
    try {
      gather(pattern.items()[i], item, inputs);
    } catch (Error& error) {
      error.add_context(fmt::format("item {}", label(pattern, i)));
      throw;
    }
  }
}

void Signature::gather_leaf(const Slot& slot, const Value& given, std::vector<Tensor>& inputs) {
  if (slot.input) {
    inputs[*slot.input] = slot.is_integer ? number_tensor(given.number()) : given.tensor();
  } else {
    check(given.kind() == Leaf && same_plain_value(slot.fixed, given.leaf()),
          "expected {}, the value that the export fixed, but got {}", slot.fixed, given);
  }
}

Value Signature::nest(const Argument::List& leaves) const { return fill(result_, leaves); }

std::optional<size_t> Signature::find_input(std::span<const Value::Key>& path) const {
  if (path.empty()) return std::nullopt;
  const auto* root = std::get_if<std::string>(path.data());
  const Value* node = arguments_.find(path[0]);
  path = path.subspan(1);
  if (node == nullptr && root != nullptr && !path.empty()) {
    // The root is `*args`, `**kwargs`, or the list of all leaves that a strict export speaks of.
    const Value::Key& key = path[0];
    path = path.subspan(1);
    const auto* index = std::get_if<int64_t>(&key);
    if (index != nullptr && *root == "flat_args") {
      return *index >= 0 && *index < std::ssize(slots_) ? slots_[*index].input : std::nullopt;
    }
    node = arguments_.find(index != nullptr ? fmt::format("{}_{}", *root, *index) : key);
  }
  for (; node != nullptr && node->kind() != Leaf && !path.empty(); path = path.subspan(1)) {
    node = node->find(path[0]);
  }
  if (node == nullptr || node->kind() != Leaf) return std::nullopt;
  return slots_[index_of(*node)].input;
}

Tensor number_tensor(const Scalar& number) {
  if (!number.is_constant()) return number;
  const DType dtype = number.dtype();
  if (is_complex(dtype)) {
    const std::complex<double> value = number.to_complex();
    return Tensor::copy_of(&value, dtype, {});
  }
  const uint64_t bits = is_floating(dtype) ? Element::from_double(number.to_double(), dtype).bits()
                                           : Element::from_int(number.to_int(), dtype).bits();
  return Tensor::copy_of(&bits, dtype, {});
}

}  // namespace wick::model
