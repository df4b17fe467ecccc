#include "wick/ops/linalg/matrices.h"

#include "wick/ops/complex.h"
#include "wick/ops/creation.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/views.h"
#include "wick/runtime/host/arrays.h"

namespace wick {
namespace {

DType kernel_type(DType dtype) {
  return dtype == DType::Int32 ? dtype : promote_types(dtype, DType::Float64);
}

/// Each array is [batch..., columns, rows], perhaps of pairs.
void run_batch(void (*kernel)(dense::Blocks), const std::vector<ir::HostArray>& arrays,
               int64_t batch_rank) {
  const Ints& shape = arrays[0].shape;
  int64_t count = 1;
  for (int64_t dim = 0; dim < batch_rank; ++dim) count *= shape[dim];
  const int64_t side = std::max(shape[batch_rank], shape[batch_rank + 1]);
  share_out(count, 500 + 4 * side * side * side, [&](int64_t begin, int64_t end) {
    std::vector<dense::Block> blocks;
    for (int64_t i = begin; i < end; ++i) {
      blocks.clear();
      for (const ir::HostArray& array : arrays) {
        const int64_t bytes = array.numel() / count * size_of(array.dtype);
        blocks.push_back({static_cast<std::byte*>(array.data) + i * bytes,
                          array.shape[batch_rank + 1], array.shape[batch_rank]});
      }
      kernel(blocks);
    }
  });
}

}  // namespace

void check_matrices(const Tensor& a, std::string_view name) {
  check_least_rank(a, 2, name);
  check(a.dtype() >= DType::Float32, "expected {} to be float32, float64 or complex, but got {}",
        name, a.dtype());
}

void check_square(const Tensor& a, std::string_view name) {
  check_matrices(a, name);
  require(a.size(-2) == a.size(-1), "expected {} to be square, but got sizes {}", name, a.sizes());
}

Tensor column_major(const Tensor& a) {
  return prim::with_order(a, joined(dim_range(0, a.dim() - 2), {a.dim() - 1, a.dim() - 2}));
}

Tensor identity_like(const Tensor& a, const Sym& rows, const Sym& columns) {
  return expand(eye(rows, columns, a.dtype()), joined(batch_of(a), {rows, columns}));
}

Tensor from_lower_triangle(const Tensor& a) {
  const Tensor below = tril(a, -1);
  return below + adjoint(below) + tril(triu(real(a)));
}

Tensors per_matrix(const dense::Kernel& kernel, const Tensors& inputs,
                   const std::vector<prim::TensorType>& results) {
  Shape batch;
  for (const Tensor& a : inputs) batch = broadcast_sizes(batch, batch_of(a));
  Tensors operands;
  for (const Tensor& a : inputs) {
    check_dtype(a, inputs[0].dtype(), "each operand");
    operands.push_back(transpose(expand(in_double(a), joined(batch, last(a.sizes(), 2))), -2, -1));
  }
  std::vector<prim::TensorType> types;
  for (const auto& [dtype, sizes] : results) {
    const Shape padded = joined(sizes, {1, 1});
    types.push_back({kernel_type(dtype), joined(batch, {padded[1], padded[0]})});
  }
  const auto step = [function = is_complex(inputs[0].dtype()) ? kernel.complex : kernel.real,
                     count = results.size(), batch_rank = std::ssize(batch)](ir::HostCall& call) {
    std::vector<ir::HostArray> arrays = call.inputs;
    for (size_t i = 0; i < count; ++i) arrays.push_back(call.result(i));
    run_batch(function, arrays, batch_rank);
  };
  Tensors outputs = prim::host(kernel.name, operands, types, step);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor y = cast_to(outputs[i], results[i].dtype);
    outputs[i] = results[i].sizes.size() == 2 ? transpose(y, -2, -1)
                                              : view(y, joined(batch, results[i].sizes));
  }
  return outputs;
}

}  // namespace wick
