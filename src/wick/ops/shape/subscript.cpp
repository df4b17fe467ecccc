#include "wick/ops/subscript.h"

#include "wick/base/overloaded.h"
#include "wick/ops/conversion.h"
#include "wick/ops/creation.h"
#include "wick/ops/indexing.h"
#include "wick/ops/sizes.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

bool is_mask(const Tensor& x) { return x.dtype() == DType::Bool || x.dtype() == DType::UInt8; }

/// How many dimensions the subscripts leave to an ellipsis.
int64_t spare_dims(const Tensor& x, const std::vector<Subscript>& subscripts) {
  int64_t taken = 0;
  int ellipses = 0;
  for (const Subscript& subscript : subscripts) {
    std::visit(Overloaded{[](NewAxis) {}, [&](Ellipsis) { ++ellipses; },
                          [&](const Tensor& t) { taken += is_mask(t) ? t.dim() : 1; },
                          [&](const auto&) { ++taken; }},
               subscript.item);
  }
  check(taken <= x.dim(), "expected an index of at most {} dimensions, got {}", x.dim(), taken);
  check(ellipses <= 1, "expected at most one ... in an index");
  return x.dim() - taken;
}

/// The view that positions and slices select, and the tensors that are left to index it.
class Selected {
 public:
  Selected(const Tensor& x, const std::vector<Subscript>& subscripts)
      : view(x), spare_(spare_dims(x, subscripts)) {
    for (const Subscript& subscript : subscripts)
      std::visit([&](const auto& item) { apply(item); }, subscript.item);
  }

  Tensor view;
  Indices lookups;

 private:
  void apply(const Sym& position) { view = select(view, dim_, position); }

  void apply(const Slice& range) {
    if (range.start || range.stop || !range.step.is(1))
      view = slice(view, dim_, range.start, range.stop, range.step);
    ++dim_;
  }

  void apply(NewAxis) { view = unsqueeze(view, dim_++); }
  void apply(Ellipsis) { dim_ += spare_; }

  void apply(Tensor tensor) {
    if (tensor.dim() == 0) {
      check(category(tensor.dtype()) <= 1, "expected integers or a mask as an index, got {}",
            tensor.dtype());
      if (!is_mask(tensor)) return apply(item(tensor).to_sym());
      // One flag keeps or empties a new dimension.
      view = unsqueeze(view, dim_);
      tensor = unsqueeze(tensor, 0);
    }
    lookups.resize(lookups.size() + dim_ - covered_);
    dim_ += is_mask(tensor) ? tensor.dim() : 1;
    covered_ = dim_;
    lookups.emplace_back(std::move(tensor));
  }

  int64_t spare_;
  int64_t dim_ = 0;
  /// The dimensions that `lookups` account for.
  int64_t covered_ = 0;
};

}  // namespace

Tensor at(const Tensor& x, const std::vector<Subscript>& subscripts) {
  const Selected selected(x, subscripts);
  return selected.lookups.empty() ? selected.view : index(selected.view, selected.lookups);
}

void assign(const Tensor& x, const std::vector<Subscript>& subscripts, const Tensor& value) {
  const Selected selected(x, subscripts);
  Tensor source = value;
  if (const std::optional<Scalar>& number = value.storage()->number)
    source = full({}, *number, x.dtype(), {}, x.device());
  while (source.dim() > 0 && source.size(0).is(1) && source.structure() == nullptr)
    source = select(source, 0, 0);
  if (selected.lookups.empty()) {
    copy_(selected.view, source);
  } else {
    static const Operator& put = *find_operator("aten.index_put_.default");
    put({selected.view, selected.lookups, source});
  }
}

}  // namespace wick
