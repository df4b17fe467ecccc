// What every back end's attention does to a score.
#pragma once

#include "wick/ir/graph.h"
#include "wick/ir/kernel_builder.h"

namespace wick::compiler {

inline kir::Value shaped(kir::Builder& builder, const ir::Attention& attention, kir::Value score,
                         DType dtype) {
  for (const auto& [op, number] : attention.shaping) {
    score = number ? builder.apply(op, {score, builder.constant(*number, dtype)})
                   : builder.apply(op, {score});
  }
  return score;
}

}  // namespace wick::compiler
