// Products with a matrix of bytes.
#include "wick/ops/matmul.h"
#include "wick/ops/quantized/levels.h"
#include "wick/ops/views.h"

namespace wick::quantized {
namespace {

const Op int_mm{
    "_int_mm(Tensor self, Tensor mat2) -> Tensor", Plain, [](const Tensor& a, const Tensor& b) {
      check_rank(a, 2, "self");
      check_rank(b, 2, "mat2");
      check(a.dtype() == DType::Int8 || a.dtype() == DType::UInt8,
            "expected self to have dtype int8 or uint8, but got {}", a.dtype());
      check_dtype(b, DType::Int8, "mat2");
      require(a.size(1) == b.size(0), "cannot multiply sizes {} by sizes {}", a.sizes(), b.sizes());
      const Tensor terms =
          binary<ScalarOp::Mul>(unsqueeze(cast_to(a, DType::Int32), -1), cast_to(b, DType::Int32));
      return prim::matmul(a, b, drop_dims(reduce_over(ScalarOp::Add, terms, {1}), {1}));
    }};

// Despite the name, the weight is a plain matrix with a row for each output.
const Op weight_int8pack_mm{
    "_weight_int8pack_mm(Tensor self, Tensor mat2, Tensor scales) -> Tensor", Plain,
    [](const Tensor& x, const Tensor& weight, const Tensor& scales) {
      check_rank(x, 2, "self");
      check_single_or_half(x.dtype(), "self");
      check_rank(weight, 2, "mat2");
      check_dtype(weight, DType::Int8, "mat2");
      require_sizes(scales, {weight.size(0)}, "scales");
      const Tensor real = dequantized(weight, Blocks::rows(weight), scales, {}, DType::Float32);
      return cast_to(linear(widen(x), real), x.dtype());
    }};

}  // namespace
}  // namespace wick::quantized
