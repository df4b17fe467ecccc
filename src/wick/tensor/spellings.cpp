#include "wick/tensor/spellings.h"

#include <algorithm>
#include <array>
#include <ranges>

namespace wick {
namespace {

struct Synonym {
  std::string_view name;
  std::string_view synonym;
};

// clang-format off
constexpr auto synonyms = std::to_array<Synonym>({
    {"abs", "absolute"}, {"acos", "arccos"}, {"acosh", "arccosh"}, {"asin", "arcsin"},
    {"asinh", "arcsinh"}, {"atan", "arctan"}, {"atan2", "arctan2"}, {"atanh", "arctanh"},
    {"cat", "concat"}, {"cat", "concatenate"}, {"clamp", "clip"}, {"digamma", "special_digamma"},
    {"digamma", "special_psi"}, {"div", "divide"}, {"div", "true_divide"}, {"erf", "special_erf"},
    {"erfc", "special_erfc"}, {"erfinv", "special_erfinv"}, {"exp2", "special_exp2"},
    {"expm1", "special_expm1"}, {"ge", "greater_equal"}, {"gt", "greater"}, {"i0", "special_i0"},
    {"i0", "special_modified_bessel_i0"}, {"igamma", "special_gammainc"},
    {"igammac", "special_gammaincc"}, {"le", "less_equal"}, {"lgamma", "special_gammaln"},
    {"log1p", "special_log1p"}, {"logit", "special_logit"}, {"logsumexp", "special_logsumexp"},
    {"lt", "less"}, {"matmul", "linalg_matmul"}, {"movedim", "moveaxis"}, {"mul", "multiply"},
    {"mvlgamma", "special_multigammaln"}, {"ne", "not_equal"}, {"neg", "negative"},
    {"outer", "ger"}, {"polygamma", "special_polygamma"}, {"sigmoid", "special_expit"},
    {"sinc", "special_sinc"}, {"special_i1", "special_modified_bessel_i1"},
    {"trapezoid", "trapz"}, {"trunc", "fix"}, {"vstack", "row_stack"},
    {"linalg_eigvals", "_linalg_eigvals"},
    {"logcumsumexp", "_logcumsumexp"}, {"stack", "_stack"},
    {"chunk", "unsafe_chunk"}, {"split", "unsafe_split"}, {"split_with_sizes", "unsafe_split_with_sizes"}, {"sub", "subtract"}});
// clang-format on

/// An `out` form that is not named "out" after the default overload or "X_out" after overload X,
/// or whose parameters are not "out", the results' names or "out0", "out1" and so on.
struct Irregular {
  std::string_view functional;
  /// Empty where ATen has no such form, and the regular name is another's.
  std::string_view overload;
  std::string_view parameters;
};

// clang-format off
constexpr auto irregulars = std::to_array<Irregular>({
    {"_batch_norm_with_update", ""},
    {"_fake_quantize_per_tensor_affine_cachemask_tensor_qparams", "out", "out0 out1"},
    {"_fused_moving_avg_obs_fq_helper", "out", "out0 out1"},
    {"_fused_moving_avg_obs_fq_helper_functional", ""}, {"_native_batch_norm_legit", ""},
    {"_native_batch_norm_legit.no_stats", "no_stats_out", "out save_mean save_invstd"},
    {"_softmax_backward_data", "out", "grad_input"}, {"adaptive_max_pool2d", "out", "out indices"},
    {"adaptive_max_pool3d", "out", "out indices"}, {"add.Tensor", "out"}, {"all", "all_out"},
    {"all.dim", "out"}, {"any", "all_out"}, {"any.dim", "out"}, {"arange.start", ""},
    {"arange.start_step", "start_out"}, {"copysign.Tensor", "out"},
    {"div.Tensor", "out"}, {"div.Tensor_mode", "out_mode"}, {"empty.memory_format", "out"},
    {"fake_quantize_per_channel_affine_cachemask", "out", "out0 out1"},
    {"fake_quantize_per_tensor_affine_cachemask", "out", "out0 out1"},
    {"fractional_max_pool2d", "output", "output indices"},
    {"fractional_max_pool3d", "output", "output indices"}, {"geqrf", "a"}, {"kthvalue", "values"},
    {"ldexp.Tensor", "out"}, {"linalg_cholesky_ex", "L"},
    {"linalg_eigh", "eigvals", "eigvals eigvecs"}, {"linalg_inv_ex", "inverse"},
    {"linalg_matrix_rank.tol_tensor", "out_tol_tensor"},
    {"linalg_pinv.rcond_tensor", "out_rcond_tensor"}, {"linalg_svd", "U"}, {"max", "unary_out"},
    {"max.dim", "dim_max", "max max_values"}, {"max.other", "out"},
    {"max_pool2d_with_indices", "out", "out indices"},
    {"max_pool3d_with_indices", "out", "out indices"},
    {"mean", "dtype_out"},
    {"mean.dim", "out"}, {"median.dim", "dim_values"}, {"min", "unary_out"},
    {"min.dim", "dim_min", "min min_indices"}, {"min.other", "out"}, {"mode", "values"},
    {"mul.Tensor", "out"}, {"nanmedian.dim", "dim_values"},
    {"native_batch_norm", "out", "out save_mean save_invstd"}, {"nll_loss2d_forward", "output"},
    {"nll_loss_forward", "output"}, {"norm.ScalarOpt_dim", "out"},
    {"norm.ScalarOpt_dim_dtype", "dtype_out"}, {"prod.dim_int", "int_out"}, {"sort", "values"},
    {"sort.stable", "values_stable"}, {"std", ""}, {"std.dim", "out"}, {"sub.Tensor", "out"},
    {"sum.dim_IntList", "IntList_out"}, {"svd", "U"}, {"topk", "values"},
    {"triangular_solve", "X", "X M"}, {"var", ""}, {"var.dim", "out"},
    {"xlogy.Scalar_Other", "OutScalar_Other"}, {"xlogy.Scalar_Self", "OutScalar_Self"},
    {"xlogy.Tensor", "OutTensor"}});
// clang-format on

}  // namespace

std::vector<std::string_view> synonyms_of(std::string_view name) {
  std::vector<std::string_view> found;
  for (const Synonym& entry : synonyms) {
    if (entry.name == name) found.push_back(entry.synonym);
  }
  return found;
}

OutSpelling out_spelling(const Schema& functional) {
  const bool is_default = functional.overload == "default";
  OutSpelling spelling{is_default ? "out" : functional.overload + "_out"};
  const std::string name =
      is_default ? functional.name : functional.name + "." + functional.overload;
  if (const auto* found = std::ranges::find(irregulars, name, &Irregular::functional);
      found != irregulars.end()) {
    spelling.overload = found->overload;
    for (const auto word : std::views::split(found->parameters, ' '))
      spelling.parameters.emplace_back(word.begin(), word.end());
    if (!spelling.parameters.empty()) return spelling;
  }
  const std::vector<std::string_view> results = functional.results();
  // ATen has too many spellings for the `out` of a gradient, which autograd never calls.
  if (name.ends_with("_backward")) return {};
  for (size_t i = 0; i < results.size(); ++i) {
    const size_t space = results[i].find(' ');
    if (results.size() > 1 && space != std::string_view::npos) {
      spelling.parameters.emplace_back(results[i].substr(space + 1));
    } else {
      spelling.parameters.push_back(results.size() == 1 ? "out" : fmt::format("out{}", i));
    }
  }
  return spelling;
}

}  // namespace wick
