// A traced call's arguments as the attributes of a host step, and back at each call.
#pragma once

#include "wick/runtime/host/call.h"
#include "wick/tensor/argument.h"
#include "wick/tensor/primitives.h"

namespace wick::model {

runtime::Attribute attribute_of(const prim::TensorType& type);
prim::TensorType type_in(const runtime::Attribute& attribute);

/// Of a tensor it keeps only the type, since the elements are an input of the step.
runtime::Attribute attribute_of(const Argument& argument);
/// With a copy of the call's next input for each tensor, and a plain number for each symbolic one.
Argument argument_in(const runtime::Attribute& attribute, const runtime::HostCall& call);

}  // namespace wick::model
