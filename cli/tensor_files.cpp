#include "cli/tensor_files.h"

#include <algorithm>
#include <locale>

#include "cli/display.h"
#include "wick/base/excerpt.h"
#include "wick/formats/containers/zip.h"
#include "wick/formats/file.h"
#include "wick/formats/npy.h"
#include "wick/formats/safetensors.h"
#include "wick/model/input_layout.h"
#include "wick/ops/conversion.h"

namespace wick::cli {
namespace {

/// `np.savez` names its positional arguments arr_0, arr_1 and so on. Those lose their names and go
/// last, in that order, unless the model has inputs of these very names.
NamedTensors with_unnamed(NamedTensors arrays, const std::vector<TensorInfo>& wanted) {
  for (size_t position = 0;; ++position) {
    const std::string name = fmt::format("arr_{}", position);
    const auto array = std::ranges::find(arrays, name, &NamedTensors::value_type::first);
    if (array == arrays.end() || std::ranges::count(wanted, name, &TensorInfo::name) > 0)
      return arrays;
    array->first.clear();
    std::rotate(array, array + 1, arrays.end());
  }
}

/// The contents decide the format. The one tensor of a .npy file has no name.
NamedTensors read_file(const std::string& path, const std::vector<TensorInfo>& wanted) {
  return within(path, [&]() -> NamedTensors {
    const Buffer data = formats::map_file(path);
    if (formats::is_npy(data)) return {{"", formats::parse_npy(data)}};
    if (formats::is_safetensors(data)) return formats::parse_safetensors(data);
    check(formats::Zip::recognises(data), "expected a .npy, .npz or .safetensors file");
    NamedTensors arrays = formats::parse_npz(data);
    check(!arrays.empty(), "expected a .npz file, but got a zip archive with no .npy file in it");
    return with_unnamed(std::move(arrays), wanted);
  });
}

NamedTensors read_argument(const std::string& argument, const std::vector<TensorInfo>& wanted) {
  const size_t equals = argument.find('=');
  std::error_code ignored;
  if (equals == std::string::npos || std::filesystem::exists(argument, ignored)) {
    return read_file(argument, wanted);
  }
  const std::string path = argument.substr(equals + 1);
  const NamedTensors tensors = read_file(path, wanted);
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

  const std::string takes = wanted.empty() ? "no inputs" : excerpt(join(wanted, "; "), 600);
  std::vector<Tensor> inputs(wanted.size());
  size_t next_unnamed = 0;
  for (const std::string& argument : arguments) {
    for (const auto& [name, tensor] : read_argument(argument, wanted)) {
      const size_t index =
          name.empty() ? next_unnamed++
                       : std::ranges::find(wanted, name, &TensorInfo::name) - wanted.begin();
      check(index < wanted.size(), "unexpected input '{}'; the model takes {}",
            name.empty() ? argument : excerpt(name), takes);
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
  std::string extension = path.extension().string();
  for (char& letter : extension) letter = std::tolower(letter, std::locale::classic());
  within(path.string(), [&] {
    if (extension == ".npy") {
      check(outputs.size() == 1,
            "holds one tensor, but the model has {} outputs; use .npz or .safetensors",
            outputs.size());
      formats::write_npy(path, outputs[0].second);
    } else if (extension == ".npz") {
      formats::write_npz(path, outputs);
    } else {
      formats::write_safetensors(path, outputs);
      if (!extension.empty() && extension != ".safetensors")
        print_note(fmt::format("{}: written in the .safetensors format", path.string()));
    }
  });
}

}  // namespace wick::cli
