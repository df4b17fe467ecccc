// The files that the command reads inputs from and writes outputs to.
#pragma once

#include <string>
#include <vector>

#include "wick/model/model.h"

namespace wick::cli {

/// One tensor for each of the model's inputs. With no arguments, they are the archive's samples.
std::vector<Tensor> read_inputs(const Model& model, const std::vector<std::string>& arguments);

/// As .npy or .npz if the path ends so, and otherwise as .safetensors.
void write_outputs(const std::filesystem::path& path, const NamedTensors& outputs);

}  // namespace wick::cli
