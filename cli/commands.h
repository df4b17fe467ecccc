// What each subcommand does, given its parsed options.
#pragma once

#include <string>
#include <vector>

#include "wick/model/compiled.h"

namespace wick::cli {

struct Options {
  std::string model;
  /// Each is NAME=FILE, or a file alone.
  std::vector<std::string> inputs;
  /// Each is NAME=SIZES.
  std::vector<std::string> shapes;
  std::string output;
  LoadOptions loading;
  ArchiveOptions compiling;
  bool json = false;
  bool graph = false;
  bool kernels = false;
  /// Empty for this machine's.
  std::string cpu;
  bool profile = false;
  std::string trace;
  double seconds = 2;
  std::string pattern;
};

/// Machine code runs only from a file whose name says that it holds some.
bool names_compiled_file(const Options& options);
Model load_model(const Options& options);

void compile_model(const Options& options);
void run_model(const Options& options);
void check_model(const Options& options);
void inspect_model(const Options& options);
void bench_model(const Options& options);
void list_devices();
void list_operators(const Options& options);

}  // namespace wick::cli
