// Stands for the CPU back end in a build that has none.
#include "wick/backends/cpu/backend.h"
#include "wick/backends/cpu/peaks.h"

namespace wick::cpu {
namespace {

[[noreturn]] void refuse() {
  fail<UnsupportedError>(
      "this build of wick has no back end for the cpu; move the tensors to a GPU");
}

}  // namespace

const compiler::Backend& backend() { refuse(); }
compiler::Processor processor_named(std::string_view) { refuse(); }
compiler::Processor portable(const compiler::Processor&) { refuse(); }
compiler::Processor own_processor(std::string_view) { refuse(); }
Peaks measure_peaks(const compiler::Target&) { refuse(); }

}  // namespace wick::cpu
