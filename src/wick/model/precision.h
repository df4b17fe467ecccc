// The names in a request for reduced precision: its own, and those of the weights that it spares.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "wick/base/precision.h"
#include "wick/formats/pt2/program.h"

namespace wick::model {

/// "float32" is no reduction.
std::optional<Precision> parse_precision(std::string_view name);
std::string_view name_of(std::optional<Precision> precision);

/// The weights that `program.keep_float32` names. Throws if one of its patterns fits none.
std::vector<Tensor> weights_kept_in_float32(const formats::Program& program);

}  // namespace wick::model
