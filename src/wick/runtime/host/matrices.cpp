// The dense kernels, on each matrix of a batch.
#include <numeric>

#include "wick/base/error.h"
#include "wick/runtime/host/arrays.h"
#include "wick/runtime/host/dense/kernels.h"
#include "wick/runtime/host/scratch.h"

namespace wick::runtime {
namespace {

/// A float32 matrix with no more rows or no more columns than this is factorised in double
/// precision, which costs little at that size.
constexpr int64_t widened_side = 32;

/// One of a kernel's arrays.
struct Operand {
  /// Of the first matrix.
  dense::Block block;
  int64_t bytes;
  /// How many floats each matrix has, if the kernel sees them as doubles.
  int64_t widened;
};

void run_matrices(void (*kernel)(dense::Blocks), std::span<const Operand> operands, size_t inputs,
                  int64_t begin, int64_t end) {
  int64_t doubles = 0;
  for (const Operand& operand : operands) doubles += operand.widened;
  const Scratch<double> wide(doubles);
  const Scratch<dense::Block> blocks(std::ssize(operands));
  for (int64_t matrix = begin; matrix < end; ++matrix) {
    const auto own = [&](const Operand& operand) -> void* {
      return static_cast<std::byte*>(operand.block.data) + matrix * operand.bytes;
    };
    double* next = wide.data();
    for (size_t i = 0; i < operands.size(); ++i) {
      const Operand& operand = operands[i];
      blocks[i] = {operand.widened > 0 ? next : own(operand), operand.block.rows,
                   operand.block.columns};
      if (i < inputs) std::copy_n(static_cast<const float*>(own(operand)), operand.widened, next);
      next += operand.widened;
    }
    kernel({blocks.data(), operands.size()});
    for (size_t i = inputs; i < operands.size(); ++i) {
      std::copy_n(static_cast<const double*>(blocks[i].data), operands[i].widened,
                  static_cast<float*>(own(operands[i])));
    }
  }
}

/// Each array is [batch..., columns, rows], perhaps of pairs. The attribute is the batch's rank.
template <const dense::Kernel& Kernel>
void on_each_matrix(HostCall& call) {
  std::vector<HostArray> arrays = call.inputs;
  for (size_t i = 0; i < call.result_count; ++i) arrays.push_back(call.result(i));
  const size_t batch_rank = call.attributes[0].number().value();
  const std::vector<int64_t>& shape = arrays[0].shape;
  const int64_t count = batch_count(arrays[0], shape.size() - batch_rank);
  if (count == 0) return;
  const int64_t side = std::min(shape[batch_rank], shape[batch_rank + 1]);
  auto kernel = shape.size() > batch_rank + 2 ? Kernel.complex : Kernel.real;
  if (kernel == Kernel.real && arrays[0].dtype == DType::Float32 && side > widened_side &&
      Kernel.single != nullptr)
    kernel = Kernel.single;
  std::vector<Operand> operands;
  int64_t elements = 0;
  for (const HostArray& array : arrays) {
    const int64_t each = array.numel() / count;
    operands.push_back({{array.data, array.shape[batch_rank + 1], array.shape[batch_rank]},
                        each * static_cast<int64_t>(size_of(array.dtype)),
                        array.dtype == DType::Float32 && kernel != Kernel.single ? each : 0});
    elements += each;
  }
  // The threads share the matrices if there are several, and else the work on the one.
  share_out(count, 200 + elements * (4 + side / 4), [&](int64_t begin, int64_t end) {
    run_matrices(kernel, operands, call.inputs.size(), begin, end);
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
          {"solve", on_each_matrix<dense::solve>},
          {"solve_lower", on_each_matrix<dense::solve_lower>},
          {"solve_upper", on_each_matrix<dense::solve_upper>},
          {"qr", on_each_matrix<dense::qr>},
          {"form_q", on_each_matrix<dense::form_q>},
          {"apply_q", on_each_matrix<dense::apply_q>},
          {"apply_q_adjoint", on_each_matrix<dense::apply_q_adjoint>},
          {"exponential", on_each_matrix<dense::exponential>},
          {"ldl", on_each_matrix<dense::ldl>},
          {"solve_ldl", on_each_matrix<dense::solve_ldl>},
          {"hermitian_ldl", on_each_matrix<dense::hermitian_ldl>},
          {"solve_hermitian_ldl", on_each_matrix<dense::solve_hermitian_ldl>},
          {"svd", on_each_matrix<dense::svd>},
          {"hermitian_eigen", on_each_matrix<dense::hermitian_eigen>},
          {"eigen", on_each_matrix<dense::eigen>},
          {"pivot", swap_rows}};
}

}  // namespace wick::runtime
