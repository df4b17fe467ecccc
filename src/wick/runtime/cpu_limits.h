// How much of the machine's processors this process may use.
#pragma once

#include <filesystem>
#include <optional>

namespace wick::runtime {

/// The tightest quota of the process's control groups and their ancestors, in CPUs. `root` is where
/// `proc` and `sys` lie.
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

/// The CPUs in the affinity mask, or the quota's whole number of them if that is less; at least 1.
int usable_cpus();

}  // namespace wick::runtime
