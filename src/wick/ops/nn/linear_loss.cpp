// A linear layer and the cross entropy of its results, as `torch.nn` defines them in Python.
#include "wick/ops/creation.h"
#include "wick/ops/losses.h"
#include "wick/ops/matmul.h"
#include "wick/ops/nn/reduction.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

using enum loss::Reduction;

/// It holds all the scores at once, where PyTorch takes a chunk of rows at a time.
Tensor linear_cross_entropy(const Tensors& layer, const Tensor& target,
                            const OptionalTensor& weight, int64_t reduction, const Sym& ignored,
                            double smoothing) {
  const Tensor scores = linear(widen(layer[0]), widen(layer[1]),
                               layer.size() > 2 ? widen(layer[2]) : OptionalTensor());
  return cast_to(
      cross_entropy_loss(scores, is_floating(target.dtype()) ? widen(target) : target,
                         weight ? widen(*weight) : weight, reduction, ignored, smoothing),
      layer[0].dtype());
}

Tensors layer_of(const Tensor& x, const Tensor& rows, const OptionalTensor& bias) {
  return bias ? Tensors{x, rows, *bias} : Tensors{x, rows};
}

const Op linear_losses{
    "torch_nn::_linear_cross_entropy_batch_chunked_no_reduction(Tensor input, Tensor "
    "linear_weight, "
    "Tensor target, Tensor? linear_bias, Tensor? weight, SymInt ignore_index, SymInt "
    "batch_chunk_size, str acc_policy, ScalarType acc_dtype) -> Tensor",
    Plain,
    [](const Tensor& x, const Tensor& rows, const Tensor& target, const OptionalTensor& bias,
       const OptionalTensor& weight, const Sym& ignored, const Sym&, const std::string&, DType) {
      return linear_cross_entropy(layer_of(x, rows, bias), target, weight, None, ignored, 0);
    }};

const Op linear_loss_with_gradients{
    "torch_nn::_linear_cross_entropy_batch_chunked(Tensor input, Tensor linear_weight, Tensor "
    "target, Tensor? linear_bias, Tensor? weight, str reduction, SymInt ignore_index, float "
    "label_smoothing, SymInt batch_chunk_size, str acc_policy, ScalarType acc_dtype, bool "
    "allow_retain_graph, bool compute_input_grad, bool compute_linear_weight_grad, bool "
    "compute_linear_bias_grad) -> (Tensor, Tensor, Tensor, Tensor)",
    Plain,
    [](const Tensor& x, const Tensor& rows, const Tensor& target, const OptionalTensor& bias,
       const OptionalTensor& weight, const std::string& reduction, const Sym& ignored,
       double smoothing, const Sym&, const std::string&, DType, bool, bool of_input, bool of_rows,
       bool of_bias) {
      check(reduction == "mean" || reduction == "sum",
            "expected the reduction 'mean' or 'sum', but got '{}'", reduction);
      const auto loss = [&](const Tensors& layer) {
        return Tensors{linear_cross_entropy(layer, target, weight, reduction == "sum" ? Sum : Mean,
                                            ignored, smoothing)};
      };
      const Tensors layer = layer_of(x, rows, bias);
      Tensors gradients = autodiff::Tape(layer, loss).pull_back({constant(1, x.dtype())});
      for (Tensor& gradient : gradients) gradient = without_gradient(gradient);
      const Tensor none = zeros({0, 0}, x.dtype());
      return Tensors{loss(layer)[0], of_input ? gradients[0] : none, of_rows ? gradients[1] : none,
                     of_bias && bias ? gradients[2] : flatten(none)};
    }};

}  // namespace
}  // namespace wick
