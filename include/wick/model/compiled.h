// A model compiled ahead, as one file that loads at once and needs no compiler.
#pragma once

#include "wick/model/model.h"

#pragma GCC visibility push(default)

namespace wick {

/// Later versions may add members, so name those that you give: `{.cpus = {"neon"}}`.
struct ArchiveOptions {
  /// As in `LoadOptions`.
  std::optional<Precision> precision;
  std::vector<std::string> keep_float32;
  /// Such as "avx2", "neon", "znver4" or "native". Without any, the usual ones of this machine's
  /// architecture.
  std::vector<std::string> cpus;
  /// The work is divided for each of these numbers of threads, and a load picks the least that is
  /// enough. Any number may run any of them, with the same results.
  std::vector<int> threads{2, 8, 32};
  /// As `load_programs` takes it.
  std::vector<std::string> shared_state;
};

/// Compiles every program of an archive. The output appears whole or not at all. Returns the
/// conditions on dynamic sizes, if there are any, under which the file will refuse a call.
std::vector<std::string> compile_archive(const std::filesystem::path& archive,
                                         const std::filesystem::path& output,
                                         const ArchiveOptions& options = {});

/// The file holds machine code, so it must be trusted as a shared library would be. The options may
/// give threads, a program and a memory limit. The model has no parameters and no graph, and cannot
/// be traced.
Model load_compiled(const std::filesystem::path& path, const LoadOptions& options = {});

/// All its programs, which share the state that they were compiled to.
std::map<std::string, Model> load_compiled_programs(const std::filesystem::path& path,
                                                    const LoadOptions& options = {});

}  // namespace wick

#pragma GCC visibility pop
