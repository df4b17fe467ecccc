// The casts that an autocast region implies. Export records the region, but not the casts in it.
#pragma once

#include "wick/tensor/operator.h"

namespace wick::model {

/// Casts an operator's tensor arguments as autocast did, given the dtype that the result had then.
void apply_autocast(const Operator& overload, DType result, Keywords& arguments);

}  // namespace wick::model
