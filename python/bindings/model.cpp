// `load` and the `Model` class.
#include "wick/model/model.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "python/bindings/bindings.h"
#include "python/bindings/convert.h"
#include "python/bindings/dlpack.h"
#include "wick/base/error.h"
#include "wick/model/compiled.h"
#include "wick/model/precision.h"
#include "wick/model/programs.h"
#include "wick/ops/conversion.h"
#include "wick/tensor/layout.h"

namespace wick::python {
namespace {

using namespace nb::literals;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;
using Patterns = std::vector<std::string>;
using OneOrMore = std::variant<std::string, Patterns>;
using MaybeText = std::optional<std::string>;
using MaybeBytes = std::optional<int64_t>;
using std::filesystem::path;

std::vector<std::string> as_list(const OneOrMore& given) {
  const auto* one = std::get_if<std::string>(&given);
  return one != nullptr ? Patterns{*one} : std::get<Patterns>(given);
}

std::optional<Precision> precision_named(const MaybeText& name) {
  return name ? model::parse_precision(*name) : std::nullopt;
}

/// `label` is the argument's position or keyword.
template <class Label>
Value to_input(nb::handle object, const Label& label) {
  try {
    return to_value(object);
  } catch (Error& error) {
    error.add_context(fmt::format("argument {}", label));
    throw;
  }
}

nb::object call(const Model& model, const nb::args& args, const nb::kwargs& kwargs) {
  Call arguments;
  arguments.args.reserve(args.size());
  for (const nb::handle object : args) {
    arguments.args.push_back(to_input(object, arguments.args.size()));
  }
  for (const auto [key, object] : kwargs) {
    const auto name = nb::cast<std::string>(key);
    arguments.kwargs.emplace_back(name, to_input(object, name));
  }
  const Value result = [&] {
    const nb::gil_scoped_release release;
    return model.call(arguments);
  }();
  return to_python(result);
}

template <class Entries>
nb::dict to_dict(const Entries& entries) {
  nb::dict dict;
  for (const auto& [name, value] : entries) dict[nb::cast(name)] = to_python(Value(value));
  return dict;
}

nb::tuple sample_inputs(const Model& model) {
  Call sample = model.sample_inputs();
  return nb::make_tuple(to_python(Value::tuple(std::move(sample.args))), to_dict(sample.kwargs));
}

Model with_parameters(const Model& model, const nb::mapping& parameters) {
  NamedTensors replacements;
  for (const nb::handle name : parameters) {
    replacements.emplace_back(nb::str(name).c_str(), from_dlpack(parameters[name]));
  }
  const nb::gil_scoped_release release;
  return model.with_parameters(replacements);
}

/// As PyTorch's strings. Bytes that are not UTF-8 come back from
/// `encode(errors="surrogateescape")`.
nb::dict extra_files(const Model& model) {
  const auto decoded = [](const std::string& text) {
    return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "surrogateescape");
  };
  nb::dict files;
  for (const auto& [name, contents] : model.extra_files()) files[decoded(name)] = decoded(contents);
  return files;
}

/// The archive, the device, the weights that were replaced, the state, the threads if it has its
/// own, the precision, the patterns, the program and the memory limit. Earlier versions wrote only
/// the first four or five.
nb::tuple pickled(const Model& model) {
  const formats::Program& program = model::Programs::of(model);
  check<UnsupportedError>(program.shared_state.empty(),
                          "cannot pickle a model that shares its state with other programs");
  NamedTensors replaced;
  for (const formats::Weight& weight : program.weights) {
    const auto is_tied = [&](const auto& other) {
      return is_same_view(other.second, weight.tensor);
    };
    if (weight.is_replaced && std::ranges::none_of(replaced, is_tied))
      replaced.emplace_back(weight.name, weight.tensor);
  }
  return nb::make_tuple(
      nb::bytes(program.archive.data(), program.archive.size()), to_string(program.device),
      to_dict(replaced), to_dict(model.state()),
      program.executor ? std::optional(program.executor->threads()) : std::nullopt,
      std::string(model::name_of(program.precision)), program.keep_float32, program.name,
      model::Programs::memory_limit_of(model));
}

/// Bytes without a zero are a path, as they are to `open`. Every archive has zeros.
bool is_archive(nb::handle source) {
  if (!nb::isinstance<nb::bytes>(source)) return PyObject_CheckBuffer(source.ptr()) != 0;
  const auto bytes = nb::borrow<nb::bytes>(source);
  return std::string_view(bytes.c_str(), bytes.size()).find('\0') != std::string_view::npos;
}

/// The archive of an `ExportedProgram`, whose owner has PyTorch; anything else as it is.
nb::object saved_if_exported(const nb::object& source) {
  if (!nb::hasattr(source, "graph_signature")) return source;
  const nb::object file = nb::module_::import_("io").attr("BytesIO")();
  nb::module_::import_("torch.export").attr("save")(source, file);
  return file.attr("getbuffer")();
}

Model load_from(const nb::object& given, const std::string& device, const MaybeText& precision,
                const OneOrMore& keep_float32, std::optional<int> threads, const MaybeText& program,
                MaybeBytes memory_limit) {
  const nb::object source = saved_if_exported(given);
  const LoadOptions options{.device = parse_device(device),
                            .threads = threads,
                            .precision = precision_named(precision),
                            .keep_float32 = as_list(keep_float32),
                            .program = program,
                            .memory_limit = memory_limit};
  if (path file; !is_archive(source) && nb::try_cast(source, file)) {
    const nb::gil_scoped_release release;
    return load(file, options);
  }
  if (PyObject_CheckBuffer(source.ptr()) == 0) {
    throw nb::type_error(
        fmt::format("load: expected a path, an archive's bytes or an ExportedProgram, but got {}",
                    nb::inst_name(source).c_str())
            .c_str());
  }
  Py_buffer view;
  if (PyObject_GetBuffer(source.ptr(), &view, PyBUF_SIMPLE) != 0) throw nb::python_error();
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> lent(&view, PyBuffer_Release);
  const nb::gil_scoped_release release;
  return load(std::span(static_cast<const std::byte*>(view.buf), view.len), options);
}

void unpickle(Model& self, const nb::tuple& saved) {
  const auto replaced = nb::cast<nb::dict>(saved[2]);
  const auto state = nb::cast<nb::dict>(saved[3]);
  const auto archive = nb::cast<nb::bytes>(saved[0]);
  LoadOptions options{parse_device(nb::cast<std::string>(saved[1]))};
  if (saved.size() > 4) options.threads = nb::cast<std::optional<int>>(saved[4]);
  if (saved.size() > 5) {
    options.precision = model::parse_precision(nb::cast<std::string>(saved[5]));
    options.keep_float32 = nb::cast<Patterns>(saved[6]);
  }
  if (saved.size() > 7) options.program = nb::cast<std::string>(saved[7]);
  if (saved.size() > 8) options.memory_limit = nb::cast<MaybeBytes>(saved[8]);
  Model model =
      load(std::span(static_cast<const std::byte*>(archive.data()), archive.size()), options);
  if (!replaced.empty()) model = with_parameters(model, nb::borrow<nb::mapping>(replaced));
  for (const auto& [name, tensor] : model.state()) copy_(tensor, from_dlpack(state[name.c_str()]));
  new (&self) Model(std::move(model));
}

std::string signature(const Model& model) {
  return fmt::format("wick.Model({}) -> ({})", join(model.inputs()), join(model.outputs()));
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model", "An exported program, compiled and ready to call.")
      .def("__call__", &call)
      .def("__repr__", &signature)
      .def("__getstate__", &pickled)
      .def("__setstate__", &unpickle)
      .def("sample_inputs", &sample_inputs, "The (args, kwargs) that the model was exported with.")
      .def(
          "parameters", [](const Model& self) { return to_dict(self.parameters()); },
          "The weights by exported name. They must not be written to.")
      .def("with_parameters", &with_parameters, "parameters"_a,
           "The same program, compiled over other parameters and buffers.")
      .def("extra_files", &extra_files, "The text of each of the archive's extra files, by name.")
      .def(
          "state", [](const Model& self) { return to_dict(self.state()); },
          "The buffers that calls write to; not copies.")
      .def("reset", &Model::reset, WithoutGil(), "Gives the state the values that it began with.")
      .def("session", &Model::session, WithoutGil(),
           "A model that shares the weights and the compiled code, and has fresh state.");

  module.def(
      "load", &load_from, "path"_a, "device"_a = "cpu", "precision"_a = nb::none(), nb::kw_only(),
      "keep_float32"_a = nb::tuple(), "threads"_a = nb::none(), "program"_a = nb::none(),
      "memory_limit"_a = nb::none(),
      "Reads and compiles an archive written by torch.export.save, from its path or its bytes. An "
      "ExportedProgram serves too.\n\n"
      "`precision` reduces float32 weights to \"bfloat16\", \"int8\" or \"int4\", but for those "
      "whose names match a shell-style pattern in `keep_float32`. A call that needs more than "
      "`memory_limit` bytes is refused.");
  module.def(
      "load_programs",
      [](const path& file, const OneOrMore& shared_state, const std::string& device,
         const MaybeText& precision, const OneOrMore& keep_float32, std::optional<int> threads,
         MaybeBytes memory_limit) {
        return load_programs(file, as_list(shared_state),
                             {.device = parse_device(device),
                              .threads = threads,
                              .precision = precision_named(precision),
                              .keep_float32 = as_list(keep_float32),
                              .memory_limit = memory_limit});
      },
      "path"_a, "shared_state"_a = nb::tuple(), nb::kw_only(), "device"_a = "cpu",
      "precision"_a = nb::none(), "keep_float32"_a = nb::tuple(), "threads"_a = nb::none(),
      "memory_limit"_a = nb::none(), WithoutGil(),
      "Every program of an archive, by name. Their buffers named in `shared_state` are one tensor "
      "each.");
  module.def(
      "compile_archive",
      [](const path& archive, const path& output, const MaybeText& precision,
         const OneOrMore& keep_float32, const OneOrMore& cpus, const std::vector<int>& threads,
         const OneOrMore& shared_state) {
        return compile_archive(archive, output,
                               {precision_named(precision), as_list(keep_float32), as_list(cpus),
                                threads, as_list(shared_state)});
      },
      "archive"_a, "output"_a, "precision"_a = nb::none(), nb::kw_only(),
      "keep_float32"_a = nb::tuple(), "cpus"_a = nb::tuple(),
      "threads"_a = ArchiveOptions().threads, "shared_state"_a = nb::tuple(), WithoutGil(),
      "Writes the file that `load_compiled` opens. Returns the conditions on dynamic sizes, if "
      "there are any, under which it will refuse a call.");
  module.def(
      "load_compiled",
      [](const path& file, std::optional<int> threads, const MaybeText& program,
         MaybeBytes memory_limit) {
        return load_compiled(
            file, {.threads = threads, .program = program, .memory_limit = memory_limit});
      },
      "path"_a, nb::kw_only(), "threads"_a = nb::none(), "program"_a = nb::none(),
      "memory_limit"_a = nb::none(), WithoutGil(),
      "Opens a file from `wick compile`. It holds machine code, so it must be trusted as a shared "
      "library would be.");
  module.def(
      "load_compiled_programs",
      [](const path& file, std::optional<int> threads, MaybeBytes memory_limit) {
        return load_compiled_programs(file, {.threads = threads, .memory_limit = memory_limit});
      },
      "path"_a, nb::kw_only(), "threads"_a = nb::none(), "memory_limit"_a = nb::none(),
      WithoutGil(),
      "Likewise all its programs, by name. They share the state that they were compiled to.");
}

}  // namespace wick::python
