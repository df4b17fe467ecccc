#include "wick/ops/shape/segments.h"

#include "wick/ops/indexing.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"
#include "wick/ops/widest_float.h"

namespace wick {

// A running count of the segments that have ended.
Tensor segment_of_rows(const Tensor& offsets, const Sym& rows) {
  const Tensor ends = narrow(offsets, 0, 1, offsets.size(0) - 1);
  const Tensor ending = prim::scatter(prim::full({rows + 1}, 0, DType::Int64),
                                      prim::full(ends.sizes(), 1, DType::Int64), {{0, ends}},
                                      same_index, ScalarOp::Add);
  return prim::scan(ScalarOp::Add, narrow(ending, 0, 0, rows), 0);
}

Tensor positions_in_segments(const Tensor& offsets, const Sym& rows) {
  return positions_along({rows}, 0) - index_select(offsets, 0, segment_of_rows(offsets, rows));
}

Tensor reduce_segments(ScalarOp combiner, const Tensor& x, const Tensor& offsets) {
  // A scatter adds one row after another, which in float32 would drift over a long segment.
  const bool accumulates = combiner == ScalarOp::Add || combiner == ScalarOp::Mul;
  const DType dtype = accumulates && is_floating(x.dtype())
                          ? promote_types(x.dtype(), widest_float())
                          : compute_type(x.dtype());
  const Tensor start =
      prim::full(replaced(x.sizes(), 0, offsets.size(0) - 1), neutral(combiner, dtype), dtype);
  const Tensor segments = append_dims(segment_of_rows(offsets, x.size(0)), x.dim() - 1);
  return cast_to(prim::scatter(start, cast_to(x, dtype), {{0, segments}}, same_index, combiner),
                 x.dtype());
}

Tensor pad_segments(const Tensor& x, const Tensor& offsets, const Sym& length,
                    const Scalar& padding) {
  const Sym count = offsets.size(0) - 1;
  const Tensor rows = unsqueeze(narrow(offsets, 0, 0, count), 1) + positions_along({length}, 0);
  const Tensor ends = unsqueeze(narrow(offsets, 0, 1, count), 1);
  // The padding is read from one more row, which serves even where there are no others.
  const Shape none(x.dim());
  const Tensor extended = prim::pad(x, none, replaced(none, 0, 1), padding);
  return prim::gather(extended, inserted(replaced(x.sizes(), 0, length), 0, count),
                      {{0, append_dims(where(rows < ends, rows, Scalar(x.size(0))), x.dim() - 1)}},
                      [](const Index& index) { return erased(index, 0); });
}

Tensor unpad_segments(const Tensor& padded, const Tensor& offsets, const Sym& rows) {
  const int64_t inner = padded.dim() - 2;
  return prim::gather(padded, replaced(erased(padded.sizes(), 0), 0, rows),
                      {{0, append_dims(segment_of_rows(offsets, rows), inner)},
                       {1, append_dims(positions_in_segments(offsets, rows), inner)}},
                      [](const Index& index) { return inserted(index, 0, 0); });
}

}  // namespace wick
