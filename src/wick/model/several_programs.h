// The programs of one archive, which may hold the same weights.
#pragma once

#include "wick/formats/pt2/program.h"

namespace wick::model {

/// Weights with equal bytes lie at one address, so that they are packed once. Each program gets
/// those of the patterns that match a weight of its own.
std::vector<formats::Program> read_programs(const Buffer& archive,
                                            const std::vector<std::string>& keep_float32);

}  // namespace wick::model
