// What a compiled file holds, section by section. docs/format.md specifies it.
#pragma once

#include "wick/model/executable.h"
#include "wick/runtime/plan/file.h"

namespace wick::model {

struct StoredCpu {
  /// As it was asked for.
  std::string name;
  std::string architecture;
  /// Names from `platform::cpu_features`.
  std::vector<std::string> needs;
};

struct StoredProgram {
  std::string name;
  Signature signature;
  std::vector<ExportedInput> inputs;
  SymbolicInputs symbolic;
  std::vector<TensorInfo> outputs;
  NamedTensors state;
  /// Conditions on the sizes that the export allows, and under which there is no code.
  std::vector<std::string> refusals;
  /// A section with a `Call`, or nothing.
  Buffer samples;
  /// For each CPU, and then each number of threads, a section with the specialisations.
  std::vector<Buffer> code;
};

/// The root section. Reading it loads no code.
struct Contents {
  /// The version of wick that wrote it.
  std::string writer;
  std::string precision;
  /// The best first.
  std::vector<StoredCpu> cpus;
  /// Ascending.
  std::vector<int> threads;
  std::vector<StoredProgram> programs;
  std::vector<std::string> shared_state;
  std::vector<std::pair<std::string, Buffer>> extra_files;
};

// Each gives a section, and adds the blocks that it refers to to the file.
Buffer write_section(runtime::FileWriter& file, const Contents& contents);
Buffer write_section(runtime::FileWriter& file, const Call& samples);
Buffer write_section(runtime::FileWriter& file, const std::vector<Specialisation>& code);

/// Checks the whole file first.
Contents read_contents(const Buffer& file);
/// The tensors are new.
Call read_samples(const Buffer& file, const Buffer& section);
std::vector<Specialisation> read_code(const Buffer& file, const Buffer& section);

}  // namespace wick::model
