#include "wick/compiler/target.h"

#include <algorithm>
#include <array>

namespace wick::compiler {

bool Processor::has(Capability capability) const {
  return std::ranges::count(capabilities, capability) > 0;
}

bool Target::has(Capability capability) const {
  return std::ranges::count(capabilities, capability) > 0;
}

std::string to_string(const Target& target) {
  if (is_accelerator(target.device)) return to_string(target.device);
  constexpr std::array names{"half conversion", "byte dot",     "signed byte dot", "byte pair dot",
                             "short dot",       "bfloat16 dot", "scaling"};
  std::vector<std::string_view> capabilities;
  for (const Capability each : target.capabilities)
    capabilities.emplace_back(names.at(static_cast<size_t>(each)));
  return fmt::format("{} {} ({}), {} registers of {} floats, {} KiB of L2, {} threads",
                     target.processor.triple, target.processor.name, join(capabilities),
                     target.registers, target.lanes, target.l2_bytes >> 10, target.threads);
}

}  // namespace wick::compiler
