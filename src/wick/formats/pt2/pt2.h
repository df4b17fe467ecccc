// The archives that `torch.export.save` writes, from PyTorch 2.6 on.
#pragma once

#include "wick/formats/pt2/on_fault.h"
#include "wick/formats/pt2/program.h"

namespace wick::formats {

/// The weights are views of `data` wherever they are stored uncompressed and aligned. For a file of
/// another kind, the error says what it is and how to export the model. A weight or an input
/// whose fault goes to `on_fault` is left undefined, or left out.
Program parse_pt2(const Buffer& data, const std::optional<std::string>& name = {},
                  const OnFault& on_fault = {});

/// The names of an archive's programs. `torch.export.save` writes one, called "model".
std::vector<std::string> programs_in(const Buffer& data);

}  // namespace wick::formats
