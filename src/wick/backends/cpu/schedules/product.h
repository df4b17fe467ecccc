// A contraction as its two schedules see it: tiles for many rows, and streams for a few.
#pragma once

#include <functional>

#include "wick/backends/cpu/microkernels.h"
#include "wick/backends/cpu/schedules/blocking.h"
#include "wick/compiler/fuse/term_emitter.h"

namespace wick::cpu {

/// The length of the part that starts at `first`, a multiple of `length`.
Sym part(const Sym& total, const Sym& first, const Sym& length);

/// One task: a block of rows by a few panels of columns. Rows count from the block's first, and
/// columns from their panel's.
struct ProductTask {
  struct Panel {
    Sym number;
    /// Among the task's own.
    Sym slot;
  };
  /// Some rows of the left operand, at one tap.
  struct Rows {
    /// `k` counts elements, and the result is a word of them.
    std::function<kir::Value(int64_t row, const Sym& k)> element;
    SymBool any_inside = true;
  };

  kir::Builder& builder;
  const compiler::Fusion& fusion;
  const Target& target;
  const compiler::Contraction& problem;
  const Blocking& blocking;
  const Microkernel& microkernel;
  compiler::TermEmitter terms;
  Sym batch, group, first_row, row_count;
  /// Scratch arrays: where sums wait for the epilogue, and the row that stands in for padding.
  kir::Value sums, outside;

  kir::Value zero() const { return builder.constant(0, problem.types.accumulator); }
  Rows locate(const Shape& rows, const Sym& tap) const;
  /// Where the weights of one step along the depth begin.
  compiler::TermEmitter::Address weights(const Panel& panel, const Sym& tap, const Sym& k) const;
  /// With a grouping: likewise for their scales.
  compiler::TermEmitter::Address scales(const Panel& panel, const Sym& tap, const Sym& k) const;
  /// As it is held, or decoded if it is an encoding's.
  kir::Value weight(const Panel& panel, const Sym& tap, const Sym& k, const Sym& column) const;

  /// A place in `sums`.
  Sym cell(const Panel& panel, const Sym& row, const Sym& column) const;
  void clear_sums(const Panel& panel, const Shape& rows) const;
  /// With the number of each strip of the panel that has any column.
  void for_each_strip(const Panel& panel, const std::function<void(const Sym&)>& body) const;
  /// With a grouping: adds the products of each of `left` to the sums of that one of `rows`.
  void add_group(const Panel& panel, const Sym& strip, const Rows& left, const Shape& rows,
                 const Sym& tap, const Sym& k) const;
  /// Takes a finished sum from a register.
  void deliver(const Panel& panel, const Sym& row, const Sym& column, kir::Value sum) const;
  /// To the sums of this many neighbouring panels.
  void apply_epilogue(const Panel& first, int64_t panels) const;
};

void multiply_in_tiles(const ProductTask& task);
void multiply_in_streams(const ProductTask& task);

}  // namespace wick::cpu
