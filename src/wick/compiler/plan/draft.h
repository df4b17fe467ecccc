// A plan whose launches have no code yet.
#pragma once

#include <optional>
#include <vector>

#include "wick/compiler/fuse/fusion.h"
#include "wick/runtime/plan/plan.h"

namespace wick::compiler {

struct Draft {
  runtime::Plan plan;
  /// For each step, what it computes if it is a launch.
  std::vector<std::optional<Fusion>> fusions;
  /// For each step that it has ever had, by number: whether it computes a constant of the graph.
  std::vector<bool> computes_constant;

  /// What a group's step runs for each tile, with a fusion for each launch as above.
  struct Body {
    /// That of the group's step.
    size_t number;
    std::shared_ptr<runtime::Plan> plan;
    std::vector<std::optional<Fusion>> fusions;
  };
  std::vector<Body> bodies;

  /// Appends a step, and gives it a number.
  void add(runtime::Step step, std::optional<Fusion> fusion = {}, bool is_constant = false);
  /// Puts the steps with these positions in place of all.
  void arrange(const std::vector<size_t>& positions);

  /// Whether the step copies all of one array to the same places in another.
  bool is_whole_copy(size_t step) const;
  /// Whether the step may end the call with an error.
  bool can_fail(size_t step) const;
  /// Which steps can run ahead, once for all calls.
  std::vector<bool> foldable_steps() const;
};

}  // namespace wick::compiler
