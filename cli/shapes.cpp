#include "cli/shapes.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "cli/tensor_files.h"
#include "wick/base/excerpt.h"
#include "wick/model/executable.h"
#include "wick/model/input_layout.h"
#include "wick/model/programs.h"
#include "wick/ops/creation.h"
#include "wick/ops/indexing.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/random.h"
#include "wick/ops/sizes.h"

namespace wick::cli {
namespace {

/// An integer input has its value as its one size.
using Sizes = std::vector<int64_t>;

Sizes parse_sizes(std::string_view text) {
  Sizes sizes;
  const char* const last = text.data() + text.size();
  for (const char* next = text.data();;) {
    const auto [end, error] = std::from_chars(next, last, sizes.emplace_back());
    check(error == std::errc() && (end == last || *end == 'x' || *end == ','),
          "expected NAME=SIZES, such as x=8x128");
    if (end == last) return sizes;
    next = end + 1;
  }
}

/// The sizes that are asked for, by the index of their input.
std::map<size_t, Sizes> parse_shapes(const std::vector<std::string>& shapes,
                                     const std::vector<TensorInfo>& inputs,
                                     const std::vector<Shape>& exported) {
  std::map<size_t, Sizes> asked;
  for (const std::string& shape : shapes) {
    within("--shape " + shape, [&] {
      const size_t equals = shape.rfind('=');
      const Sizes sizes = parse_sizes(equals == std::string::npos ? "" : shape.substr(equals + 1));
      const size_t index =
          std::ranges::find(inputs, shape.substr(0, equals), &TensorInfo::name) - inputs.begin();
      check(index < inputs.size(), "there is no such input; the model takes {}",
            excerpt(join(inputs, "; "), 600));
      check(sizes.size() == exported[index].size(), "expected {} sizes, but got {}",
            exported[index].size(), sizes.size());
      check(asked.emplace(index, sizes).second, "that input is given twice");
    });
  }
  return asked;
}

/// Gives a value to each symbol that has none yet and that one of the sizes determines.
void solve(const Shape& exported, const Sizes& sizes, sym::Bindings& values) {
  for (size_t dim = 0; dim < std::min(exported.size(), sizes.size()); ++dim) {
    const std::vector<Sym> symbols = sym::symbols_of(exported[dim]);
    if (symbols.size() != 1 || values.covers(symbols[0])) continue;
    const auto size_at = [&](int64_t value) {
      sym::Bindings trial;
      trial.bind(symbols[0], value);
      return Sym(trial.evaluate(exported[dim]));
    };
    const Sym scale = size_at(1) - size_at(0);
    if (same(exported[dim], scale * symbols[0] + size_at(0)))
      values.bind(symbols[0], ((sizes[dim] - size_at(0)) / scale).value());
  }
}

Tensor made_up(const Sizes& sizes, DType dtype) {
  const Shape shape(sizes.begin(), sizes.end());
  return is_floating(dtype) ? randn(shape, dtype) : ones(shape, dtype);
}

Tensor resized(Tensor tensor, const Sizes& sizes) {
  check(std::ranges::all_of(sizes, [](int64_t size) { return size >= 0; }),
        "expected no negative size, but got {}", to_string(sizes));
  if (tensor.numel().is(0) || tensor.dim() != std::ssize(sizes))
    return made_up(sizes, tensor.dtype());
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    const Scalar period = tensor.size(dim);
    tensor = index_select(tensor, dim, remainder(arange(0, sizes[dim], 1), period));
  }
  return tensor;
}

/// For an archive that has no samples.
std::vector<Tensor> inputs_like_the_export(const model::InputChecker& checker) {
  std::vector<Tensor> inputs;
  for (const model::ExportedInput& input : checker.exported()) {
    Sizes sizes;
    for (const std::optional<int64_t>& size : input.example) sizes.push_back(size.value_or(2));
    inputs.push_back(checker.is_integer(inputs.size()) ? model::number_tensor(sizes[0])
                                                       : made_up(sizes, input.info.dtype));
  }
  return inputs;
}

}  // namespace

std::vector<Tensor> shaped_inputs(const Model& model, const std::vector<std::string>& files,
                                  const std::vector<std::string>& shapes) {
  const model::Executable& executable = model::Programs::executable_of(model);
  const model::InputChecker& checker = executable.checker();
  const std::vector<Shape>& exported = checker.symbolic().sizes;
  const std::map<size_t, Sizes> asked = parse_shapes(shapes, model.inputs(), exported);
  std::vector<Tensor> inputs = files.empty() && !executable.sample_inputs()
                                   ? inputs_like_the_export(checker)
                                   : read_inputs(model, files);
  sym::Bindings values;
  for (const auto& [index, sizes] : asked) solve(exported[index], sizes, values);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool is_integer = checker.is_integer(i);
    solve(exported[i], is_integer ? Sizes{item(inputs[i]).to_int()} : inputs[i].shape(), values);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Sizes sizes = asked.contains(i) ? asked.at(i) : values.evaluate(exported[i]);
    // In the export's order, so that no call spends time on a copy.
    inputs[i] = checker.is_integer(i) ? model::number_tensor(sizes[0])
                                      : executable.copy_in_order(resized(inputs[i], sizes),
                                                                 checker.exported()[i].order);
  }
  return inputs;
}

}  // namespace wick::cli
