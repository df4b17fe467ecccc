// The archives that `torch.export.save` writes, from PyTorch 2.6 on.
#pragma once

#include "wick/formats/pt2/program.h"

namespace wick::formats {

/// The weights are views of `data` wherever they are stored uncompressed and aligned. For a file of
/// another kind, the error says what it is and how to export the model.
Program parse_pt2(const Buffer& data);

}  // namespace wick::formats
