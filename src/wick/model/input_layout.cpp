#include "wick/model/input_layout.h"

#include <ranges>

#include "wick/base/element.h"
#include "wick/runtime/devices/accelerator.h"

namespace wick::model {

bool is_converted(DType given, DType input) {
  const bool widens = is_integer(given) && given != DType::UInt64 && input == DType::Int64;
  return given != input && (widens || (is_floating(given) && is_floating(input)));
}

bool lies_in_order(const Tensor& tensor, const DimOrder& order) {
  int64_t count = 1;
  bool dense = true;
  for (const int64_t dim : std::views::reverse(order)) {
    const int64_t size = tensor.sizes()[dim].value();
    dense &= size == 1 || tensor.strides()[dim].is(count);
    count *= size;
  }
  return dense || count == 0;
}

Tensor empty_in_order(const Tensor& tensor, const DimOrder& order) {
  const int64_t bytes = tensor.numel().value() * size_of(tensor.dtype());
  const Device device = is_accelerator(tensor.device()) ? tensor.device() : Device::Cpu;
  return {std::make_shared<Storage>(Storage{device, bytes, runtime::allocate_on(device, bytes)}),
          tensor.dtype(), tensor.sizes(), dense_strides(tensor.sizes(), order)};
}

Tensor number_tensor(const Scalar& number) {
  if (!number.is_constant()) return number;
  const DType dtype = number.dtype();
  if (is_complex(dtype)) {
    const std::complex<double> value = number.to_complex();
    return Tensor::copy_of(&value, dtype, {});
  }
  const uint64_t bits = is_floating(dtype) ? Element::from_double(number.to_double(), dtype).bits()
                                           : Element::from_int(number.to_int(), dtype).bits();
  return Tensor::copy_of(&bits, dtype, {});
}

}  // namespace wick::model
