// The kernels of a GPU. A task is a group of threads, and neighbouring threads take neighbouring
// elements wherever they can.
#pragma once

#include <optional>

#include "wick/compiler/problems/microkernel.h"

namespace wick::gpu {

using compiler::Target;

/// The groups of the tiled kernels are squares of this side.
inline constexpr int64_t side = 16;

inline constexpr int64_t warp_size = 32;

/// Both operands are decoded on their way into local memory.
struct Microkernel : compiler::Microkernel {
  /// The least and the largest side of a group's tile.
  int64_t least_tile, largest_tile;
  /// Its warps multiply on tensor cores, and `multiply_add` is not used.
  bool is_for_warps = false;
};

const Microkernel& microkernel_for(const compiler::ContractionTypes& types, const Target& target);

kir::Kernel schedule_loops(const compiler::Fusion& fusion, const Target& target);
/// For pointwise work that is large enough: each thread takes four neighbours.
std::optional<kir::Kernel> schedule_fours(const compiler::Fusion& fusion, const Target& target);
/// For a matrix product or a convolution.
kir::Kernel schedule_product(const compiler::Fusion& fusion, const Target& target);
kir::Kernel schedule_attention(const compiler::Fusion& fusion, const ir::Attention& attention);
/// On tensor cores. The claim's tile is what the heads are padded to.
kir::Kernel schedule_attention_tiles(const compiler::Fusion& fusion,
                                     const ir::Attention& attention);

/// The local memory that the first of those two takes.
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

inline Shape extents_of(std::span<const Sym> variables) {
  Shape extents;
  for (const Sym& variable : variables) extents.push_back(sym::extent_of(variable));
  return extents;
}

/// The index of a position in row-major order, in variables of its own.
inline sym::Index named_index(kir::Builder& builder, const Sym& position, const Shape& sizes) {
  sym::Index index = sym::unflatten(position, sizes);
  for (size_t i = 0; i < index.size(); ++i) index[i] = builder.named(index[i], sizes[i]);
  return index;
}

}  // namespace wick::gpu
