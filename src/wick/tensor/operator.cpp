#include "wick/tensor/operator.h"

#include <algorithm>

#include "wick/base/override.h"
#include "wick/tensor/eager.h"
#include "wick/tensor/primitives.h"
#include "wick/tensor/promotion.h"
#include "wick/tensor/recorder.h"

namespace wick {
namespace {

/// How many operators this thread is inside. Errors and profiles name the outermost.
thread_local int nesting = 0;

const Structure* find_structure(const Argument::List& arguments) {
  for (const Argument& argument : arguments) {
    const Structure* found = nullptr;
    if (const auto* tensor = argument.get_if<Tensor>()) {
      if (tensor->defined()) found = tensor->structure();
    } else if (const auto* list = argument.get_if<Argument::List>()) {
      found = find_structure(*list);
    }
    if (found != nullptr) return found;
  }
  return nullptr;
}

Traits with_implied(Traits traits, const Schema& schema) {
  if ((traits & Promote) != 0) traits = traits | OpaqueNumbers;
  // A user's definition may do anything.
  return schema.space == "aten" ? traits : traits | SeesStorage;
}

Device result_device(const Schema& schema, const Argument::List& arguments,
                     const std::vector<Tensor>& tensors, Device otherwise) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (schema.parameters[i].type.starts_with("Device") && !arguments[i].is_none())
      return arguments[i].to<Device>();
  }
  if (std::ranges::count(tensors, Device::Meta, &Tensor::device) > 0) return Device::Meta;
  const auto remote = std::ranges::find_if(tensors, is_accelerator, &Tensor::device);
  return remote != tensors.end() && otherwise != Device::Meta ? remote->device() : otherwise;
}

}  // namespace

Operator::Operator(Schema schema, Traits traits, Definition definition,
                   std::vector<bool> takes_tensor)
    : schema_(std::move(schema)),
      traits_(with_implied(traits, schema_)),
      definition_(std::move(definition)),
      takes_tensor_(std::move(takes_tensor)) {
  check(takes_tensor_.size() == schema_.parameters.size(),
        "{}: the schema has {} parameters, but the definition takes {}", schema_.qualified_name(),
        schema_.parameters.size(), takes_tensor_.size());
}

Argument Operator::operator()(Argument::List positional, const Keywords& keywords) const {
  const Override inside(nesting, nesting + 1);
  Recorder* const recorder = Recorder::active();
  try {
    Argument::List arguments = schema_.bind(std::move(positional), keywords);
    const auto call = [&] {
      if (const Structure* structure = find_structure(arguments))
        return structure->call(*this, arguments);
      if (has(View)) return definition_(arguments);
      if (recorder != nullptr) return trace(std::move(arguments));
      const Invariances invariances{.offsets = !has(SeesStorage),
                                    .aliasing = !has(SeesStorage) && !has(Mutates),
                                    .numbers = has(OpaqueNumbers) ? &takes_tensor_ : nullptr};
      return run_eagerly(
          this, arguments, [&](const Argument::List& given) { return trace(given); }, invariances);
    };
    if (recorder == nullptr || nesting > 1) return call();
    recorder->graph.origin = schema_.name;
    const size_t earlier = recorder->assumptions.assertions().size();
    Argument result = call();
    recorder->assumptions.label_assertions(earlier, schema_.name);
    return result;
  } catch (Error& error) {
    if (nesting == 1) error.add_context(schema_.name);
    throw;
  }
}

Argument Operator::trace(Argument::List arguments) const {
  Recorder& recorder = Recorder::current();
  std::vector<Tensor> tensors;
  for (const Argument& argument : arguments) collect_tensors(argument, tensors);
  const Override device(recorder.device,
                        result_device(schema_, arguments, tensors, recorder.device));

  std::optional<DType> common;
  if (has(Promote)) common = promote(arguments);
  Argument results = definition_(arguments);
  if (has(Mutates)) return results;
  return map_leaves(results, [&](const Argument& leaf) -> Argument {
    const auto* held = leaf.get_if<Tensor>();
    if (held == nullptr || !held->defined()) return leaf;
    DimOrder order = ir::row_major(held->dim());
    if (has(KeepOrder)) order = memory_order(*held);
    if (has(InheritOrder)) {
      if (DimOrder inherited = memory_order(tensors); inherited.size() == order.size())
        order = std::move(inherited);
    }
    const bool rounds = common && held->dtype() == compute_type(*common);
    return prim::with_order(rounds ? prim::cast(*held, *common) : *held, order);
  });
}

DType Operator::promote(Argument::List& arguments) const {
  std::vector<Tensor> operands;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (takes_tensor_[i] && !arguments[i].is_none()) operands.push_back(arguments[i].to<Tensor>());
  }
  DType common = result_type(operands);
  if (has(ToFloat) && category(common) < category(DType::Float32)) common = DType::Float32;
  auto next = operands.begin();
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!takes_tensor_[i] || arguments[i].is_none()) continue;
    Tensor operand = *next++;
    if (operand.dtype() != common && (!operand.is_number() || has(RoundNumbers)))
      operand = prim::cast(operand, common);
    if (operand.dtype() != compute_type(common) || operand.is_number())
      operand = prim::cast(operand, compute_type(common));
    arguments[i] = std::move(operand);
  }
  return common;
}

Operator Operator::renamed(std::string name) const {
  Operator copy = *this;
  copy.schema_.name = std::move(name);
  return copy;
}

}  // namespace wick
