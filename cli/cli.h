// The `wick` command, as a function that both the executable and the Python package call.
#pragma once

namespace wick::cli {

/// Returns the exit status: 0, 1 for a failure, or 2 for wrong usage. Throws nothing.
int run(int argc, char** argv);

}  // namespace wick::cli
