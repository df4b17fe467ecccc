// What the torch.compile back end needs: a program put together in Python, and PyTorch's threads.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "python/bindings/bindings.h"
#include "python/bindings/convert.h"
#include "python/bindings/dlpack.h"
#include "python/bindings/openmp.h"
#include "python/bindings/wide_integers.h"
#include "wick/base/error.h"
#include "wick/model/missing.h"
#include "wick/model/precision.h"
#include "wick/model/programs.h"
#include "wick/runtime/checksum.h"
#include "wick/runtime/exec/workers.h"
#include "wick/tensor/layout.h"

namespace wick::python {
namespace {

using formats::Graph;
using formats::Operand;
using Order = std::vector<int64_t>;
using Extents = std::vector<std::pair<std::string, int64_t>>;

Operand to_operand(nb::handle object);

Operand::List to_operands(nb::handle items) {
  Operand::List list;
  for (const nb::handle item : items) list.push_back(to_operand(item));
  return list;
}

Operand to_operand(nb::handle object) {
  if (nb::isinstance<Operand>(object)) return nb::cast<const Operand&>(object);
  if (nb::isinstance<nb::list>(object)) return {to_operands(object)};
  if (const std::optional<uint64_t> bits = as_wide_integer(object))
    return {Operand::Wide{static_cast<double>(*bits), bits}};
  return {to_argument(object)};
}

void add_node(Graph& graph, std::string target,
              const std::vector<std::pair<std::string, nb::object>>& inputs,
              const nb::list& outputs) {
  formats::Node node{.target = std::move(target), .outputs = to_operands(outputs)};
  for (const auto& [name, operand] : inputs) node.inputs.emplace_back(name, to_operand(operand));
  graph.nodes.push_back(std::move(node));
}

void bind_graph(nb::module_& module) {
  nb::class_<Operand>(module, "GraphOperand")
      .def_static("named",
                  [](std::string name) { return Operand{Operand::Named{std::move(name)}}; })
      .def_static("target",
                  [](std::string name) { return Operand{Operand::Target{std::move(name)}}; })
      .def_static("graph",
                  [](const Graph& graph) { return Operand{std::make_shared<const Graph>(graph)}; });
  nb::class_<Graph>(module, "Graph")
      .def(nb::init())
      .def("add_input",
           [](Graph& self, std::string name) {
             self.inputs.push_back({Operand::Named{std::move(name)}});
           })
      .def("add_node", &add_node)
      .def("record",
           [](Graph& self, const std::string& name, DType dtype, std::optional<Order> order) {
             self.tensors[name] = {dtype, std::move(order)};
           })
      .def("set_outputs",
           [](Graph& self, const nb::list& outputs) { self.outputs = to_operands(outputs); })
      .def("check_supported", &model::check_supported);
}

/// An input of the graph is a constant, or else its dtype (None for an integer), sizes and order.
using Input = std::tuple<std::optional<DType>, Extents, Order>;

/// The model takes the inputs that are not constants, and returns a tuple. `kept_in_float32` holds
/// positions among all the inputs.
Model compile_graph(const Graph& graph, const nb::list& inputs, const Generator& generator,
                    const std::string& device, const std::string& precision,
                    const std::vector<size_t>& kept_in_float32) {
  formats::Program program{.graph = graph,
                           .generator = generator,
                           .device = parse_device(device),
                           .precision = model::parse_precision(precision)};
  check<UnsupportedError>(!program.precision || program.device == Device::Cpu,
                          "the precision {} is supported only on the cpu", precision);
  for (const size_t i : kept_in_float32) program.keep_float32.push_back(std::to_string(i));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!nb::isinstance<nb::tuple>(inputs[i])) {
      program.weights.push_back({i, std::to_string(i), false, from_dlpack(inputs[i])});
      continue;
    }
    const auto [dtype, extents, order] = nb::cast<Input>(inputs[i]);
    formats::UserInput input{i, dtype.value_or(DType::Int64), !dtype, {}, order};
    for (const auto& [expression, example] : extents) input.sizes.push_back({expression, example});
    program.user_inputs.push_back(std::move(input));
    program.argument_leaves.push_back(i);
  }
  const auto flat = [](size_t count) {
    return formats::Tree{.type = "builtins.tuple", .children = std::vector<formats::Tree>(count)};
  };
  program.arguments = {.type = "builtins.tuple",
                       .children = {flat(program.user_inputs.size()), {.type = "builtins.dict"}}};
  program.result = flat(graph.outputs.size());
  for (size_t i = 0; i < graph.outputs.size(); ++i) program.result_leaves.push_back(i);
  const nb::gil_scoped_release release;
  return model::Programs::compile(std::move(program));
}

nb::object run_on(const OpenMP& threads, int count, const nb::callable& work,
                  const nb::list& arguments) {
  const std::optional<Executor> executor = threads.executor(count);
  const runtime::ExecutorScope scope(executor);
  return work(arguments);
}

}  // namespace

void bind_torch_backend(nb::module_& module) {
  bind_graph(module);
  bind_storage_marks(module);
  module.def("compile_graph", &compile_graph);
  module.def("check_precision", [](const std::string& name) { model::parse_precision(name); });
  module.def("to_capsule", &to_capsule);
  module.def("checksum", [](const Tensor& x) {
    const Buffer bytes(x.data(), bytes_spanned(x), nullptr);
    const nb::gil_scoped_release release;
    return runtime::checksum(bytes);
  });
  nb::class_<OpenMP>(module, "OpenMP").def(nb::init<std::string>()).def("run", &run_on);
  bind_direct_call(module);
}

}  // namespace wick::python
