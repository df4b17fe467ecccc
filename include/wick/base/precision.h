// The reduced precisions that a float model can be asked to run in.
#pragma once

#include <cstdint>

namespace wick {

/// How the weights of products, convolutions and embedding tables are held. Norms, softmax and
/// sums stay wide. `docs/precision.md` says which to pick.
enum class Precision : uint8_t { BFloat16, Int8, Int4 };

}  // namespace wick
