// Where the time of one call went, as a table and as a trace.
#pragma once

#include <filesystem>
#include <vector>

#include "wick/runtime/device.h"
#include "wick/runtime/exec/profile.h"

namespace wick::cli {

struct Report;

using Events = std::vector<runtime::Profile::Event>;

/// The slowest steps first, each against the machine's measured peak.
void add_profile(Report& report, const Events& events, Device device);

/// In Chrome's trace event format, which Perfetto reads too.
void write_trace(const Events& events, const std::filesystem::path& path);

}  // namespace wick::cli
