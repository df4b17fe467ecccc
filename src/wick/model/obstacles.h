// Everything that would stop a model from loading, where a load reports only the first.
#pragma once

#include <string>
#include <vector>

#include "wick/runtime/buffer.h"

namespace wick::model {

/// Of one of the archive's programs: its unreadable weights and inputs, what it needs and wick
/// lacks, and the nodes that their operators refuse at the sizes of the export's example.
std::vector<std::string> find_obstacles(const Buffer& archive, const std::string& program);

}  // namespace wick::model
