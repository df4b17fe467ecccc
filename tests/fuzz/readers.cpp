#include <algorithm>

#include "targets.h"
#include "wick/formats/containers/zip.h"
#include "wick/formats/pt2/expression.h"
#include "wick/formats/pt2/program_json.h"
#include "wick/formats/pt2/pt2.h"
#include "wick/model/compiled/load.h"
#include "wick/model/programs.h"
#include "wick/model/sample_inputs.h"
#include "wick/runtime/bytes.h"
#include "wick/runtime/checksum.h"
#include "wick/sym/bindings.h"
#include "wick/wick.h"

namespace wick::fuzz {
namespace {

/// With nothing after it, so that the sanitizer sees a read past the end.
Buffer exactly(std::string_view bytes) {
  const auto copy = std::make_shared<std::vector<char>>(bytes.begin(), bytes.end());
  return {copy->data(), std::ssize(bytes), copy};
}

void touch_ends(const Tensor& tensor) {
  if (tensor.numel().is(0)) return;
  int64_t last = 0;
  for (int64_t d = 0; d < tensor.dim(); ++d)
    last += ((tensor.size(d) - 1) * tensor.stride(d)).value();
  const auto* data = static_cast<const volatile char*>(tensor.data());
  static_cast<void>(data[0] + data[(last + 1) * size_of(tensor.dtype()) - 1]);
}

void touch_ends(const Value& value) {
  for (const Value& item : value.items()) touch_ends(item);
  if (value.kind() == Value::Kind::Leaf && value.leaf().get_if<Tensor>() != nullptr)
    touch_ends(value.tensor());
}

void run_if_small(const Model& model, const std::vector<Tensor>& inputs) {
  const auto is_large = [](const TensorInfo& output) {
    const Sym count = product(output.sizes);
    return count.is_constant() && count.value() > most_elements;
  };
  if (std::ranges::any_of(model.outputs(), is_large)) return;
  for (const Tensor& input : inputs) {
    if (input.numel().value() > most_elements) return;
  }
  for (const Tensor& output : model(inputs)) touch_ends(output);
}

/// A `torch.save` file of this pickle and one storage.
std::string torch_file(std::string_view pickle) {
  std::string entries;
  std::string directory;
  const auto add = [&](const std::string& name, std::string_view data) {
    const std::string size = to_bytes<uint32_t>(data.size());
    const std::string sizes = size + size + to_bytes<uint16_t>(name.size());
    directory += "PK\1\2" + std::string(16, 0) + sizes + std::string(12, 0) +
                 to_bytes<uint32_t>(entries.size()) + name;
    entries += "PK\3\4" + std::string(14, 0) + sizes + std::string(2, 0) + name + std::string(data);
  };
  add("data.pkl", pickle);
  add("data/0", std::string(96, 1));
  return entries + directory + "PK\5\6" + std::string(6, 0) + to_bytes<uint16_t>(2) +
         std::string(4, 0) + to_bytes<uint32_t>(entries.size()) + std::string(2, 0);
}

}  // namespace

void archive(std::string_view bytes) {
  formats::Program program = formats::parse_pt2(exactly(bytes));
  for (const formats::Weight& weight : program.weights) touch_ends(weight.tensor);
  const Model model = model::Programs::compile(std::move(program));
  run_if_small(model, model.flatten(model.sample_inputs()));
}

void graph(std::string_view bytes) {
  formats::Program program = formats::parse_program(formats::Json::parse(bytes));
  if (!program.weights.empty()) return;
  const Model model = model::Programs::compile(program);
  std::vector<Tensor> inputs;
  for (const formats::UserInput& input : program.user_inputs) {
    Shape sizes;
    for (const formats::Extent& size : input.sizes) sizes.emplace_back(size.example.value_or(2));
    if (product(sizes).value() > most_elements) return;
    inputs.push_back(input.is_integer ? Tensor(sizes[0].value()) : ones(sizes, input.dtype));
  }
  run_if_small(model, inputs);
}

void compiled(std::string_view bytes) {
  constexpr size_t size_at = 16;
  constexpr size_t checked_from = 32;
  std::string sealed(bytes);
  if (bytes.size() > checked_from) {
    sealed.replace(
        size_at, checked_from - size_at,
        to_bytes(bytes.size()) + to_bytes(runtime::checksum(exactly(bytes.substr(checked_from)))));
  }
  const model::CompiledFile file(exactly(sealed));
  for (const model::StoredProgram& program : file.contents().programs) {
    const Model model = file.load(program, {});
    join(model.inputs());
    model.reset();
    model.extra_files();
    model.sample_inputs();
  }
}

void expression(std::string_view bytes) {
  sym::Bindings bindings;
  const Scalar value = formats::parse_expression(bytes, [&](const formats::Variable& variable) {
    const auto length = std::ssize(std::get<std::string>(variable[0])) + std::ssize(variable);
    Sym symbol = Sym::symbol(fmt::format("s{}", length), {.min = length % 3 - 1});
    bindings.bind(symbol, length);
    return symbol;
  });
  to_string(value);
  value.evaluate(bindings);
}

void pickle(std::string_view bytes) {
  const Call call = model::read_sample_inputs({.sample_inputs = exactly(torch_file(bytes))});
  for (const Value& argument : call.args) touch_ends(argument);
  for (const auto& [name, argument] : call.kwargs) touch_ends(argument);
}

void npy(std::string_view bytes) {
  const Buffer data = exactly(bytes);
  if (!formats::Zip::recognises(data)) return touch_ends(formats::parse_npy(data));
  for (const auto& [name, tensor] : formats::parse_npz(data)) touch_ends(tensor);
}

void safetensors(std::string_view bytes) {
  for (const auto& [name, tensor] : formats::parse_safetensors(exactly(bytes))) touch_ends(tensor);
}

}  // namespace wick::fuzz
