// Keeps a PyTorch storage usable when it is resized while marked copy-on-write.
//
// The mark comes with a hook that PyTorch runs, once, before the next write. Resizing replaces the
// memory but keeps the hook, which from then on refuses every write. PyTorch has no call that sets
// another, so it is found among the storage's fields by its address.
#include <nanobind/stl/string.h>

#include <algorithm>
#include <span>

#include "python/bindings/bindings.h"
#include "wick/platform/library.h"
#include "wick/platform/memory.h"

namespace wick::python {
namespace {

using Hook = void (*)(void* storage);

Hook original_hook = nullptr;
bool (*owns_plain_memory)(const void* storage) = nullptr;

void tolerant_hook(void* storage) {
  if (!owns_plain_memory(storage)) original_hook(storage);
}

void find_hook(const std::string& file) {
  const auto library = platform::Library::if_loaded(file);
  if (!library) return;
  owns_plain_memory = library.function<bool(const void*)>(
      "_ZN3c104impl3cow19has_simple_data_ptrERKNS_11StorageImplE");
  original_hook =
      library.function<void(void*)>("_ZN3c104impl3cow15materialize_cowEPNS_11StorageImplE");
}

/// Does nothing in a PyTorch that has no such hook. `storage` is a `c10::StorageImpl`.
void replace_hook(uintptr_t storage) {
  if (original_hook == nullptr || owns_plain_memory == nullptr) return;
  auto* const words = reinterpret_cast<Hook*>(storage);
  std::ranges::replace(std::span(words, platform::size_of_allocation(words) / sizeof(Hook)),
                       original_hook, &tolerant_hook);
}

}  // namespace

void bind_storage_marks(nb::module_& module) {
  module.def("find_write_hook", &find_hook);
  module.def("replace_write_hook", &replace_hook);
}

}  // namespace wick::python
