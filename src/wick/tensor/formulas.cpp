#include "wick/tensor/formulas.h"

#include "wick/tensor/recorder.h"

namespace wick::prim {

std::optional<Sym> formula_of(const Tensor& x) {
  Recorder& recorder = Recorder::current();
  const auto* iota = recorder.graph[recorder.read(x)].as<ir::Iota>();
  return iota != nullptr ? std::optional(iota->value) : std::nullopt;
}

}  // namespace wick::prim
