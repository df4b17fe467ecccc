// The threads of eager calls, of compiled functions, and of models that have none of their own.
#pragma once

#pragma GCC visibility push(default)

namespace wick {

/// How many threads a call may use. The default is `WICK_NUM_THREADS`, else as many as
/// the process's affinity and its control groups allow.
int num_threads();
void set_num_threads(int count);

}  // namespace wick

#pragma GCC visibility pop
