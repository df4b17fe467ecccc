// One call of a graph from torch.compile, with no Python between Dynamo and the model. Dynamo's own
// code leaves the caches cold, so each line of Python there costs several times what it does alone.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <atomic>

#include "python/bindings/bindings.h"
#include "python/bindings/convert.h"
#include "python/bindings/dlpack.h"
#include "python/bindings/openmp.h"
#include "wick/base/error.h"
#include "wick/model/model.h"
#include "wick/runtime/exec/workers.h"

namespace wick::python {
namespace {

/// Marking a storage anew hides the writes that cleared its earlier mark.
std::atomic<int64_t> markings = 0;

/// PyTorch's functions, which only its Python module offers.
struct Torch {
  OpenMP threads;
  nb::object thread_count, is_marked, address, to_capsule, from_capsule;
};

class DirectCall {
 public:
  /// `inputs` are the positions of the model's arguments, and `weights` those of its constants,
  /// with their addresses. The marks must have stood since `markings` was `since`.
  DirectCall(Torch torch, Model model, std::vector<size_t> inputs,
             std::vector<std::pair<size_t, uintptr_t>> weights, int64_t since)
      : torch_(std::move(torch)),
        model_(std::move(model)),
        inputs_(std::move(inputs)),
        weights_(std::move(weights)),
        since_(since) {}

  /// A list of the results. None if a weight may have changed, or if the model refuses the call.
  nb::object call(const nb::tuple& arguments) const {
    if (!has_same_weights(arguments)) return nb::none();
    try {
      return run(arguments);
    } catch (const Error&) {
      return nb::none();
    }
  }

 private:
  bool has_same_weights(const nb::tuple& arguments) const {
    const auto is_same = [&](const std::pair<size_t, uintptr_t>& weight) {
      const nb::handle x = at(arguments, weight.first);
      return torch_.is_marked(x).ptr() == Py_True &&
             nb::cast<uintptr_t>(torch_.address(x)) == weight.second;
    };
    return weights_.empty() || (std::ranges::all_of(weights_, is_same) && markings == since_);
  }

  static nb::handle at(const nb::tuple& arguments, size_t position) {
    if (position >= arguments.size()) throw nb::index_error("the call has too few arguments");
    return arguments[position];
  }

  nb::list run(const nb::tuple& arguments) const {
    Call call;
    call.args.reserve(inputs_.size());
    for (const size_t position : inputs_) {
      const nb::handle x = at(arguments, position);
      call.args.push_back(PyLong_Check(x.ptr()) ? to_value(x)
                                                : Value(operand_from_dlpack(torch_.to_capsule(x))));
    }
    const std::optional<Executor> executor =
        torch_.threads.executor(nb::cast<int>(torch_.thread_count()));
    const Value results = [&] {
      const runtime::ExecutorScope scope(executor);
      const nb::gil_scoped_release release;
      return model_.call(call);
    }();
    nb::list list;
    for (const Value& result : results.items()) {
      const auto* tensor = result.leaf().get_if<Tensor>();
      list.append(tensor != nullptr ? torch_.from_capsule(to_capsule(*tensor)) : to_python(result));
    }
    return list;
  }

  Torch torch_;
  Model model_;
  std::vector<size_t> inputs_;
  std::vector<std::pair<size_t, uintptr_t>> weights_;
  int64_t since_;
};

}  // namespace

void bind_direct_call(nb::module_& module) {
  module.def("markings", [] { return markings.load(); });
  module.def("count_marking", [] { ++markings; });
  nb::class_<Torch>(module, "TorchFunctions")
      .def(nb::init<OpenMP, nb::object, nb::object, nb::object, nb::object, nb::object>());
  nb::class_<DirectCall>(module, "DirectCall")
      .def(nb::init<Torch, Model, std::vector<size_t>, std::vector<std::pair<size_t, uintptr_t>>,
                    int64_t>())
      .def("call", &DirectCall::call);
}

}  // namespace wick::python
