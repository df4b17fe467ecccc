#include "wick/model/replacement.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "wick/base/error.h"
#include "wick/base/excerpt.h"
#include "wick/model/input_layout.h"
#include "wick/ops/conversion.h"
#include "wick/tensor/primitives.h"
#include "wick/tensor/transfer.h"

namespace wick::model {
namespace {

using formats::Weight;

/// The position of the weight that the tensor is for, and fits.
size_t find_weight(const std::vector<Weight>& weights, const std::string& name,
                   const Tensor& tensor) {
  const auto weight = std::ranges::find(weights, name, &Weight::name);
  if (weight == weights.end())
    fail("the model has no parameter '{}', nor a buffer of that name", excerpt(name));
  const Tensor& old = weight->tensor;
  if (tensor.dtype() != old.dtype() || !same(tensor.sizes(), old.sizes())) {
    fail("{} '{}': expected {}, but got {}", weight->is_parameter ? "parameter" : "buffer", name,
         describe(old), describe(tensor));
  }
  return weight - weights.begin();
}

bool repeats_elements(const Tensor& x) {
  for (int64_t d = 0; d < x.dim(); ++d) {
    if (x.stride(d).is(0) && x.size(d).value() > 1) return true;
  }
  return false;
}

/// Whether new values must go into the weight's storage, for other views of that to show them.
bool is_written_in_storage(const std::vector<Weight>& weights, const Tensor& old) {
  const auto is_other_view = [&](const Weight& other) {
    return other.tensor.is_alias_of(old) && !is_same_view(other.tensor, old);
  };
  return !old.numel().is(0) && !repeats_elements(old) &&
         std::ranges::any_of(weights, is_other_view);
}

/// Moves all the views of one storage to a copy of it.
std::shared_ptr<Storage> move_to_copy(std::vector<Weight>& weights, const Tensor& old) {
  std::shared_ptr<Storage> copy = copy_of(*old.storage(), Device::Cpu);
  for (Weight& weight : weights) {
    Tensor& x = weight.tensor;
    if (x.is_alias_of(old)) x = Tensor(copy, x.dtype(), x.sizes(), x.strides(), x.offset());
  }
  return copy;
}

}  // namespace

std::vector<Weight> with_replacements(std::vector<Weight> weights,
                                      const NamedTensors& replacements) {
  std::unordered_set<std::shared_ptr<Storage>> copied;
  for (const auto& [name, tensor] : replacements) {
    Weight& weight = weights[find_weight(weights, name, tensor)];
    weight.is_replaced = true;
    const Tensor old = weight.tensor;
    if (is_written_in_storage(weights, old)) {
      if (!copied.contains(old.storage())) copied.insert(move_to_copy(weights, old));
      copy_(weight.tensor, on_host(tensor));
      continue;
    }
    // A copy, since the caller may go on writing to the tensor.
    const Tensor copy = on_host(copy_(empty_in_order(tensor, memory_order(old)), tensor));
    for (Weight& tied : weights) {
      if (is_same_view(tied.tensor, old)) tied.tensor = copy;
    }
  }
  return weights;
}

NamedTensors traced_replacements(const std::vector<Weight>& weights,
                                 const NamedTensors& replacements) {
  NamedTensors copies;
  for (const auto& [name, tensor] : std::views::reverse(replacements)) {
    const Tensor& old = weights[find_weight(weights, name, tensor)].tensor;
    const Tensor copy = prim::with_order(tensor, memory_order(old));
    for (const Weight& tied : weights) {
      if (is_same_view(tied.tensor, old)) copies.emplace_back(tied.name, copy);
    }
  }
  return copies;
}

}  // namespace wick::model
