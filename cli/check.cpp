// `wick check`.
#include <algorithm>

#include "cli/commands.h"
#include "cli/display.h"
#include "wick/formats/file.h"
#include "wick/formats/pt2/program_name.h"
#include "wick/formats/pt2/pt2.h"
#include "wick/model/compiled/load.h"
#include "wick/model/obstacles.h"
#include "wick/model/programs.h"

namespace wick::cli {
namespace {

std::vector<std::string> programs_in(const Buffer& file, const Options& options) {
  std::vector<std::string> names;
  if (names_compiled_file(options)) {
    const model::CompiledFile compiled(file);
    for (const model::StoredProgram& program : compiled.contents().programs)
      names.push_back(program.name);
  } else {
    names = formats::programs_in(file);
  }
  if (options.loading.program)
    return {names[formats::choose_program(names, options.loading.program)]};
  return names;
}

/// Returns how far it came. A model runs without samples, so their absence is no fault.
std::string_view load_and_call(const Options& options) {
  const Model model = load_model(options);
  Call samples;
  try {
    samples = model.sample_inputs();
  } catch (const Error&) {
    return "loads; it has no sample inputs to run on";
  }
  within("a call on the sample inputs", [&] { model.call(samples); });
  return "loads, and runs on its sample inputs";
}

/// Returns the number of obstacles.
size_t check_program(const Buffer& file, Options options, const std::string& name) {
  options.loading.program = name;
  std::vector<std::string> obstacles;
  try {
    print_line(fmt::format("{}: {}", name, load_and_call(options)));
    return 0;
  } catch (const Error& error) {
    if (!names_compiled_file(options)) obstacles = model::find_obstacles(file, name);
    if (obstacles.empty()) obstacles.emplace_back(error.what());
  }
  for (const std::string& obstacle : obstacles) print_line(fmt::format("{}: {}", name, obstacle));
  return obstacles.size();
}

}  // namespace

void check_model(const Options& options) {
  within(model::place_of(options.model), [&] {
    const Buffer file = formats::map_file(options.model);
    size_t count = 0;
    for (const std::string& name : programs_in(file, options))
      count += check_program(file, options, name);
    check(count == 0, "{} {} it from running", count, count == 1 ? "thing stops" : "things stop");
  });
}

}  // namespace wick::cli
