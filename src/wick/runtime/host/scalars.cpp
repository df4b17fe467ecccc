// Between tensors and symbols.
#include "wick/runtime/host/scalars.h"

#include "wick/base/error.h"
#include "wick/runtime/host/routines.h"

namespace wick::runtime {

int64_t symbol_value(const Element& element) {
  const DType dtype = element.dtype();
  check<UnsupportedError>(dtype != DType::UInt64 || element.to_int() >= 0,
                          "expected an integer that fits in int64, but got {}", element);
  return static_cast<int64_t>(
      element.to(is_floating(dtype) ? DType::Float64 : DType::Int64).bits());
}

Routines scalar_routines() {
  return {// The symbol that gets the one element.
          {"item",
           [](HostCall& call) {
             const HostArray& x = call.inputs[0];
             call.bindings.bind(call.attributes[0].number(),
                                symbol_value(Element::load(x.data, 0, x.dtype)));
           }},
          // A symbol, and the expression whose value it gets.
          {"bind",
           [](HostCall& call) {
             call.bindings.bind(call.attributes[0].number(),
                                call.bindings.evaluate(call.attributes[1].number()));
           }},
          // The error if the one bool is false.
          {"check", [](HostCall& call) {
             check(*static_cast<const bool*>(call.inputs[0].data), "{}", call.attributes[0].text());
           }}};
}

}  // namespace wick::runtime
