// Plans and objects as bytes. The form belongs to this build, and is not one for users to store.
#pragma once

#include "wick/runtime/plan/plan.h"

namespace wick::runtime {

/// All of it: code, constants and regions. Plans that are the same give the same bytes.
std::string plan_to_bytes(const Plan& plan);

/// Loads its code, so the bytes are trusted as a shared library is; damage is refused. On the CPU,
/// its constants are views of them.
Plan plan_from_bytes(const Buffer& bytes);

std::string object_to_bytes(const Object& object);
Object object_from_bytes(std::string_view bytes);

}  // namespace wick::runtime
