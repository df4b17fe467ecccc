// Compiles a text for this processor.
#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "stand_in.h"

namespace stand_in {
namespace {

size_t count_of(std::string_view text, std::string_view word) {
  size_t count = 0;
  for (size_t at = 0; (at = text.find(word, at)) != std::string_view::npos; ++at) ++count;
  return count;
}

/// From `extern "C" __global__ void __launch_bounds__(128) name(uchar* a, long b) {`.
Kernel parse_head(const std::string& line) {
  const size_t bound = line.find('(') + 1;
  const size_t name = line.find(") ") + 2;
  return {line.substr(name, line.find('(', name) - name),
          static_cast<unsigned>(std::stoi(line.substr(bound))), count_of(line, "*"),
          count_of(line, ",") + 1};
}

std::string entry_of(const Kernel& kernel) {
  std::vector<std::string> arguments(kernel.arguments);
  for (size_t i = 0; i < arguments.size(); ++i)
    arguments[i] = fmt::format("({})a[{}]", i < kernel.pointers ? "uchar*" : "long", i);
  return fmt::format(
      "extern \"C\" void run_{0}(stand_in::Threads* t, const ulong* a) {{ threads = t; {0}({1}); "
      "}}\n",
      kernel.name, fmt::join(arguments, ", "));
}

std::shared_ptr<void> compile(const std::string& text) {
  namespace fs = std::filesystem;
  std::string folder = fs::temp_directory_path() / "stand-in-XXXXXX";
  require(mkdtemp(folder.data()) != nullptr, "cannot make a folder");
  std::ofstream(folder + "/text.cpp") << text;
  // The test's own compiler, on the test's own text.
  const int status = std::system(  // NOLINT(cert-env33-c, concurrency-mt-unsafe)
      fmt::format(
          "cd '{}' && '{}' -std=c++17 -O1 -w -march=native -ffp-contract=off -fno-math-errno "
          "-fno-strict-aliasing -fPIC -shared -Wl,-Bsymbolic -include '{}' text.cpp -o text.so",
          folder, HOST_COMPILER, DEVICE_HEADER)
          .c_str());
  void* const library = status == 0 ? dlopen((folder + "/text.so").c_str(), RTLD_NOW) : nullptr;
  fs::remove_all(folder);
  require(library != nullptr, "the text does not compile for this processor");
  return {library, dlclose};
}

}  // namespace

Module::Module(const std::string& source) {
  std::string text;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    const auto has = [&](std::string_view word) { return count_of(line, word) > 0; };
    if (has("__global__")) kernels.push_back(parse_head(line));
    if (!kernels.empty() && (has("BARRIER") || has("EXCHANGE") || has("multiply_tiles")))
      kernels.back().has_meetings = true;
    if (!has(" asm") && !has("__shared__")) text += line + '\n';
  }
  if (is_dry()) return;
  for (const Kernel& kernel : kernels) text += entry_of(kernel);
  library = compile(text);
  for (Kernel& kernel : kernels)
    kernel.entry = reinterpret_cast<Entry>(dlsym(library.get(), ("run_" + kernel.name).c_str()));
}

}  // namespace stand_in
