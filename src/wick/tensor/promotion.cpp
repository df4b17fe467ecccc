#include "wick/tensor/promotion.h"

#include <array>

#include "wick/base/error.h"

namespace wick {
namespace {

/// A number counts as the default dtype of its category.
DType standing_of(const Tensor& operand) {
  if (operand.is_number() && operand.dtype() == DType::Float64) return DType::Float32;
  if (operand.is_number() && operand.dtype() == DType::Complex128) return DType::Complex64;
  return operand.dtype();
}

DType combine(DType stronger, DType weaker) {
  if (category(weaker) <= category(stronger)) return stronger;
  if (is_complex(weaker) && is_floating(stronger)) return promote_types(stronger, DType::Complex64);
  return is_complex(weaker) ? weaker : promote_types(stronger, weaker);
}

}  // namespace

DType result_type(std::span<const Tensor> operands) {
  // Numbers, 0-d tensors, and the rest.
  std::array<std::optional<DType>, 3> groups;
  for (const Tensor& operand : operands) {
    std::optional<DType>& group =
        groups.at((operand.is_number() ? 0 : 1) + (operand.dim() > 0 ? 1 : 0));
    group = promote_types(group.value_or(standing_of(operand)), standing_of(operand));
  }
  std::optional<DType> result;
  for (const std::optional<DType>& group : groups) {
    if (group) result = result ? combine(*group, *result) : *group;
  }
  if (!result) fail("expected at least one tensor");
  return *result;
}

}  // namespace wick
