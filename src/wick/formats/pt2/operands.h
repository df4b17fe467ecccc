// What the passes over an exported graph share.
#pragma once

#include <string>
#include <variant>

#include "wick/formats/pt2/program.h"

namespace wick::formats {

/// Calls `visit` on the operand, or on each item at any depth of its lists.
template <class MaybeConstOperand, class Visit>
void for_each_leaf(MaybeConstOperand& operand, const Visit& visit) {
  auto* list = std::get_if<Operand::List>(&operand.value);
  if (list == nullptr) return visit(operand);
  for (auto& item : *list) for_each_leaf(item, visit);
}

/// Empty unless the graph computes the operand or takes it as an input.
inline std::string name_in(const Operand& operand) {
  const auto* named = std::get_if<Operand::Named>(&operand.value);
  return named == nullptr ? "" : named->name;
}

inline Operand named(std::string name) { return {Operand::Named{std::move(name)}}; }

}  // namespace wick::formats
