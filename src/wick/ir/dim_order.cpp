// Apart from the graph, since the runtime library has tensors too.
#include <numeric>

#include "wick/ir/graph.h"

namespace wick::ir {

DimOrder row_major(size_t rank) {
  DimOrder order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Shape dense_strides(const Shape& sizes, const DimOrder& order) {
  Shape strides(sizes.size());
  Sym step = 1;
  for (size_t i = order.size(); i-- > 0;) {
    strides[order[i]] = step;
    if (!sizes[order[i]].is(0)) step *= sizes[order[i]];
  }
  return strides;
}

}  // namespace wick::ir
