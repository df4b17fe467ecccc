// The in-place, copying and `out` forms of an operator, made from its functional form.
#pragma once

#include <optional>

#include "wick/tensor/operator.h"

namespace wick {

/// Each is absent if the operator has no such form. The operator must outlive them.
std::optional<Operator> in_place_form(const Operator& functional);
std::optional<Operator> copy_form(const Operator& view);
std::optional<Operator> out_form(const Operator& functional);

enum class Overlap : uint8_t { None, Partial, Full };

/// As far as ATen looks: `None` unless both are dense and known to share memory.
Overlap overlap_of(const Tensor& a, const Tensor& b);

/// A view with these sizes and strides that starts where `x` does; absent unless it surely fits.
std::optional<Tensor> resized_in_storage(const Tensor& x, const Shape& sizes, const Shape& strides);

}  // namespace wick
