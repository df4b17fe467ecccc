#include "wick/model/autocast.h"

#include <algorithm>
#include <array>

#include "wick/ops/conversion.h"

namespace wick::model {
namespace {

/// Whether autocast runs this operator, or the ones that it is made of, in low precision.
bool is_product(std::string_view name) {
  constexpr auto products = std::to_array<std::string_view>({
      "addbmm",
      "addmm",
      "addmv",
      "addr",
      "baddbmm",
      "bmm",
      "einsum",
      "inner",
      "linalg_matmul",
      "linalg_multi_dot",
      "linalg_vecdot",
      "linear",
      "matmul",
      "mm",
      "mv",
      "prelu",
      "scaled_dot_product_attention",
      "tensordot",
  });
  return name.starts_with("conv") || std::ranges::count(products, name) > 0;
}

}  // namespace

// Which operators run in float32 depends on the device, but the recorded result tells: widening is
// exact, so it does no harm to an operator that would have promoted to float32 anyway.
void apply_autocast(const Operator& overload, DType result, Keywords& arguments) {
  const bool narrows = is_half(result) && is_product(overload.schema().name);
  const bool widens = real_type(result) == DType::Float32 && overload.schema().name != "view";
  if (!narrows && !widens) return;
  const auto cast = [&](const Argument& argument) -> Argument {
    const auto* tensor = argument.get_if<Tensor>();
    if (tensor == nullptr || compute_type(tensor->dtype()) != DType::Float32) return argument;
    return to(*tensor, real_type(result));
  };
  for (auto& [name, argument] : arguments) argument = map_leaves(argument, cast);
}

}  // namespace wick::model
