// The one place where compiling asks anything of this machine, or of the settings.
#pragma once

#include "wick/compiler/target.h"

namespace wick {

/// For the threads of the present executor. It opens an accelerator, or throws.
compiler::Target host_target(Device device);

/// A CPU, with what the settings say of code for any.
compiler::Target with_settings(compiler::Target target);

}  // namespace wick
