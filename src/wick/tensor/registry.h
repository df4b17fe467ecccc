// The part of the registry that is not public.
#pragma once

#include "wick/tensor/operator.h"

namespace wick {

/// Outside ATen it takes the place of wick's own, which may be newer than the program that defines
/// it.
void register_custom_operator(Operator overload);

}  // namespace wick
