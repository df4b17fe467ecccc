// The files that an author stored beside a program, as `torch.export.save`'s `extra_files`.
#pragma once

#include <map>
#include <string>

#include "wick/runtime/buffer.h"

namespace wick::formats {

/// Each one's contents by its name.
std::map<std::string, std::string> read_extra_files(const Buffer& archive);

}  // namespace wick::formats
