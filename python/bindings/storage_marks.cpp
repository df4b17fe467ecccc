// Keeps a PyTorch storage usable when it is resized while marked copy-on-write.
//
// The mark comes with a hook that PyTorch runs, once, before the next write. Resizing replaces the
// memory but keeps the hook, which from then on refuses every write. PyTorch has no call that sets
// another, so it is found among the storage's fields by its address.
#include <dlfcn.h>
#include <malloc.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <span>

#include "python/bindings/bindings.h"

namespace wick::python {
namespace {

using Hook = void (*)(void* storage);

Hook original_hook = nullptr;
bool (*owns_plain_memory)(const void* storage) = nullptr;

void tolerant_hook(void* storage) {
  if (!owns_plain_memory(storage)) original_hook(storage);
}

void find_hook(const std::string& library) {
  void* const handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return;
  owns_plain_memory = reinterpret_cast<decltype(owns_plain_memory)>(
      dlsym(handle, "_ZN3c104impl3cow19has_simple_data_ptrERKNS_11StorageImplE"));
  original_hook =
      reinterpret_cast<Hook>(dlsym(handle, "_ZN3c104impl3cow15materialize_cowEPNS_11StorageImplE"));
  dlclose(handle);
}

/// Does nothing in a PyTorch that has no such hook. `storage` is a `c10::StorageImpl`.
void replace_hook(uintptr_t storage) {
  if (original_hook == nullptr || owns_plain_memory == nullptr) return;
  auto* const words = reinterpret_cast<Hook*>(storage);
  std::ranges::replace(std::span(words, malloc_usable_size(words) / sizeof(Hook)), original_hook,
                       &tolerant_hook);
}

}  // namespace

void bind_storage_marks(nb::module_& module) {
  module.def("find_write_hook", &find_hook);
  module.def("replace_write_hook", &replace_hook);
}

}  // namespace wick::python
