// Operators that PyTorch itself spells as a few others, and that an undecomposed export still
// holds.
#include "wick/ops/activations.h"
#include "wick/ops/conversion.h"
#include "wick/ops/convolution.h"
#include "wick/ops/distances.h"
#include "wick/ops/joining.h"
#include "wick/ops/maths.h"
#include "wick/ops/matmul.h"
#include "wick/ops/padding.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/scans.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"
#include "wick/ops/widest_float.h"

namespace wick {
namespace {

/// One that no header declares.
Argument call(std::string_view name, Argument::List arguments, const Keywords& keywords = {}) {
  const Operator* overload = find_operator(name);
  invariant(overload != nullptr, "a composite's parts are registered");
  return (*overload)(std::move(arguments), keywords);
}

const Op pad_sequence{
    "pad_sequence(Tensor[] sequences, bool batch_first=False, float padding_value=0.0, str "
    "padding_side=\"right\") -> Tensor",
    Plain, [](Tensors sequences, bool batch_first, const Scalar& value, const std::string& side) {
      check(!sequences.empty(), "expected at least one sequence");
      check(side == "left" || side == "right", "expected the side 'left' or 'right', but got '{}'",
            side);
      Sym longest = 0;
      for (const Tensor& x : sequences) longest = larger(longest, x.size(0));
      const DType dtype = sequences[0].dtype();
      for (Tensor& x : sequences) {
        const Shape none(x.dim());
        const Shape gap = replaced(none, 0, longest - x.size(0));
        x = prim::pad(cast_to(x, dtype), side == "left" ? gap : none, side == "left" ? none : gap,
                      value);
      }
      return stack(sequences, batch_first ? 0 : 1);
    }};

const Op vander{"vander(Tensor x, int? N=None, bool increasing=False) -> Tensor", Plain,
                [](const Tensor& x, const std::optional<Sym>& given, bool increasing) {
                  check_rank(x, 1, "x");
                  const Shape sizes{x.size(0), given.value_or(x.size(0))};
                  require_valid_sizes(sizes);
                  const Tensor factors =
                      where(positions_along(sizes, 1) == 0, true, unsqueeze(x, 1));
                  const Tensor powers = cumprod(factors, 1);
                  return increasing ? powers : flip(powers, {1});
                }};

const Op special_softmax{"special_softmax(Tensor self, int dim, ScalarType? dtype=None) -> Tensor",
                         View, [](const Tensor& x, int64_t dim, std::optional<DType> dtype) {
                           return softmax(x, dim, dtype);
                         }};

const Op special_log_softmax{
    "special_log_softmax(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor", View,
    [](const Tensor& x, int64_t dim, std::optional<DType> dtype) {
      return log_softmax(x, dim, dtype);
    }};

const Op special_round{"special_round(Tensor self, *, int decimals=0) -> Tensor", View,
                       [](const Tensor& x, int64_t places) {
                         return places == 0
                                    ? call("aten.round.default", {x})
                                    : call("aten.round.decimals", {x}, {{"decimals", places}});
                       }};

const Op result_dtype{{"result_type.Tensor(Tensor tensor, Tensor other) -> ScalarType",
                       "result_type.Scalar(Tensor tensor, Scalar other) -> ScalarType",
                       "result_type.Scalar_Tensor(Scalar scalar, Tensor tensor) -> ScalarType",
                       "result_type.Scalar_Scalar(Scalar scalar1, Scalar scalar2) -> ScalarType"},
                      View,
                      [](const Tensor& a, const Tensor& b) { return result_type(Tensors{a, b}); }};

const Op chain_matmul{"chain_matmul(Tensor[] matrices) -> Tensor", AutocastNarrow,
                      [](const Tensors& chain) {
                        for (const Tensor& x : chain) check_rank(x, 2, "each matrix");
                        return chain.size() == 1 ? Argument(chain[0])
                                                 : call("aten.linalg_multi_dot.default", {chain});
                      }};

const Op frobenius_norm{"frobenius_norm.dim(Tensor self, int[1] dim, bool keepdim=False) -> Tensor",
                        Plain, [](const Tensor& x, const Ints& dims, bool keepdim) {
                          check(dims.size() <= 2, "expected at most 2 dimensions, but got {}",
                                dims.size());
                          return linalg_vector_norm(x, 2, dims, keepdim);
                        }};

const Op nuclear_norm{"nuclear_norm(Tensor self, bool keepdim=False) -> Tensor", Plain,
                      [](const Tensor& x, bool keepdim) {
                        check_rank(x, 2, "input");
                        return call("aten.nuclear_norm.dim", {x, Ints{0, 1}, keepdim});
                      }};

const Op norm_except_dim{"norm_except_dim(Tensor v, int pow=2, int dim=0) -> Tensor", Plain,
                         [](const Tensor& x, int64_t order, int64_t dim) {
                           if (dim == -1) return linalg_vector_norm(x, order);
                           const Tensor wider = unsqueeze(x, -1);
                           const Ints others =
                               erased(dim_range(0, wider.dim()), wrap_dim(dim, x.dim()));
                           return select(linalg_vector_norm(wider, order, others, true), -1, 0);
                         }};

const Op conv_tbc{
    "conv_tbc(Tensor self, Tensor weight, Tensor bias, int pad=0) -> Tensor", AutocastNarrow,
    [](const Tensor& x, const Tensor& weight, const Tensor& bias, const Sym& padding) {
      const Tensor y =
          conv1d(permute(x, {1, 2, 0}), permute(weight, {2, 1, 0}), bias, {1}, {padding});
      return permute(y, {2, 0, 1});
    }};

const Op tuned_convolution{
    "_convolution(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, "
    "SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups, bool benchmark, "
    "bool deterministic, bool cudnn_enabled, bool allow_tf32) -> Tensor",
    View | AutocastNarrow,
    [](const Tensor& x, const Tensor& weight, const OptionalTensor& bias, const Ints& stride,
       const Shape& padding, const Ints& dilation, bool transposed, const Shape& extra,
       int64_t groups, bool, bool, bool, bool) {
      return convolution(x, weight, bias, stride, padding, dilation, transposed, extra, groups);
    }};

const Op native_channel_shuffle{"native_channel_shuffle(Tensor self, SymInt groups) -> Tensor",
                                View, [](const Tensor& x, const Sym& groups) {
                                  return call("aten.channel_shuffle.default", {x, groups});
                                }};

const Op pad_circular{
    "_pad_circular(Tensor self, SymInt[] pad) -> Tensor", View,
    [](const Tensor& x, const Shape& amounts) { return pad(x, amounts, "circular"); }};

const Op add_relu{
    {"_add_relu.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
     "_add_relu.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor"},
    Pointwise,
    [](const Tensor& a, const Tensor& b, const Scalar& alpha) { return relu(add(a, b, alpha)); }};

const Op addmm_activation{
    "_addmm_activation(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1, "
    "bool "
    "use_gelu=False) -> Tensor",
    AutocastNarrow,
    [](const Tensor& bias, const Tensor& a, const Tensor& b, const Scalar& beta,
       const Scalar& alpha, bool use_gelu) {
      const Tensor y = addmm(bias, a, b, beta, alpha);
      return use_gelu ? gelu(y) : relu(y);
    }};

const Op euclidean_dist{"_euclidean_dist(Tensor x1, Tensor x2) -> Tensor", View,
                        [](const Tensor& a, const Tensor& b) { return cdist(a, b, 2, 1); }};

const Op is_any_true{"_is_any_true(Tensor self) -> Tensor", Plain, [](const Tensor& x) {
                       check_dtype(x, DType::Bool, "input");
                       return any(x);
                     }};

const Op shape_as_tensor{"_shape_as_tensor(Tensor self) -> Tensor", Plain, [](const Tensor& x) {
                           Tensors sizes{prim::full({0}, 0, DType::Int64)};
                           for (const Sym& size : x.sizes())
                             sizes.push_back(prim::full({1}, size, DType::Int64));
                           return cat(sizes, 0);
                         }};

const Op dim_arange{"_dim_arange(Tensor like, int dim) -> Tensor", Plain,
                    [](const Tensor& x, int64_t dim) { return positions_along({x.size(dim)}, 0); }};

const Op reshape_copy{"_reshape_copy(Tensor self, SymInt[] size) -> Tensor", Plain,
                      [](const Tensor& x, const Shape& sizes) { return reshape(x, sizes); }};

const Op reshape_alias{
    "_reshape_alias(Tensor(a) self, SymInt[] size, SymInt[] stride) -> Tensor(a)", View | CopyForm,
    [](const Tensor& x, const Shape& sizes, const Shape& strides) {
      return as_strided(x, sizes, strides);
    }};

const Op lazy_clone{"_lazy_clone(Tensor self) -> Tensor", View,
                    [](const Tensor& x) { return clone(x); }};

const Op flatten_dense{"flatten_dense_tensors(Tensor[] tensors) -> Tensor", Plain, [](Tensors all) {
                         for (Tensor& x : all) x = flatten(x);
                         return cat(all, 0);
                       }};

const Op unflatten_dense{"unflatten_dense_tensors(Tensor flat, Tensor[] tensors) -> Tensor[]", View,
                         [](const Tensor& flat, Tensors all) {
                           Sym first = 0;
                           for (Tensor& x : all) {
                             x = view(narrow(flat, 0, first, x.numel()), x.sizes());
                             first += x.numel();
                           }
                           return all;
                         }};

const Op range{{factory_schema("range.step(Scalar start, Scalar end, Scalar step=1, *")},
               Plain,
               [](double start, double end, double step, std::optional<DType> dtype,
                  const std::optional<std::string>&, std::optional<Device>, std::optional<bool>) {
                 const double steps = (end - start) / step;
                 check(steps >= 0 && steps < 0x1p62, "cannot go from {} to {} in steps of {}",
                       start, end, step);
                 const Tensor positions = positions_along({static_cast<int64_t>(steps) + 1}, 0);
                 return cast_to(cast_to(positions, widest_float()) * step + start,
                                dtype.value_or(DType::Float32));
               }};

const Op masked_softmax{
    "_masked_softmax(Tensor self, Tensor mask, int? dim=None, int? mask_type=None) -> Tensor",
    Plain,
    [](const Tensor& x, const Tensor& mask, std::optional<int64_t> dim,
       std::optional<int64_t> kind) {
      check_dtype(mask, DType::Bool, "mask");
      const bool hides_keys = kind == 1 && mask.dim() == 2 && x.dim() == 4;
      const Tensor hidden = hides_keys ? unsqueeze(unsqueeze(mask, 1), 1) : mask;
      return softmax(where(expand(hidden, x.sizes()), -infinity, x), dim.value_or(-1));
    }};

const Op powsum{
    "linalg__powsum(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, "
    "ScalarType? "
    "dtype=None) -> Tensor",
    Plain,
    [](const Tensor& input, const Scalar& order, const std::optional<Ints>& dims, bool keepdim,
       std::optional<DType> dtype) {
      check_inexact(input);
      const Tensor x = abs(cast_to(input, dtype.value_or(input.dtype())));
      return cast_to(sum(pow(widen(x), order), dims, keepdim), x.dtype());
    }};

/// The exclusive or of the elements as 64-bit words, which is the parity of each bit's sum.
const Op hash_tensor{
    "hash_tensor(Tensor self, int[1] dim=[], *, bool keepdim=False, int mode=0) -> Tensor", Plain,
    [](const Tensor& x, const Ints& given, bool keepdim, int64_t mode) {
      check_real(x);
      check(mode == 0, "expected the mode 0, but got {}", mode);
      const Ints dims = given.empty() ? dim_range(0, x.dim()) : wrap_dims(given, x.dim());
      require(count_over(x, dims) > 0, "cannot hash no elements, but got sizes {}", x.sizes());
      const Tensor words = is_floating(x.dtype())
                               ? prim::bitcast(cast_to(x, DType::Float64), DType::Int64)
                               : cast_to(x, DType::Int64);
      const Tensor places = positions_along({64}, 0);
      const Tensor counts =
          reduce_over(ScalarOp::Add, bitwise_right_shift(unsqueeze(words, -1), places) & 1, dims);
      const Tensor hashes = sum(bitwise_left_shift(counts & 1, places), Ints{-1});
      return prim::bitcast(keepdim ? hashes : drop_dims(hashes, dims), DType::UInt64);
    }};

const Op float_power_{{"float_power_.Tensor(Tensor(a!) self, Tensor exponent) -> Tensor(a!)",
                       "float_power_.Scalar(Tensor(a!) self, Scalar exponent) -> Tensor(a!)"},
                      View | PerElement,
                      [](const Tensor& x, const Tensor& exponent) {
                        return call("aten.float_power_.Tensor_Tensor", {x, exponent});
                      }};

const Op data{"data(Tensor self) -> Tensor", View, [](const Tensor& x) { return detach(x); }};

const Op requires_grad{"requires_grad_(Tensor(a!) self, bool requires_grad=True) -> Tensor(a!)",
                       View, [](const Tensor& x, bool) { return x; }};

const Op pin_memory{"pin_memory(Tensor(a) self, Device? device=None) -> Tensor(a)", View,
                    [](const Tensor& x, const Argument&) { return clone(x); }};

const Op slice_inverse{
    "slice_inverse(Tensor(a) self, Tensor src, int dim=0, SymInt? start=None, SymInt? end=None, "
    "SymInt step=1) -> Tensor(a)",
    View | SeesStorage,
    [](const Tensor& x, const Tensor& whole, int64_t, const std::optional<Sym>&,
       const std::optional<Sym>&,
       const Sym&) { return as_strided(x, whole.sizes(), whole.strides(), whole.offset()); }};

const Op same_convolution{
    "_convolution_mode(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, str padding, "
    "SymInt[] dilation, SymInt groups) -> Tensor",
    View | AutocastNarrow,
    [](const Tensor& x, const Tensor& weight, const Argument& bias, const Argument& stride,
       const std::string& padding, const Argument& dilation, const Sym& groups) {
      check(weight.dim() >= 3 && weight.dim() <= 5,
            "expected a weight of 3 to 5 dimensions, but got {}", describe(weight));
      return call(fmt::format("aten.conv{}d.padding", weight.dim() - 2),
                  {x, weight, bias, stride, padding, dilation, groups});
    }};

const Op rrelu_with_noise{
    "rrelu_with_noise(Tensor self, Tensor(b!) noise, Scalar lower=0.125, Scalar "
    "upper=0.3333333333333333, bool training=False, Generator? generator=None) -> Tensor",
    Mutates,
    [](const Tensor& x, const Tensor& noise, double low, double high, bool training,
       const Argument& generator) {
      const auto results = call("aten.rrelu_with_noise_functional.default",
                                {x, noise, low, high, training, generator})
                               .to<Tensors>();
      if (training) store_result(noise, results[1]);
      return results[0];
    }};

}  // namespace
}  // namespace wick
