// The dense kernels, on each matrix of a batch.
#include <numeric>

#include "wick/base/error.h"
#include "wick/runtime/host/arrays.h"
#include "wick/runtime/host/dense.h"

namespace wick::runtime {
namespace {

/// Each array is [batch..., columns, rows], perhaps of pairs. The attribute is the batch's rank.
template <const dense::Kernel& Kernel>
void on_each_matrix(HostCall& call) {
  std::vector<HostArray> arrays = call.inputs;
  for (size_t i = 0; i < call.result_count; ++i) arrays.push_back(call.result(i));
  const size_t batch_rank = call.attributes[0].number().value();
  const std::vector<int64_t>& shape = arrays[0].shape;
  const auto kernel = shape.size() > batch_rank + 2 ? Kernel.complex : Kernel.real;
  const int64_t count = batch_count(arrays[0], shape.size() - batch_rank);
  const int64_t side = std::max(shape[batch_rank], shape[batch_rank + 1]);
  share_out(count, 500 + 4 * side * side * side, [&](int64_t begin, int64_t end) {
    std::vector<dense::Block> blocks;
    for (int64_t i = begin; i < end; ++i) {
      blocks.clear();
      for (const HostArray& array : arrays) {
        const int64_t bytes = array.numel() / count * size_of(array.dtype);
        blocks.push_back({static_cast<std::byte*>(array.data) + i * bytes,
                          array.shape[batch_rank + 1], array.shape[batch_rank]});
      }
      kernel(blocks);
    }
  });
}

void swap_rows(HostCall& call) {
  const HostArray& pivots = call.inputs[0];
  const HostArray result = call.result(0);
  const int64_t swaps = pivots.shape.back();
  const int64_t rows = result.shape.back();
  for (int64_t i = 0; i < batch_count(result, 1); ++i) {
    const std::span order = elements_of<int64_t>(result).subspan(i * rows, rows);
    std::iota(order.begin(), order.end(), 0);
    for (int64_t k = 0; k < swaps; ++k) {
      const int32_t pivot = elements_of<const int32_t>(pivots)[i * swaps + k];
      check(pivot >= 1 && pivot <= rows, "expected pivots from 1 to {}, but got {}", rows, pivot);
      std::swap(order[k], order[pivot - 1]);
    }
  }
}

}  // namespace

Routines matrix_routines() {
  return {{"lu", on_each_matrix<dense::lu>},
          {"cholesky", on_each_matrix<dense::cholesky>},
          {"solve_lower", on_each_matrix<dense::solve_lower>},
          {"qr", on_each_matrix<dense::qr>},
          {"apply_q", on_each_matrix<dense::apply_q>},
          {"apply_q_adjoint", on_each_matrix<dense::apply_q_adjoint>},
          {"exponential", on_each_matrix<dense::exponential>},
          {"svd", on_each_matrix<dense::svd>},
          {"hermitian_eigen", on_each_matrix<dense::hermitian_eigen>},
          {"eigen", on_each_matrix<dense::eigen>},
          {"pivot", swap_rows}};
}

}  // namespace wick::runtime
