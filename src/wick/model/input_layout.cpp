#include "wick/model/input_layout.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "wick/ops/conversion.h"

namespace wick::model {

DimOrder exported_order(const formats::UserInput& input) {
  DimOrder order(input.strides.size());
  std::iota(order.begin(), order.end(), 0);
  const auto says_nothing = [](const formats::Extent& stride) {
    return stride.example.value_or(0) == 0;
  };
  if (std::ranges::any_of(input.strides, says_nothing)) return order;
  // Of two dimensions with one stride, the inner has size 1.
  std::ranges::sort(order, std::greater(), [&](int64_t dim) {
    return std::tuple(input.strides[dim].example, input.sizes[dim].example != 1, -dim);
  });
  return order;
}

bool lies_in_order(const Tensor& tensor, const DimOrder& order) {
  int64_t count = 1;
  bool dense = true;
  for (auto dim = order.rbegin(); dim != order.rend(); ++dim) {
    const int64_t size = tensor.sizes()[*dim].value();
    dense &= size == 1 || tensor.strides()[*dim].is(count);
    count *= size;
  }
  return dense || count == 0;
}

Tensor copy_in_order(const Tensor& tensor, const DimOrder& order) {
  Tensor copy = Tensor::allocate(tensor.dtype(), tensor.shape())
                    .restride(tensor.sizes(), dense_strides(tensor.sizes(), order), 0);
  copy_(copy, tensor);
  return copy;
}

}  // namespace wick::model
