#include "wick/model/several_programs.h"

#include <algorithm>
#include <map>

#include "wick/base/excerpt.h"
#include "wick/formats/pt2/pt2.h"
#include "wick/platform/glob.h"
#include "wick/runtime/bytes.h"
#include "wick/runtime/checksum.h"

namespace wick::model {
namespace {

using formats::Program;

void share_equal_weights(std::vector<Program>& programs) {
  std::map<uint64_t, Buffer> seen;
  for (Program& program : programs) {
    for (const formats::Weight& weight : program.weights) {
      std::optional<Buffer>& own = weight.tensor.storage()->buffer;
      if (!own) continue;
      const Buffer& first = seen.try_emplace(runtime::checksum(*own), *own).first->second;
      const bool is_copy = first.data() != own->data() && as_text(first) == as_text(*own);
      own->release_pages();
      if (is_copy) own = first;
    }
  }
}

bool matches_any(const Program& program, const std::string& pattern) {
  return std::ranges::any_of(program.weights, [&](const formats::Weight& weight) {
    return platform::matches_glob(weight.name, pattern);
  });
}

}  // namespace

std::vector<Program> read_programs(const Buffer& archive,
                                   const std::vector<std::string>& keep_float32) {
  std::vector<Program> programs;
  const std::vector<std::string> names = formats::programs_in(archive);
  for (const std::string& name : names) {
    const auto parse = [&] { return formats::parse_pt2(archive, name); };
    programs.push_back(names.size() == 1 ? parse() : within(excerpt(name), parse));
  }
  if (programs.size() > 1) share_equal_weights(programs);
  for (const std::string& pattern : keep_float32) {
    const auto matches = [&](const Program& program) { return matches_any(program, pattern); };
    // One that matches nowhere is left for the first program to refuse.
    const bool is_stray = std::ranges::none_of(programs, matches);
    for (Program& program : programs) {
      if (is_stray || matches(program)) program.keep_float32.push_back(pattern);
    }
  }
  return programs;
}

}  // namespace wick::model
