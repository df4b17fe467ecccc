// Stands for the loading of archives in libwick_rt, so that any C program links to either library.
#include "wick/base/error.h"
#include "wick/model/model.h"

namespace wick {
namespace {

[[noreturn]] void refuse() {
  fail<UnsupportedError>(
      "libwick_rt has no compiler; give the archive to `wick compile`, and open that file with "
      "`wick_load_compiled`");
}

}  // namespace

Model load(const std::filesystem::path&, const LoadOptions&) { refuse(); }
Model load(const std::filesystem::path&, Device) { refuse(); }
Model load(std::span<const std::byte>, const LoadOptions&) { refuse(); }

}  // namespace wick
