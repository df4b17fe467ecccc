// Inputs of the sizes that `--shape` asks for.
#pragma once

#include <string>
#include <vector>

#include "wick/model/model.h"

namespace wick::cli {

/// Each of `shapes` is NAME=8x128. Sizes that the export ties to those follow them, and the rest
/// stay. The elements are those of `read_inputs(model, files)`, cut or repeated, so that indices
/// and masks remain valid.
std::vector<Tensor> shaped_inputs(const Model& model, const std::vector<std::string>& files,
                                  const std::vector<std::string>& shapes);

}  // namespace wick::cli
