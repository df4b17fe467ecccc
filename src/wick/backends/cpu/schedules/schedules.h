// The CPU's loops for each kind of fusion.
#pragma once

#include "wick/backends/cpu/vectors.h"
#include "wick/compiler/fuse/fusion.h"
#include "wick/ir/kernel.h"

namespace wick::cpu {

/// Pointwise work, reductions, scans and scatters.
kir::Kernel schedule_loops(const compiler::Fusion& fusion, const Target& target);

/// Matrix products and convolutions.
kir::Kernel schedule_product(const compiler::Fusion& fusion, const Target& target);

/// Convolutions of images with one channel in each group.
kir::Kernel schedule_depthwise(const compiler::Fusion& fusion, const Target& target);

kir::Kernel schedule_attention(const compiler::Fusion& fusion, const ir::Attention& attention,
                               const Target& target);

kir::Kernel schedule_transform(const compiler::Fusion& fusion, const ir::BlockTransform& transform,
                               const Target& target);

kir::Kernel schedule_quantization(const compiler::Fusion& fusion, const ir::Grouping& grouping,
                                  const Target& target);

/// For a pointwise kernel that stores across its reads: the axis along which all of those run.
std::optional<size_t> axis_of_all_reads(const compiler::Fusion& fusion, const Target& target);
kir::Kernel schedule_squares(const compiler::Fusion& fusion, size_t read_axis,
                             const Target& target);

}  // namespace wick::cpu
