// The arguments that a program was exported with.
#pragma once

#include "wick/formats/pt2/program.h"
#include "wick/model/value.h"

namespace wick::model {

/// The tensors are new, and the caller's to write to.
Call read_sample_inputs(const formats::Program& program);

}  // namespace wick::model
