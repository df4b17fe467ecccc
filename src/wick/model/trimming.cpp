#include "wick/model/trimming.h"

#include <unordered_map>

#include "wick/sym/bindings.h"
#include "wick/tensor/layout.h"
#include "wick/tensor/primitives.h"
#include "wick/tensor/recorder.h"

namespace wick::model {
namespace {

bool is_small_run_of_temporary(const Tensor& x) {
  const Recorder::Contents* contents = Recorder::current().find(x);
  return contents != nullptr && !contents->slot && !x.is_mirrored() &&
         is_dense(x, ir::row_major(x.sizes().size())) &&
         2 * sym::estimate(x.numel() * size_of(x.dtype())) <= sym::estimate(x.storage()->bytes);
}

}  // namespace

Argument::List trimmed(Argument::List results) {
  std::unordered_map<const Storage*, int> holders;
  for (const Argument& result : results) {
    const auto* x = result.get_if<Tensor>();
    if (x != nullptr && x->defined()) ++holders[x->storage().get()];
  }
  for (Argument& result : results) {
    const auto* x = result.get_if<Tensor>();
    if (x == nullptr || !x->defined() || holders[x->storage().get()] > 1 ||
        !is_small_run_of_temporary(*x))
      continue;
    const Tensor copy = prim::with_order(*x, ir::row_major(x->sizes().size()));
    result = Tensor(copy.storage(), x->dtype(), x->sizes(), x->strides());
  }
  return results;
}

}  // namespace wick::model
