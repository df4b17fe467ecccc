#include "wick/model/wide_integers.h"

#include <algorithm>
#include <array>

#include "wick/base/error.h"

namespace wick::model {
namespace {

bool is_inexact(DType dtype) { return is_floating(dtype) || is_complex(dtype); }

std::vector<DType> dtypes_of(const Keywords& arguments) {
  std::vector<DType> dtypes;
  for (const auto& [name, argument] : arguments) {
    if (const auto* number = argument.get_if<Scalar>()) dtypes.push_back(number->dtype());
    if (const auto* tensor = argument.get_if<Tensor>(); tensor != nullptr && tensor->defined())
      dtypes.push_back(tensor->dtype());
  }
  return dtypes;
}

/// PyTorch casts an operand of binary arithmetic, which wraps. It checks any other number.
bool is_cast(const Schema& schema, std::string_view name) {
  const size_t position = name == "self" ? 0 : 1;
  return (name == "self" || name == "other") && position < schema.parameters.size() &&
         schema.parameters[position].name == name;
}

}  // namespace

Scalar wide_argument(const formats::Operand::Wide& wide, const Schema& schema,
                     std::string_view name, const Keywords& others, std::optional<DType> result) {
  std::vector<DType> dtypes = dtypes_of(others);
  if (result) dtypes.push_back(*result);
  if (result != DType::UInt64 && std::ranges::any_of(dtypes, is_inexact)) return wide.nearest;
  if (!wide.bits || !(std::ranges::count(dtypes, DType::UInt64) > 0 || is_cast(schema, name)))
    refuse_wide(wide);
  return static_cast<int64_t>(*wide.bits);
}

Scalar wide_operand(const formats::Operand::Wide& wide, std::string_view function,
                    const std::vector<Scalar>& others) {
  constexpr auto give_no_integer =
      std::to_array<std::string_view>({"truediv", "eq", "ne", "lt", "le", "gt", "ge"});
  const std::string_view name = function.substr(function.rfind('.') + 1);
  if (std::ranges::count(give_no_integer, name) == 0 &&
      std::ranges::none_of(others, is_inexact, &Scalar::dtype))
    refuse_wide(wide);
  return wide.nearest;
}

void refuse_wide(const formats::Operand::Wide& wide) {
  fail<UnsupportedError>("expected an integer that fits in int64, but got {}",
                         wide.bits ? std::to_string(*wide.bits) : fmt::format("{}", wide.nearest));
}

}  // namespace wick::model
