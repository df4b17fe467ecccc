// Python's integers from 2^63 on, which PyTorch takes as long as uint64 holds them.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>

#include "wick/tensor/tensor.h"

namespace wick::python {

inline std::optional<uint64_t> as_wide_integer(nanobind::handle object) {
  uint64_t value = 0;
  if (!PyLong_Check(object.ptr()) || !nanobind::try_cast(object, value) || value <= INT64_MAX)
    return std::nullopt;
  return value;
}

/// Beside a tensor of floats such an integer acts as a float. Nothing in any other case.
inline std::optional<double> as_float_beside(nanobind::handle other, nanobind::handle object) {
  const std::optional<uint64_t> value = as_wide_integer(object);
  if (!value || !other || !nanobind::isinstance<Tensor>(other)) return std::nullopt;
  const DType dtype = nanobind::cast<const Tensor&>(other).dtype();
  if (!is_floating(dtype) && !is_complex(dtype)) return std::nullopt;
  return static_cast<double>(*value);
}

}  // namespace wick::python
