// The calling convention of an exported program: between nested values and flat lists.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "wick/formats/pt2/program.h"
#include "wick/model/value.h"

namespace wick::model {

struct Signature {
  /// What one leaf of the arguments is.
  struct Slot {
    /// The user input that it is, unless export fixed its value.
    std::optional<size_t> input;
    bool is_integer = false;
    Argument fixed;
  };

  /// One tensor for each user input. Refuses another nesting, and a change to a fixed value.
  std::vector<Tensor> flatten(const Call& call) const;
  /// The result, from its leaves.
  Value nest(const Argument::List& leaves) const;

  /// Follows a path as a guard spells it, such as {"batch", "images", 0, "size", 1}, as far as a
  /// user input. Returns that input's index, and leaves the rest in `path`.
  std::optional<size_t> find_input(std::span<const Value::Key>& path) const;

  // The patterns hold each leaf's index.
  /// The positional arguments and then the keyword ones, by name.
  Value arguments;
  size_t positional_count = 0;
  Value result;
  std::vector<Slot> slots;
  /// One name for each of the program's user inputs, and one for each leaf of the result. A name is
  /// the path to the leaf: "batch.images.0".
  std::vector<std::string> input_names;
  std::vector<std::string> result_names;

 private:
  const Value& argument(const Call& call, size_t index) const;
  void gather(const Value& pattern, const Value& given, std::vector<Tensor>& inputs) const;
  static void gather_leaf(const Slot& slot, const Value& given, std::vector<Tensor>& inputs);
};

Signature signature_of(const formats::Program& program);

}  // namespace wick::model
