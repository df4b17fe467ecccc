#include "cli/tensor_files.h"

#include <algorithm>

#include "cli/display.h"
#include "wick/formats/file.h"
#include "wick/formats/npy.h"
#include "wick/formats/safetensors.h"
#include "wick/formats/zip.h"
#include "wick/model/input_layout.h"
#include "wick/ops/conversion.h"

namespace wick::cli {
namespace {

/// The contents decide the format. The one tensor of a .npy file has no name.
NamedTensors read_file(const std::string& path) {
  return within(path, [&]() -> NamedTensors {
    const Buffer data = formats::map_file(path);
    if (formats::is_npy(data)) return {{"", formats::parse_npy(data)}};
    if (formats::is_safetensors(data)) return formats::parse_safetensors(data);
    check(formats::Zip::recognises(data), "expected a .npy, .npz or .safetensors file");
    NamedTensors arrays = formats::parse_npz(data);
    check(!arrays.empty(), "expected a .npz file, but got a zip archive with no .npy file in it");
    return arrays;
  });
}

NamedTensors read_argument(const std::string& argument) {
  const size_t equals = argument.find('=');
  std::error_code ignored;
  if (equals == std::string::npos || std::filesystem::exists(argument, ignored)) {
    return read_file(argument);
  }
  const std::string path = argument.substr(equals + 1);
  const NamedTensors tensors = read_file(path);
  check(tensors.size() == 1, "{}: expected one tensor, but got {}", path, tensors.size());
  return {{argument.substr(0, equals), tensors[0].second}};
}

/// The model refuses any difference that is left.
Tensor converted(const Tensor& tensor, const TensorInfo& input) {
  const DType from = tensor.dtype();
  if (!model::is_converted(from, input.dtype)) return tensor;
  print_note(fmt::format("input '{}': converted from {} to {}", input.name, from, input.dtype));
  return to(tensor, input.dtype);
}

}  // namespace

std::vector<Tensor> read_inputs(const Model& model, const std::vector<std::string>& arguments) {
  const std::vector<TensorInfo>& wanted = model.inputs();
  if (arguments.empty() && !wanted.empty()) return model.flatten(model.sample_inputs());

  const std::string takes = wanted.empty() ? "no inputs" : join(wanted, "; ");
  std::vector<Tensor> inputs(wanted.size());
  size_t next_unnamed = 0;
  for (const std::string& argument : arguments) {
    for (const auto& [name, tensor] : read_argument(argument)) {
      const size_t index =
          name.empty() ? next_unnamed++
                       : std::ranges::find(wanted, name, &TensorInfo::name) - wanted.begin();
      check(index < wanted.size(), "unexpected input '{}'; the model takes {}",
            name.empty() ? argument : name, takes);
      check(!inputs[index].defined(), "input '{}' is given twice", wanted[index].name);
      inputs[index] = converted(tensor, wanted[index]);
    }
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    check(inputs[i].defined(), "input '{}' is missing; the model takes {}", wanted[i].name, takes);
  }
  return inputs;
}

void write_outputs(const std::filesystem::path& path, const NamedTensors& outputs) {
  within(path.string(), [&] {
    if (path.extension() == ".npy") {
      check(outputs.size() == 1, "holds one tensor, but the model has {} outputs; use .safetensors",
            outputs.size());
      formats::write_npy(path, outputs[0].second);
    } else {
      formats::write_safetensors(path, outputs);
    }
  });
}

}  // namespace wick::cli
