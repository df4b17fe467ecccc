// Rows that data picks lie where the processor cannot guess.
#pragma once

#include "wick/backends/cpu/vectors.h"
#include "wick/compiler/fuse/term_emitter.h"

namespace wick::cpu {

/// Asks for the rows that a gather will read a few steps after `step` of its last but
/// one axis. `terms` is as it is outside that axis's loop.
void prefetch_rows(kir::Builder& builder, const compiler::Fusion& fusion,
                   compiler::TermEmitter terms, const Sym& step, const Target& target);

}  // namespace wick::cpu
