// A compiled file, opened.
#pragma once

#include "wick/model/compiled/contents.h"

namespace wick::model {

class CompiledFile {
 public:
  /// Refuses a file that is damaged.
  explicit CompiledFile(Buffer bytes)
      : bytes_(std::move(bytes)), contents_(read_contents(bytes_)) {}

  const Contents& contents() const { return contents_; }
  const StoredProgram& program(const std::optional<std::string>& name) const;
  /// The position of the best CPU whose code runs here.
  std::optional<size_t> best_cpu() const;

  /// Maps that CPU's code for the present number of threads, and runs none of it.
  Model load(const StoredProgram& program, const LoadOptions& options) const;

 private:
  Buffer bytes_;
  Contents contents_;
};

/// As "avx2 (x86_64 with x86-64-v3)".
std::string to_string(const StoredCpu& cpu);

}  // namespace wick::model

template <>
struct fmt::formatter<wick::model::StoredCpu> : wick::TextFormatter {};
