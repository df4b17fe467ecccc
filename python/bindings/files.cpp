// Named tensors to and from .safetensors files.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include "python/bindings/bindings.h"
#include "python/bindings/dlpack.h"
#include "wick/formats/file.h"
#include "wick/formats/safetensors.h"

namespace wick::python {
namespace {

using namespace nb::literals;

nb::dict load_tensors(const std::filesystem::path& path) {
  const Buffer data = formats::map_file(path);
  nb::dict tensors;
  for (const auto& [name, tensor] :
       within(path.string(), [&] { return formats::parse_safetensors(data); }))
    tensors[nb::cast(name)] = nb::cast(tensor, nb::rv_policy::copy);
  return tensors;
}

void save_tensors(const nb::mapping& tensors, const std::filesystem::path& path) {
  formats::NamedTensors named;
  for (const nb::handle name : tensors)
    named.emplace_back(nb::str(name).c_str(), from_dlpack(tensors[name]));
  const nb::gil_scoped_release release;
  formats::write_safetensors(path, named);
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("load_safetensors", &load_tensors, "path"_a,
             "The tensors of a .safetensors file by name. Writes to them never reach the file.");
  module.def("save_safetensors", &save_tensors, "tensors"_a, "path"_a,
             "Writes named tensors. The file appears whole or not at all.");
}

}  // namespace wick::python
