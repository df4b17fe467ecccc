// A matrix product or a convolution, as the one problem that every back end's tiles solve:
//
//   result[batch, row, column] = sum over tap, k of
//                                left[batch, row, tap, k] * right[batch, tap, k, column]
//
// For a convolution a batch is a group, a row is an output position and k is an input channel.
#pragma once

#include "wick/compiler/fuse/fusion.h"

namespace wick::compiler {

/// How a contraction's numbers are held.
struct ContractionTypes {
  DType left;
  DType right;
  DType accumulator;
};

class Contraction {
 public:
  /// Of a node that is on offer, and of a kernel that has been claimed.
  static Contraction of(const ir::Graph& graph, const ir::Node& node);
  static Contraction of(const Fusion& fusion);

  // Indices into the result and the two operands.
  sym::Index result(const Sym& batch, const Sym& row, const Sym& column) const;
  /// Here `k` counts elements, of which a step along the depth has `step`.
  sym::Index left(const Sym& batch, const Sym& row, const Sym& tap, const Sym& k) const;
  /// The column counts from its panel's first.
  sym::Index right(const Sym& batch, const Sym& panel, const Sym& tap, const Sym& k,
                   const Sym& column) const;

  /// Whether an index of the left operand may fall outside it, where it is `outside`.
  bool is_padded() const { return window && !window->padding.empty(); }
  SymBool is_inside(const sym::Index& left_index) const;

  std::optional<ir::Convolution> window;
  std::optional<ir::Grouping> grouping;
  int64_t step;
  int64_t outside;
  ContractionTypes types;
  Sym batches, rows, columns, taps, depth;
  /// What `batches`, `rows` and `taps` are the products of.
  Shape batch_axes, row_axes, tap_axes;
  /// A convolution's neighbouring rows are one position of neighbouring images, and not
  /// neighbouring positions of one. It is a schedule's to choose.
  bool rows_cross_images = false;

 private:
  Contraction(const ir::Contraction& op, const ir::Type& left, const ir::Type& right,
              const Shape& result);

  /// An index into an image.
  sym::Index pixel(const Sym& row, const Sym& channel) const;

  Shape left_sizes_;
};

bool is_contraction(const ir::Node& node);

/// The definition of a product of [batch..., row..., depth] and [batch..., 1, depth, column].
ir::Value plain_product(ir::Graph& graph, ir::Value left, ir::Value right, DType dtype);

/// [batch..., depth, column] as a right operand of one panel.
ir::Value as_panel(ir::Graph& graph, ir::Value matrix);

/// A convolution's weights [output, channel, tap...], from a right operand of one panel.
ir::Value weights_of(ir::Graph& graph, const Contraction& problem, ir::Value right);

/// Cuts a right operand of one panel into panels of `width` columns, in memory in that order. With
/// a `step`, that many neighbours along the depth lie together, as one word in each column. This is
/// an ordinary part of the graph, so for a weight it is folded away at load.
ir::Value in_panels(ir::Graph& graph, ir::Value right, int64_t panel_dim, int64_t width,
                    int64_t step = 1);

}  // namespace wick::compiler
