#include "wick/runtime/cpu_limits.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace wick::runtime {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> split(std::istream&& text, char separator) {
  std::vector<std::string> parts;
  for (std::string part; std::getline(text, part, separator);) parts.push_back(part);
  return parts;
}

bool lists_cpu(const std::string& names) { return ("," + names + ",").find(",cpu,") != names.npos; }

/// Version 2 has "150000 100000" or "max 100000" in one file. Version 1 has two, and -1 for none.
std::optional<double> quota_in(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

/// The process's group in the hierarchy of one version, from lines of "id:controllers:path".
std::optional<fs::path> own_group(const fs::path& root, bool is_version_2) {
  for (const std::string& line : split(std::ifstream(root / "proc/self/cgroup"), '\n')) {
    const size_t first = line.find(':') + 1;
    const size_t second = line.find(':', first);
    if (second == line.npos) continue;
    const std::string controllers = line.substr(first, second - first);
    if (is_version_2 ? controllers.empty() : lists_cpu(controllers)) return line.substr(second + 1);
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> cpu_quota(const fs::path& root) {
  std::optional<double> least;
  const auto meet = [&](const fs::path& group) {
    if (const auto quota = quota_in(group); quota && (!least || quota < least)) least = quota;
  };
  for (const std::string& line : split(std::ifstream(root / "proc/self/mountinfo"), '\n')) {
    // id parent device top mount-point ... - type source options
    const std::vector<std::string> fields = split(std::istringstream(line), ' ');
    if (fields.size() < 10) continue;
    const std::string& type = fields.end()[-3];
    if (type != "cgroup2" && !(type == "cgroup" && lists_cpu(fields.back()))) continue;
    const std::optional<fs::path> group = own_group(root, type == "cgroup2");
    if (!group) continue;
    // A container's mount begins at its own group.
    fs::path folder = root / fs::path(fields[4]).relative_path();
    meet(folder);
    for (const fs::path& step : group->lexically_relative(fields[3])) {
      if (step == "..") break;
      meet(folder /= step);
    }
  }
  return least;
}

int usable_cpus() {
  std::array<cpu_set_t, 8> mask{};  // One holds only 1024 CPUs.
  const bool has_mask = sched_getaffinity(0, sizeof mask, mask.data()) == 0;
  const double allowed = has_mask ? CPU_COUNT_S(sizeof mask, mask.data()) : 1;
  // Rounded down, since a group that overspends is stopped whole until its next period.
  return std::max(static_cast<int>(std::min(cpu_quota().value_or(allowed), allowed)), 1);
}

}  // namespace wick::runtime
