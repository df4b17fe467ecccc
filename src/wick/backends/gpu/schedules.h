// The kernels of a GPU. A task is a group of threads, and neighbouring threads take neighbouring
// elements wherever they can.
#pragma once

#include <optional>

#include "wick/compiler/problems/microkernel.h"

namespace wick::gpu {

using compiler::Target;

/// The groups of the tiled kernels are squares of this side.
inline constexpr int64_t side = 16;

/// Both operands are decoded on their way into local memory.
struct Microkernel : compiler::Microkernel {
  /// The rows, and the columns, of the sums that one thread keeps.
  int64_t sums;
};

const Microkernel& microkernel_for(const compiler::ContractionTypes& types, const Target& target);

kir::Kernel schedule_loops(const compiler::Fusion& fusion, const Target& target);
/// For a matrix product or a convolution.
kir::Kernel schedule_product(const compiler::Fusion& fusion, const Target& target);
kir::Kernel schedule_attention(const compiler::Fusion& fusion, const ir::Attention& attention);

/// The local memory that attention takes.
Sym attention_bytes(const Sym& depth, const Sym& features, DType dtype);

/// Some threads, of which this is one.
struct Team {
  kir::Builder& builder;
  int64_t size;
  Sym thread;

  Sym steps_for(const Sym& count) const { return sym::ceil_div(count - thread, size); }
  /// Runs the body once for each number below `count`, on one thread or another.
  void share(const Sym& count, const kir::Builder::Body& body) const {
    builder.loop(steps_for(count), sym::ceil_div(count, size),
                 [&](const Sym& step) { body(builder.named(step * size + thread, count)); });
  }
};

/// The index of a position in row-major order, in variables of its own.
inline sym::Index named_index(kir::Builder& builder, const Sym& position, const Shape& sizes) {
  sym::Index index = sym::unflatten(position, sizes);
  for (size_t i = 0; i < index.size(); ++i) index[i] = builder.named(index[i], sizes[i]);
  return index;
}

}  // namespace wick::gpu
