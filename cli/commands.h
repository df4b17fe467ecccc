// What each subcommand does, given its parsed options.
#pragma once

#include <string>
#include <vector>

#include "wick/model/model.h"

namespace wick::cli {

struct Options {
  std::string model;
  /// Each is NAME=FILE, or a file alone.
  std::vector<std::string> inputs;
  /// Each is NAME=SIZES.
  std::vector<std::string> shapes;
  std::string output;
  LoadOptions loading;
  bool graph = false;
  bool kernels = false;
  /// Empty for this machine's.
  std::string cpu;
  bool profile = false;
  std::string trace;
  double seconds = 2;
  std::string pattern;
};

void run_model(const Options& options);
void inspect_model(const Options& options);
void bench_model(const Options& options);
void list_devices();
void list_operators(const Options& options);

}  // namespace wick::cli
