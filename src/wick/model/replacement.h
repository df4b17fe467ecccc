// Other values for a program's weights.
#pragma once

#include "wick/formats/pt2/program.h"
#include "wick/model/model.h"

namespace wick::model {

/// Copies each tensor into the weight of its name, as `load_state_dict` does. So weights that view
/// one storage, as tied ones do, go on sharing it.
std::vector<formats::Weight> with_replacements(std::vector<formats::Weight> weights,
                                               const NamedTensors& replacements);

/// In an open trace: a copy of each tensor for the weight of its name and for those tied to that.
/// Of two for one weight, the first in the result counts.
NamedTensors traced_replacements(const std::vector<formats::Weight>& weights,
                                 const NamedTensors& replacements);

}  // namespace wick::model
