// The operators of an archive that take graphs or other operators: control flow and regions.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "wick/tensor/operator.h"

namespace wick::model {

/// A node's arguments, sorted by kind and otherwise in order.
struct HigherOrderCall {
  /// Plays a subgraph on a flat list of inputs, and returns a flat list. The first `copyable`
  /// inputs overlap no other, and may be laid out anew.
  using Body = std::function<Argument::List(const Argument::List& inputs, size_t copyable)>;

  struct Subgraph {
    Body play;
    size_t input_count;
  };

  std::vector<Subgraph> subgraphs;
  /// The operator among the arguments, if there is one.
  const Operator* wrapped = nullptr;
  Argument::List positional;
  Keywords keywords;
};

using HigherOrderOperator = Argument::List (*)(const HigherOrderCall&);

/// By an archive's name for it, such as "higher_order.cond"; null if there is none.
HigherOrderOperator find_higher_order(std::string_view target);

/// Whether it is a branch or a loop, whose results are new tensors.
bool is_control_flow(std::string_view target);

/// The values in nested lists, in order.
Argument::List leaves_of(const Argument& argument);

/// Position `index` of a loop over the first dimension, even if there is none to run for.
Tensor row_at(const Tensor& rows, const Sym& index);

}  // namespace wick::model
