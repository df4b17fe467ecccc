// Results that are views of something much larger.
#pragma once

#include "wick/tensor/argument.h"

namespace wick::model {

/// Inside a trace: a result that is a small run of a temporary, such as the last of a prompt's
/// scores, gets a storage of its own, so that the rest need not be computed. Its strides stay.
Argument::List trimmed(Argument::List results);

}  // namespace wick::model
