#include "wick/ops/linalg/matrices.h"

#include "wick/ops/complex.h"
#include "wick/ops/creation.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/views.h"

namespace wick {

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

Tensors per_matrix(const std::string& routine, const Tensors& inputs,
                   const std::vector<prim::TensorType>& results) {
  Shape batch;
  for (const Tensor& a : inputs) batch = broadcast_sizes(batch, batch_of(a));
  Tensors operands;
  for (const Tensor& a : inputs) {
    check_dtype(a, inputs[0].dtype(), "each operand");
    operands.push_back(transpose(expand(a, joined(batch, last(a.sizes(), 2))), -2, -1));
  }
  std::vector<prim::TensorType> types;
  for (const auto& [dtype, sizes] : results) {
    const Shape padded = joined(sizes, {1, 1});
    types.push_back({dtype, joined(batch, {padded[1], padded[0]})});
  }
  Tensors outputs = prim::host({routine, {{Sym(batch.size())}}}, operands, types);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor y = outputs[i];
    outputs[i] = results[i].sizes.size() == 2 ? transpose(y, -2, -1)
                                              : view(y, joined(batch, results[i].sizes));
  }
  return outputs;
}

}  // namespace wick
