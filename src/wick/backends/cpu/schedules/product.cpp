#include "wick/backends/cpu/schedules/product.h"

#include <algorithm>

namespace wick::cpu {
namespace {

using sym::Index;

Index joined(Index front, const Index& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Product matrix_product(const compiler::Fusion& fusion) {
  const Shape result = fusion.result.sizes();
  const auto batch_rank = std::ssize(fusion.operands[1].axes) - 3;
  const Shape batches(result.begin(), result.begin() + batch_rank);
  const Shape rows(result.begin() + batch_rank, result.end() - 1);
  const auto in_row = [=](const Sym& batch, const Sym& row, const Sym& last) {
    return joined(joined(sym::unflatten(batch, batches), sym::unflatten(row, rows)), {last});
  };
  return {.batches = product(batches),
          .rows = product(rows),
          .columns = result.back(),
          .taps = 1,
          .depth = fusion.operands[0].sizes().back(),
          .result = in_row,
          .left = [=](const Sym& batch, const Sym& row, const Sym&,
                      const Sym& k) { return in_row(batch, row, k); },
          .right =
              [=](const Sym& batch, const Sym& panel, const Sym&, const Sym& k, const Sym& column) {
                return joined(sym::unflatten(batch, batches), {panel, k, column});
              }};
}

Product convolution_product(const compiler::Fusion& fusion, const ir::Convolution& convolution) {
  const Shape result = fusion.result.sizes();
  const Shape input = fusion.operands[0].sizes();
  const Shape packed = fusion.operands[1].sizes();
  const Shape kernel(packed.begin() + 2, packed.end() - 2);
  const Shape image(result.begin() + 2, result.end());
  const Sym depth = packed.end()[-2];
  const Sym columns = result[1] / convolution.groups;

  const bool across_batch = !convolution.padding.empty() && tiles_cross_batch(result);
  const auto position = [=](const Sym& row, const Sym& channel) {
    Index index =
        sym::unflatten(row, across_batch ? joined(image, {result[0]}) : joined({result[0]}, image));
    if (across_batch) std::rotate(index.begin(), index.end() - 1, index.end());
    index.insert(index.begin() + 1, channel);
    return index;
  };
  Product problem{
      .batches = convolution.groups,
      .rows = result[0] * product(image),
      .columns = columns,
      .taps = product(kernel),
      .depth = depth,
      .result = [=](const Sym& group, const Sym& row,
                    const Sym& column) { return position(row, group * columns + column); },
      .left =
          [=](const Sym& group, const Sym& row, const Sym& tap, const Sym& k) {
            Index index = position(row, group * depth + k);
            const Index offset = sym::unflatten(tap, kernel);
            for (size_t d = 0; d < offset.size(); ++d) {
              index[d + 2] =
                  index[d + 2] * convolution.stride[d] + offset[d] * convolution.dilation[d];
              if (!convolution.padding.empty()) index[d + 2] -= convolution.padding[d];
            }
            return index;
          },
      .right =
          [=](const Sym& group, const Sym& panel, const Sym& tap, const Sym& k, const Sym& column) {
            return joined(joined({group, panel}, sym::unflatten(tap, kernel)), {k, column});
          },
      .padding_is_shared = across_batch};
  if (convolution.padding.empty()) return problem;
  problem.inside = [=](const Index& index) {
    SymBool inside = true;
    for (size_t d = 2; d < index.size(); ++d)
      inside = inside && index[d] >= 0 && index[d] < input[d];
    return inside;
  };
  return problem;
}

}  // namespace

bool tiles_cross_batch(const Shape& result) {
  return known(result[0] >= 16 && product({result.begin() + 2, result.end()}) <= 16);
}

Product product_of(const compiler::Fusion& fusion) {
  const auto* convolution =
      fusion.composite ? std::get_if<ir::Convolution>(&fusion.composite->op) : nullptr;
  return convolution != nullptr ? convolution_product(fusion, *convolution)
                                : matrix_product(fusion);
}

}  // namespace wick::cpu
