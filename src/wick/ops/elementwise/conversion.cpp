#include "wick/ops/conversion.h"

#include "wick/ops/support.h"
#include "wick/ops/views.h"
#include "wick/tensor/forms.h"
#include "wick/tensor/trace.h"
#include "wick/tensor/transfer.h"

namespace wick {
namespace {

using Layout = std::optional<std::string>;

const Op to_copy{
    "_to_copy(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, "
    "bool? pin_memory=None, bool non_blocking=False, MemoryFormat? memory_format=None) -> Tensor",
    KeepOrder | PerElement,
    [](const Tensor& x, std::optional<DType> dtype, const Layout& layout,
       std::optional<Device> device, std::optional<bool> pin_memory, bool /*non_blocking*/,
       const MemoryFormat& format) {
      const TensorOptions options(dtype, layout, device, pin_memory, format);
      return prim::with_order(cast_to(x, options.dtype_or(x.dtype())), options.order_for(x));
    }};

bool suggests(const Tensor& x, const MemoryFormat& format) {
  if (!format || format == "preserve_format") return true;
  return format_order(x, format) ==
         (is_channels_last(x) ? channels_last_order(x.dim()) : dim_range(0, x.dim()));
}

Tensor convert(const Tensor& x, std::optional<DType> dtype, const Layout& layout,
               std::optional<Device> device, bool copy, const MemoryFormat& format) {
  const Device place = device.value_or(x.device());
  const bool alike = dtype.value_or(x.dtype()) == x.dtype() &&
                     layout.value_or("strided") == "strided" && suggests(x, format);
  if (alike && place == x.device() && !copy) return x;
  const bool only_moves = alike && place != x.device() && place != Device::Meta &&
                          x.storage()->buffer && !Trace::active() && is_dense(x, memory_order(x));
  return only_moves ? copy_of(x, place) : to_copy(x, dtype, layout, device, {}, false, format);
}

const Op to_dtype_layout{
    "to.dtype_layout(Tensor(a) self, *, ScalarType? dtype=None, Layout? layout=None, "
    "Device? device=None, bool? pin_memory=None, bool non_blocking=False, bool copy=False, "
    "MemoryFormat? memory_format=None) -> Tensor(a)",
    View | PerElement,
    [](const Tensor& x, std::optional<DType> dtype, const Layout& layout,
       std::optional<Device> device, std::optional<bool> /*pin_memory*/, bool /*non_blocking*/,
       bool copy,
       const MemoryFormat& format) { return convert(x, dtype, layout, device, copy, format); }};

const Op to_device_dtype{
    "to.device(Tensor(a) self, Device device, ScalarType dtype, bool non_blocking=False, "
    "bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)",
    View | PerElement,
    [](const Tensor& x, Device device, DType dtype, bool /*non_blocking*/, bool copy,
       const MemoryFormat& format) { return convert(x, dtype, {}, device, copy, format); }};

const Op to_other{
    "to.other(Tensor(a) self, Tensor other, bool non_blocking=False, bool copy=False, "
    "MemoryFormat? memory_format=None) -> Tensor(a)",
    View,
    [](const Tensor& x, const Tensor& other, bool /*non_blocking*/, bool copy,
       const MemoryFormat& format) {
      return convert(x, other.dtype(), {}, other.device(), copy, format);
    }};

const Op type_as{"type_as(Tensor self, Tensor other) -> Tensor", View,
                 [](const Tensor& x, const Tensor& other) { return to_other(x, other); }};

const Op common_dtype{"promote_types(ScalarType type1, ScalarType type2) -> ScalarType", View,
                      [](DType a, DType b) { return promote_types(a, b); }};

const Op lift_fresh_copy{"lift_fresh_copy(Tensor self) -> Tensor", Plain,
                         [](const Tensor& x) { return x; }};

Tensor conformed(const Tensor& source, const Tensor& destination) {
  return expand(cast_to(source, destination.dtype()), destination.sizes());
}

const Op functional_copy{"copy(Tensor self, Tensor src, bool non_blocking=False) -> Tensor",
                         KeepOrder | PerElement,
                         [](const Tensor& x, const Tensor& source, bool /*non_blocking*/) {
                           return ordered_like(conformed(source, x), x);
                         }};

}  // namespace

const decltype(to) to{
    "to.dtype(Tensor(a) self, ScalarType dtype, bool non_blocking=False, bool copy=False, "
    "MemoryFormat? memory_format=None) -> Tensor(a)",
    View | PerElement,
    [](const Tensor& x, DType dtype, bool /*non_blocking*/, bool copy, const MemoryFormat& format) {
      return convert(x, dtype, {}, {}, copy, format);
    }};

const decltype(to_device) to_device{
    "to.prim_Device(Tensor(a) self, Device? device, ScalarType? dtype=None, "
    "bool non_blocking=False, bool copy=False) -> Tensor(a)",
    View | PerElement,
    [](const Tensor& x, std::optional<Device> device, std::optional<DType> dtype,
       bool /*non_blocking*/, bool copy) { return convert(x, dtype, {}, device, copy, {}); }};

const decltype(clone) clone{"clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor",
                            KeepOrder | PerElement,
                            [](const Tensor& x, const MemoryFormat& format) {
                              return prim::with_order(x, format_order(x, format));
                            }};

const decltype(contiguous) contiguous{
    "contiguous(Tensor(a) self, *, MemoryFormat memory_format=contiguous_format) -> Tensor(a)",
    View | PerElement, [](const Tensor& x, const MemoryFormat& given) {
      const MemoryFormat format = given.value_or("contiguous_format");
      return is_dense(x, format_order(x, format)) ? x : clone(x, format);
    }};

const decltype(copy_) copy_{
    "copy_(Tensor(a!) self, Tensor src, bool non_blocking=False) -> Tensor(a!)",
    Mutates | PerElement, [](const Tensor& x, const Tensor& source, bool /*non_blocking*/) {
      check(overlap_of(x, source) != Overlap::Partial,
            "the source partly overlaps the destination; clone it first");
      return store_result(x, conformed(source, x));
    }};

}  // namespace wick
