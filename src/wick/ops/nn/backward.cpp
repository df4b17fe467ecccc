// The operators that autograd emits, each as the gradient of its forward operator. Those that start
// from a saved result rather than from the input are in their families' files.
#include <map>

#include "wick/ops/convolution.h"
#include "wick/ops/creation.h"
#include "wick/ops/distances.h"
#include "wick/ops/pooling.h"
#include "wick/ops/reductions.h"
#include "wick/ops/resampling.h"
#include "wick/ops/scatter.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

/// The gradient is the first parameter. The forward operator takes its arguments from the others by
/// name; `input_size` or `input_sizes` stands for `self`.
struct Derived {
  std::string schema;
  std::string forward;
  /// The parameters to give the gradients of.
  std::vector<std::string> inputs{"self"};
};

Tensors gradients(const Derived& derived, const Schema& schema, const Argument::List& arguments) {
  const auto gradient = arguments[0].to<Tensor>();
  // The forward call has made its checks.
  std::map<std::string_view, Argument> given{{"unsafe", true}};
  for (size_t i = 1; i < arguments.size(); ++i) {
    const std::string& name = schema.parameters[i].name;
    given[name] = arguments[i];
    if (name.starts_with("input_size"))
      given["self"] = zeros(arguments[i].to<Shape>(), gradient.dtype());
  }
  Tensors inputs;
  for (const std::string& name : derived.inputs) inputs.push_back(given[name].to<Tensor>());
  const bool has_overload = derived.forward.find('.') != std::string::npos;
  const Operator* forward =
      find_operator("aten." + derived.forward + (has_overload ? "" : ".default"));
  invariant(forward != nullptr, "a backward operator has its forward");
  const autodiff::Tape tape(inputs, [&](const Tensors& copies) {
    for (size_t i = 0; i < copies.size(); ++i) given[derived.inputs[i]] = copies[i];
    Keywords keywords;
    for (const Parameter& parameter : forward->schema().parameters) {
      if (given.contains(parameter.name))
        keywords.emplace_back(parameter.name, given[parameter.name]);
    }
    return Tensors{(*forward)({}, keywords).to<Tensors>()[0]};
  });
  return tape.pull_back({gradient});
}

/// `lay_out` gives a result its memory order, from that and the call's arguments.
bool define(const std::vector<Derived>& family, Traits traits,
            Tensor (*lay_out)(const Tensor&, const Argument::List&) = nullptr) {
  for (const Derived& derived : family) {
    const Schema schema = Schema::parse(derived.schema);
    const auto definition = [=](const Argument::List& arguments) {
      Argument::List results;
      for (const Tensor& y : gradients(derived, schema, arguments))
        results.emplace_back(lay_out != nullptr ? lay_out(y, arguments) : y);
      return results.size() == 1 ? results[0] : Argument(results);
    };
    register_operator({schema, traits, definition, std::vector<bool>(schema.parameters.size())});
  }
  return true;
}

template <size_t Position>
Tensor in_format_of(const Tensor& y, const Argument::List& arguments) {
  return formatted(y, is_channels_last(arguments[Position].to<Tensor>()));
}

const bool activations = define(
    {
        {"gelu_backward(Tensor grad_output, Tensor self, *, str approximate=\"none\") -> Tensor",
         "gelu"},
        {"silu_backward(Tensor grad_output, Tensor self) -> Tensor", "silu"},
        {"mish_backward(Tensor grad_output, Tensor self) -> Tensor", "mish"},
        {"hardshrink_backward(Tensor grad_out, Tensor self, Scalar lambd) -> Tensor", "hardshrink"},
        {"softshrink_backward(Tensor grad_output, Tensor self, Scalar lambd) -> Tensor",
         "softshrink"},
        {"hardsigmoid_backward(Tensor grad_output, Tensor self) -> Tensor", "hardsigmoid"},
        {"hardswish_backward(Tensor grad_output, Tensor self) -> Tensor", "hardswish"},
        {"hardtanh_backward(Tensor grad_output, Tensor self, Scalar min_val, Scalar max_val) -> "
         "Tensor",
         "hardtanh"},
        {"leaky_relu_backward(Tensor grad_output, Tensor self, Scalar negative_slope, bool "
         "self_is_result) -> Tensor",
         "leaky_relu"},
        {"log_sigmoid_backward(Tensor grad_output, Tensor self, Tensor buffer) -> Tensor",
         "log_sigmoid"},
        {"logit_backward(Tensor grad_output, Tensor self, float? eps=None) -> Tensor", "logit"},
        {"softplus_backward(Tensor grad_output, Tensor self, Scalar beta, Scalar threshold) -> "
         "Tensor",
         "softplus"},
    },
    Elementwise);

const bool gates = define(
    {{"glu_backward(Tensor grad_output, Tensor self, int dim) -> Tensor", "glu"}}, InheritOrder);

const bool losses = define(
    {
        {"mse_loss_backward(Tensor grad_output, Tensor self, Tensor target, int reduction) -> "
         "Tensor",
         "mse_loss"},
        {"smooth_l1_loss_backward(Tensor grad_output, Tensor self, Tensor target, int reduction, "
         "float beta) -> Tensor",
         "smooth_l1_loss"},
        {"huber_loss_backward(Tensor grad_output, Tensor self, Tensor target, int reduction, float "
         "delta) -> Tensor",
         "huber_loss"},
        {"soft_margin_loss_backward(Tensor grad_output, Tensor self, Tensor target, int reduction) "
         "-> Tensor",
         "soft_margin_loss"},
        {"binary_cross_entropy_backward(Tensor grad_output, Tensor self, Tensor target, Tensor? "
         "weight=None, int reduction=1) -> Tensor",
         "binary_cross_entropy"},
        {"nll_loss_backward(Tensor grad_output, Tensor self, Tensor target, Tensor? weight, int "
         "reduction, SymInt ignore_index, Tensor total_weight) -> Tensor",
         "nll_loss"},
        {"nll_loss2d_backward(Tensor grad_output, Tensor self, Tensor target, Tensor? weight, int "
         "reduction, SymInt ignore_index, Tensor total_weight) -> Tensor",
         "nll_loss"},
        {"multi_margin_loss_backward(Tensor grad_output, Tensor self, Tensor target, Scalar p, "
         "Scalar margin, Tensor? weight=None, int reduction=1) -> Tensor",
         "multi_margin_loss"},
        {"multilabel_margin_loss_backward(Tensor grad_output, Tensor self, Tensor target, int "
         "reduction, Tensor is_target) -> Tensor",
         "multilabel_margin_loss"},
        {"_pdist_backward(Tensor grad_output, Tensor self, float p, Tensor pdist) -> Tensor",
         "pdist"},

    },
    KeepOrder);

const bool views = define(
    {
        {"select_backward(Tensor grad_output, SymInt[] input_sizes, int dim, SymInt index) -> "
         "Tensor",
         "select.int"},
        {"slice_backward(Tensor grad_output, SymInt[] input_sizes, int dim, SymInt start, SymInt "
         "end, SymInt step) -> Tensor",
         "slice.Tensor"},
        {"diagonal_backward(Tensor grad_output, SymInt[] input_sizes, int offset, int dim1, int "
         "dim2) -> Tensor",
         "diagonal"},
    },
    Plain);

std::vector<Derived> over_images() {
  std::vector<Derived> family;
  const auto add = [&](const std::string& name, const std::string& parameters) {
    family.push_back(
        {fmt::format("{}_backward(Tensor grad_output, {}) -> Tensor", name, parameters), name});
  };
  for (const int rank : {1, 2, 3}) {
    for (const char* border : {"reflection", "replication"})
      add(fmt::format("{}_pad{}d", border, rank),
          fmt::format("Tensor self, SymInt[{}] padding", 2 * rank));
    if (rank == 1) continue;
    add(fmt::format("avg_pool{}d", rank),
        fmt::format("Tensor self, int[{0}] kernel_size, int[{0}] stride, int[{0}] padding, bool "
                    "ceil_mode, bool count_include_pad, int? divisor_override",
                    rank));
  }
  return family;
}

std::vector<Derived> resamplings() {
  std::vector<Derived> family;
  for (const std::string_view name :
       {"upsample_nearest1d", "upsample_nearest2d", "upsample_nearest3d",
        "_upsample_nearest_exact1d", "_upsample_nearest_exact2d", "_upsample_nearest_exact3d",
        "upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d", "upsample_bicubic2d",
        "_upsample_bilinear2d_aa", "_upsample_bicubic2d_aa", "_upsample_lanczos2d_aa"}) {
    const int rank = name[name.find_first_of("123")] - '0';
    family.push_back(
        {fmt::format("{}_backward(Tensor grad_output, SymInt[{}] output_size, SymInt[{}] "
                     "input_size, {}{}) -> Tensor",
                     name, rank, rank + 2,
                     name.find("nearest") == std::string_view::npos ? "bool align_corners, " : "",
                     scale_parameters(rank)),
         std::string(name)});
  }
  return family;
}

const bool resampled =
    define(resamplings(), KeepOrder, [](const Tensor& y, const Argument::List& arguments) {
      return y.dim() == 5 ? formatted(y, false) : in_format_of<0>(y, arguments);
    });
const bool images = define(over_images(), KeepOrder, in_format_of<1>);

const bool attention = define(
    {{"_scaled_dot_product_flash_attention_for_cpu_backward(Tensor grad_out, Tensor query, Tensor "
      "key, Tensor value, Tensor out, Tensor logsumexp, float dropout_p, bool is_causal, *, "
      "Tensor? attn_mask=None, float? scale=None) -> (Tensor grad_query, Tensor grad_key, Tensor "
      "grad_value)",
      "_scaled_dot_product_flash_attention_for_cpu",
      {"query", "key", "value"}}},
    KeepOrder,
    [](const Tensor& y, const Argument::List&) { return prim::with_order(y, {0, 2, 1, 3}); });

const bool segments = define(
    {{"_segment_reduce_backward(Tensor grad, Tensor output, Tensor data, str reduce, *, Tensor? "
      "lengths=None, Tensor? offsets=None, int axis=0, Scalar? initial=None) -> Tensor",
      "segment_reduce",
      {"data"}}},
    Plain);

// The rest have parameters that their forward operators do not share.

const Op unfold_backward{
    "unfold_backward(Tensor grad_in, SymInt[] input_sizes, int dim, int size, int step) -> Tensor",
    Plain, [](const Tensor& gradient, const Shape& sizes, int64_t dim, int64_t size, int64_t step) {
      const auto windows = [&](const Tensor& x) { return unfold(x, dim, size, step); };
      const Tensor x = zeros(sizes, gradient.dtype());
      // A traced `istft` gives one gradient for a whole batch.
      return autodiff::pull_back(expand(gradient, windows(x).sizes()), x, windows);
    }};

const Op masked_scatter_backward{
    "masked_scatter_backward(Tensor grad_output, Tensor mask, SymInt[] sizes) -> Tensor", Plain,
    [](const Tensor& gradient, const Tensor& mask, const Shape& sizes) {
      return autodiff::pull_back(
          gradient, zeros(sizes, gradient.dtype()),
          [&](const Tensor& source) { return masked_scatter(zeros_like(gradient), mask, source); });
    }};

const Op cdist_backward{
    "_cdist_backward(Tensor grad_output, Tensor x1, Tensor x2, float p, Tensor cdist) -> Tensor",
    Plain,
    [](const Tensor& gradient, const Tensor& x, const Tensor& y, double p,
       const Tensor& /*distances*/) {
      check_least_rank(gradient, 2, "grad_output");
      const Tensor each = expand(x, replaced(gradient.sizes(), gradient.dim() - 1, x.size(-1)));
      return autodiff::pull_back(gradient, each,
                                 [&](const Tensor& rows) { return cdist(rows, y, p); });
    }};

Tensor adaptive_avg_pool_backward(int64_t rank, const Tensor& gradient, const Tensor& x) {
  check_least_rank(gradient, rank, "grad_output");
  const auto forward = [&](const Tensor& image) {
    return (rank == 2 ? adaptive_avg_pool2d : adaptive_avg_pool3d)(image,
                                                                   last(gradient.sizes(), rank));
  };
  return formatted(autodiff::pull_back(gradient, x, forward),
                   x.dim() == rank + 2 && is_channels_last(x));
}

constexpr auto adaptive_schema =
    "_adaptive_avg_pool#d_backward(Tensor grad_output, Tensor self) -> Tensor";
const auto adaptive_avg_pool2d_backward = ranked<2, adaptive_avg_pool_backward>(adaptive_schema);
const auto adaptive_avg_pool3d_backward = ranked<3, adaptive_avg_pool_backward>(adaptive_schema);

/// Those that an `output_mask` does not want are None.
std::vector<OptionalTensor> masked(const Tensors& all, const std::vector<bool>& wanted) {
  check(wanted.size() == all.size(), "expected an output_mask of {} flags, but got {}", all.size(),
        wanted.size());
  std::vector<OptionalTensor> results(all.size());
  for (size_t i = 0; i < all.size(); ++i)
    results[i] = wanted[i] ? OptionalTensor(all[i]) : std::nullopt;
  return results;
}

std::string grid_schema(int rank) {
  return fmt::format(
      "grid_sampler_{}d_backward(Tensor grad_output, Tensor input, Tensor grid, int "
      "interpolation_mode, int padding_mode, bool align_corners, bool[2] output_mask) -> (Tensor, "
      "Tensor)",
      rank);
}

const Op grid_sampler_backward{
    {grid_schema(2), grid_schema(3)},
    Plain,
    [](const Tensor& gradient, const Tensor& x, const Tensor& grid, int64_t interpolation,
       int64_t padding, bool align_corners, std::vector<bool> wanted) {
      const auto forward = [&](const Tensors& t) {
        return Tensors{grid_sampler(t[0], t[1], interpolation, padding, align_corners)};
      };
      if (!wanted.empty()) wanted.back() = true;  // ATen always gives the grid's.
      return masked(autodiff::Tape({x, grid}, forward).pull_back({gradient}), wanted);
    }};

const Op convolution_backward{
    "convolution_backward(Tensor grad_output, Tensor input, Tensor weight, SymInt[]? bias_sizes, "
    "SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, SymInt[] "
    "output_padding, SymInt groups, bool[3] output_mask) -> (Tensor, Tensor, Tensor)",
    KeepOrder,
    [](const Tensor& gradient, const Tensor& x, const Tensor& weight,
       const Argument& /*bias_sizes*/, const Ints& stride, const Shape& padding,
       const Ints& dilation, bool is_transposed, const Shape& output_padding, int64_t groups,
       const std::vector<bool>& wanted) {
      const auto forward = [&](const Tensors& t) {
        return Tensors{convolution(t[0], t[1], {}, stride, padding, dilation, is_transposed,
                                   output_padding, groups)};
      };
      Tensors all = autodiff::Tape({x, weight}, forward).pull_back({gradient});
      for (Tensor& y : all) y = formatted(y, is_channels_last(x) || is_channels_last(weight));
      return masked(joined(all, {sum(gradient, erased(dim_range(0, x.dim()), 1))}), wanted);
    }};

}  // namespace
}  // namespace wick
