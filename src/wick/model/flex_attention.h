// Attention with a caller's own functions of each score and of each position.
#pragma once

#include "wick/model/higher_order.h"

namespace wick::model {

/// (query, key, value, score function, mask function, scale, [the former's tensors], [the
/// latter's]). Also returns each row's logsumexp and its maximum, both in powers of 2.
Argument::List flex_attention(const HigherOrderCall& call);

}  // namespace wick::model
