#include "wick/model/signature.h"

#include <algorithm>

#include "wick/base/error.h"
#include "wick/base/excerpt.h"
#include "wick/model/containers.h"
#include "wick/model/input_layout.h"

namespace wick::model {
namespace {

using enum Value::Kind;

size_t index_of(const Value& leaf) { return leaf.number().to_int(); }

std::vector<std::string> labels(const Value& container) {
  std::vector<std::string> all(container.items().size());
  for (size_t i = 0; i < all.size(); ++i) all[i] = label_at(container, i);
  return all;
}

std::string shown(const Value& value) { return excerpt(to_string(value)); }

void collect_names(const Value& pattern, const std::string& path, std::vector<std::string>& names) {
  if (pattern.kind() == Leaf) names.push_back(path);
  for (size_t i = 0; i < pattern.items().size(); ++i) {
    collect_names(pattern.items()[i], path + (path.empty() ? "" : ".") + label_at(pattern, i),
                  names);
  }
}

Value fill(const Value& pattern, const Argument::List& leaves) {
  if (pattern.kind() == Leaf) return leaves[index_of(pattern)];
  std::vector<Value> items;
  items.reserve(pattern.items().size());
  for (const Value& item : pattern.items()) items.push_back(fill(item, leaves));
  return with_items(pattern, std::move(items));
}

bool goes_by_key(const Value& pattern, const Value& given) {
  return !pattern.keys().empty() && !given.keys().empty();
}

[[noreturn]] void refuse_keys(const Value& pattern, const Value& given, std::string_view why = "") {
  fail("expected the keys {}, but got {}{}", excerpt(join(labels(pattern))), shown(given), why);
}

void check_keys(const Value& pattern, const Value& given) {
  for (size_t i = 0; i < pattern.keys().size(); ++i) {
    if (given.find(pattern.keys()[i]) != nullptr) continue;
    refuse_keys(pattern, given, fmt::format(": {} is missing", excerpt(label_at(pattern, i))));
  }
  for (size_t i = 0; i < given.keys().size(); ++i) {
    // Export leaves out the fields of an object that are None.
    if (pattern.kind() == Object && given.items()[i].is_none()) continue;
    if (pattern.find(given.keys()[i]) != nullptr) continue;
    refuse_keys(pattern, given, fmt::format(": {} is unexpected", excerpt(label_at(given, i))));
  }
}

void check_sequence(const Value& pattern, const Value& given) {
  const size_t count = pattern.items().size();
  // Keys that are not all strings and integers may also be left out.
  const bool needs_keys = pattern.kind() == Dict && !pattern.context();
  if (given.kind() != Leaf && given.items().size() == count &&
      (count == 0 || (!needs_keys && given.kind() != Dict))) {
    return;
  }
  if (!pattern.keys().empty()) refuse_keys(pattern, given);
  fail("expected a sequence of {} items, but got {}", count, shown(given));
}

void check_container(const Value& pattern, const Value& given) {
  goes_by_key(pattern, given) ? check_keys(pattern, given) : check_sequence(pattern, given);
  // The graph holds only for what the class recorded beside its items.
  if (is_registered(pattern) && is_registered(given) && pattern.type_name() == given.type_name() &&
      !same_context(pattern, given)) {
    fail("expected a {} with the context {}, which the export fixed, but got one with {}",
         excerpt(pattern.type_name()), shown(*pattern.context()), shown(*given.context()));
  }
}

}  // namespace

Signature signature_of(const formats::Program& program) {
  Signature signature;
  size_t leaf_count = 0;
  const Value pair = pattern_of(program.arguments, leaf_count);
  check(pair.items().size() == 2 && pair[1].kind() == Dict &&
            leaf_count == program.argument_leaves.size(),
        "the nesting of the arguments does not fit the graph's inputs");
  std::vector<Value> items = pair[0].items();
  signature.positional_count = items.size();
  std::vector<Value::Key> names;
  for (size_t i = 0; i < signature.positional_count; ++i) {
    const bool recorded = i < program.argument_names.size();
    names.emplace_back(recorded ? program.argument_names[i] : fmt::format("arg{}", i));
  }
  for (const std::string& name : labels(pair[1])) names.emplace_back(name);
  items.insert(items.end(), pair[1].items().begin(), pair[1].items().end());
  signature.arguments = Value(NamedTuple, std::move(items), std::move(names));

  std::vector<std::string> leaf_names;
  collect_names(signature.arguments, "", leaf_names);
  check(leaf_names.size() == leaf_count, "the positional arguments are not a tuple");
  for (size_t i = 0; i < leaf_count; ++i) {
    const size_t position = program.argument_leaves[i];
    const size_t next = signature.input_names.size();
    if (next < program.user_inputs.size() && program.user_inputs[next].position == position) {
      signature.slots.push_back(
          {.input = next, .is_integer = program.user_inputs[next].is_integer});
      signature.input_names.push_back(leaf_names[i]);
    } else {
      const auto* fixed = std::get_if<Argument>(&program.graph.inputs[position].value);
      if (fixed == nullptr) fail<UnsupportedError>("input '{}' has an unknown type", leaf_names[i]);
      signature.slots.push_back({.fixed = *fixed});
    }
  }

  leaf_count = 0;
  signature.result = pattern_of(program.result, leaf_count);
  check(leaf_count == program.result_leaves.size(),
        "the nesting of the result does not fit the graph's outputs");
  collect_names(signature.result, signature.result.keys().empty() ? "output" : "",
                signature.result_names);
  return signature;
}

std::vector<Tensor> Signature::flatten(const Call& call) const {
  const size_t count = arguments.items().size();
  if (call.args.size() > positional_count) {
    fail("expected at most {} positional arguments, but got {}; the model takes {}",
         positional_count, call.args.size(), join(labels(arguments)));
  }
  for (const auto& [name, value] : call.kwargs) {
    const auto name_of = [](const Value::Key& key) -> auto& { return std::get<std::string>(key); };
    const size_t index =
        std::ranges::find(arguments.keys(), name, name_of) - arguments.keys().begin();
    if (index == count) {
      fail("unexpected argument '{}'; the model takes {}", excerpt(name), join(labels(arguments)));
    }
    check(index >= call.args.size(), "the argument '{}' is given twice", name);
  }
  std::vector<Tensor> inputs(input_names.size());
  for (size_t i = 0; i < count; ++i) {
    const Value& given = argument(call, i);
    try {
      gather(arguments.items()[i], given, inputs);
    } catch (Error& error) {
      error.add_context(fmt::format("input '{}'", label_at(arguments, i)));
      throw;
    }
  }
  return inputs;
}

const Value& Signature::argument(const Call& call, size_t index) const {
  if (index < call.args.size()) return call.args[index];
  const auto& wanted = std::get<std::string>(arguments.keys()[index]);
  for (const auto& [name, value] : call.kwargs) {
    if (name == wanted) return value;
  }
  fail("the argument '{}' is missing; the model takes {}", wanted, join(labels(arguments)));
}

void Signature::gather(const Value& pattern, const Value& given,
                       std::vector<Tensor>& inputs) const {
  if (pattern.kind() == Leaf) {
    gather_leaf(slots[index_of(pattern)], given, inputs);
    return;
  }
  check_container(pattern, given);
  for (size_t i = 0; i < pattern.items().size(); ++i) {
    const Value& item = goes_by_key(pattern, given) ? given[pattern.keys()[i]] : given.items()[i];
    try {
      gather(pattern.items()[i], item, inputs);
    } catch (Error& error) {
      error.add_context(fmt::format("item {}", excerpt(label_at(pattern, i))));
      throw;
    }
  }
}

void Signature::gather_leaf(const Slot& slot, const Value& given, std::vector<Tensor>& inputs) {
  if (slot.input) {
    inputs[*slot.input] = slot.is_integer ? number_tensor(given.number()) : given.tensor();
  } else if (given.kind() != Leaf || !same_plain_value(slot.fixed, given.leaf())) {
    fail("expected {}, the value that the export fixed, but got {}", shown(slot.fixed),
         shown(given));
  }
}

Value Signature::nest(const Argument::List& leaves) const { return fill(result, leaves); }

std::optional<size_t> Signature::find_input(std::span<const Value::Key>& path) const {
  if (path.empty()) return std::nullopt;
  const auto* root = std::get_if<std::string>(path.data());
  const Value* node = arguments.find(path[0]);
  path = path.subspan(1);
  if (node == nullptr && root != nullptr && !path.empty()) {
    // The root is `*args`, `**kwargs`, or the list of all leaves that a strict export speaks of.
    const Value::Key& key = path[0];
    path = path.subspan(1);
    const auto* index = std::get_if<int64_t>(&key);
    if (index != nullptr && *root == "flat_args") {
      return *index >= 0 && *index < std::ssize(slots) ? slots[*index].input : std::nullopt;
    }
    node = arguments.find(index != nullptr ? fmt::format("{}_{}", *root, *index) : key);
  }
  for (; node != nullptr && node->kind() != Leaf && !path.empty(); path = path.subspan(1)) {
    node = node->find(path[0]);
  }
  if (node == nullptr || node->kind() != Leaf) return std::nullopt;
  return slots[index_of(*node)].input;
}

}  // namespace wick::model
