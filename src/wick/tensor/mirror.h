// Mirrored views, for code that takes a real tensor's memory as it lies.
#pragma once

#include "wick/tensor/tensor.h"

namespace wick {

/// The same values with the same strides in a new storage, in a view that is mirrored or not.
Tensor copy_mirrored(const Tensor& x, bool is_mirrored);

/// Gives `x` the values that such a copy of it now has.
void copy_back(const Tensor& x, const Tensor& copy);

/// Spells out a mirrored CPU tensor among its storage's reflections, and gives the address.
void* reflection_of(const Tensor& x);

}  // namespace wick
