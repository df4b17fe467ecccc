#include "wick/model/sample_inputs.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "wick/base/excerpt.h"
#include "wick/base/limits.h"
#include "wick/formats/containers/torch_file.h"
#include "wick/model/containers.h"
#include "wick/model/sample_search.h"
#include "wick/runtime/bytes.h"

namespace wick::model {
namespace {

using formats::Pickled;
using Objects = std::vector<const Pickled*>;
using Members = std::unordered_map<Value::Key, const Pickled*>;

std::optional<Value::Key> key_of(const Pickled& key) {
  if (key.kind == Pickled::Kind::Integer) return key.integer;
  if (key.kind == Pickled::Kind::String) return std::string(key.text);
  return std::nullopt;
}

/// Those of a sequence or a dict, in order. A named tuple's are the arguments of its class.
Objects items_of(const Pickled& object) {
  Objects items = object.items;
  for (const auto& [key, item] : object.entries) items.push_back(item);
  if (!items.empty() || object.kind != Pickled::Kind::Instance) return items;
  const Objects& arguments = object.arguments->items;
  // A `torch.Size` is made from one tuple, and so is any kind of tuple in protocol 1.
  const std::string_view maker = object.callee->text;
  const bool takes_tuple =
      maker == "_reconstructor" || (maker == "Size" && object.callee->module == "torch");
  return takes_tuple && !arguments.empty() ? arguments.back()->items : arguments;
}

/// The state of a frozen dataclass with slots is a list of its fields, and export left out each
/// None.
Objects listed_fields(const Pickled& object, size_t count) {
  if (object.state == nullptr || object.state->kind != Pickled::Kind::List) return {};
  Objects fields = object.state->items;
  if (fields.size() != count)
    std::erase_if(fields, [](const Pickled* each) { return each->kind == Pickled::Kind::None; });
  return fields;
}

/// Reads a pickle along the nesting that the model takes. So it skips what export did not take from
/// an object, and needs none of its classes.
class Reader {
 public:
  Reader(const formats::Program& program, formats::TorchFile& file)
      : file_(file), search_(program, file) {}

  Value read(const Value& pattern, const Pickled& object) {
    if (pattern.kind() == Value::Kind::Leaf) return convert(object, 0);
    if (pattern.items().empty()) return pattern;
    const Objects parts = parts_for(pattern, object);
    if (parts.size() != pattern.items().size()) {
      const bool has_class = object.kind == Pickled::Kind::Instance;
      return has_class ? search_.fill(pattern, object) : convert(object, 0);
    }
    std::vector<Value> items;
    items.reserve(parts.size());
    for (size_t i = 0; i < parts.size(); ++i) items.push_back(read(pattern.items()[i], *parts[i]));
    return with_items(pattern, std::move(items));
  }

 private:
  /// The object behind each of the pattern's items, if the two are alike.
  Objects parts_for(const Value& pattern, const Pickled& object) {
    const bool has_plain_keys = pattern.kind() == Value::Kind::Dict && !pattern.context();
    if (!is_registered(pattern) && !has_plain_keys) {
      Objects items = items_of(object);
      count(std::ssize(items));
      return items;
    }
    const Members members = members_of(object);
    Objects parts;
    for (const Value::Key& key : pattern.keys()) {
      if (const Pickled* part = find(members, key)) parts.push_back(part);
    }
    if (parts.size() == pattern.keys().size()) return parts;
    // A member of an enum of integers or strings is saved as a key by its value alone.
    if (has_plain_keys) return items_of(object);
    return listed_fields(object, pattern.items().size());
  }

  /// Its entries and its attributes. With slots, the state is a pair of dicts.
  Members members_of(const Pickled& object) {
    Objects holders{&object};
    if (object.state != nullptr) {
      holders.push_back(object.state);
      holders.insert(holders.end(), object.state->items.begin(), object.state->items.end());
    }
    Members members;
    for (const Pickled* holder : holders) {
      count(1 + std::ssize(holder->entries));
      for (const auto& [key, item] : holder->entries) {
        count(std::ssize(key->text));
        if (const std::optional<Value::Key> name = key_of(*key)) members.emplace(*name, item);
      }
    }
    return members;
  }

  const Pickled* find(const Members& members, const Value::Key& key) {
    if (const auto found = members.find(key); found != members.end()) return found->second;
    const auto layers = members.find("layers");
    if (layers == members.end()) return nullptr;
    if (key == Value::Key("key_cache")) return of_each_layer(*layers->second, "keys");
    if (key == Value::Key("value_cache")) return of_each_layer(*layers->second, "values");
    return nullptr;
  }

  /// A cache of transformers is exported as two lists, but holds the tensors in its layers.
  const Pickled* of_each_layer(const Pickled& layers, const Value::Key& attribute) {
    Pickled& list = made_.emplace_back(Pickled{.kind = Pickled::Kind::List});
    for (const Pickled* layer : layers.items) {
      const Members members = members_of(*layer);
      const auto found = members.find(attribute);
      if (found == members.end()) return nullptr;
      if (found->second->kind != Pickled::Kind::None) list.items.push_back(found->second);
    }
    return &list;
  }

  /// For a leaf, and for plain containers that do not fit, which the call then explains.
  Value convert(const Pickled& object, int depth) {
    count(1 + std::ssize(object.text), depth);
    using enum Pickled::Kind;
    switch (object.kind) {
      case None: return {};
      case Bool: return object.integer != 0;
      case Integer: return object.integer;
      case Float: return object.real;
      case String: return std::string(object.text);
      case Tuple: return Value::tuple(converted(object.items, depth));
      case List: return Value::list(converted(object.items, depth));
      case Dict: return entries(object, depth);
      default: return file_.tensor(object);
    }
  }

  std::vector<Value> converted(const Objects& objects, int depth) {
    std::vector<Value> values;
    values.reserve(objects.size());
    for (const Pickled* object : objects) values.push_back(convert(*object, depth + 1));
    return values;
  }

  Value entries(const Pickled& dict, int depth) {
    std::vector<Value::Key> keys;
    for (const auto& [key, item] : dict.entries) {
      count(1 + std::ssize(key->text));
      const std::optional<Value::Key> name = key_of(*key);
      if (!name) fail<UnsupportedError>("expected a dict's keys to be strings or integers");
      keys.push_back(*name);
    }
    return {Value::Kind::Dict, converted(items_of(dict), depth), std::move(keys)};
  }

  /// A pickle can share an object many times, or hold it within itself.
  void count(int64_t values, int depth = 0) {
    count_ += values;
    check(depth <= limits::sample_depth && count_ <= limits::sample_values,
          "expected at most {} values, nested at most {} deep", limits::sample_values,
          limits::sample_depth);
  }

  formats::TorchFile& file_;
  SampleSearch search_;
  std::deque<Pickled> made_;
  int64_t count_ = 0;
};

}  // namespace

Call read_sample_inputs(const formats::Program& program) {
  check(program.sample_inputs.size() > 0, "the archive has none");
  formats::TorchFile file(copy_bytes(as_text(program.sample_inputs)));
  size_t leaf_count = 0;
  const Value pattern = pattern_of(program.arguments, leaf_count);
  const Value pair = Reader(program, file).read(pattern, file.root());
  if (pair.items().size() != 2)
    fail("expected (args, kwargs), but got {}", excerpt(to_string(pair)));

  Call call{.args = pair[0].items()};
  for (size_t i = 0; i < pair[1].keys().size(); ++i) {
    const auto* name = std::get_if<std::string>(&pair[1].keys()[i]);
    if (name == nullptr) fail("expected named arguments, but got {}", excerpt(to_string(pair[1])));
    call.kwargs.emplace_back(*name, pair[1].items()[i]);
  }
  return call;
}

}  // namespace wick::model
