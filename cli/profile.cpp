#include "cli/profile.h"

#include <algorithm>
#include <array>
#include <map>

#include "cli/report.h"
#include "wick/backends/cpu/peaks.h"
#include "wick/formats/file.h"
#include "wick/tensor/host_target.h"

namespace wick::cli {
namespace {

using Event = runtime::Profile::Event;

double seconds(runtime::Profile::Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

/// The steps of a call that have the same operators and the same sizes.
struct Steps {
  const Event* first = nullptr;
  int count = 0;
  double seconds = 0;
};

std::vector<Steps> slowest_first(const Events& events) {
  std::map<std::tuple<std::string_view, int64_t, int64_t>, size_t> positions;
  std::vector<Steps> groups;
  for (const Event& event : events) {
    const auto [position, is_new] =
        positions.try_emplace({event.name, event.flops, event.bytes}, groups.size());
    if (is_new) groups.push_back({&event});
    ++groups[position->second].count;
    groups[position->second].seconds += seconds(event.duration);
  }
  std::ranges::sort(groups, std::greater(), &Steps::seconds);
  return groups;
}

}  // namespace

void add_profile(Report& report, const Events& events, Device device) {
  // Those of an accelerator are not measured.
  const cpu::Peaks peaks =
      device == Device::Cpu ? cpu::measure_peaks(host_target(device)) : cpu::Peaks{};
  if (peaks.flops > 0) {
    report.facts["peaks"] = {{"flops", peaks.flops}, {"bytes", peaks.bytes}};
    report.line(fmt::format("peaks       {:.1f} GFLOP/s, {:.1f} GB/s", peaks.flops / 1e9,
                            peaks.bytes / 1e9));
  }
  double total = 0;
  for (const Event& event : events) total += seconds(event.duration);
  report.line("");
  report.line("     time  share  steps  GFLOP/s  of peak    GB/s  of peak  operators");
  Json& rows = report.facts["profile"] = Json::array();
  for (const Steps& group : slowest_first(events)) {
    rows.push_back({{"operators", group.first->name},
                    {"steps", group.count},
                    {"tasks", group.first->tasks},
                    {"seconds", group.seconds},
                    {"flops", group.first->flops * group.count},
                    {"bytes", group.first->bytes * group.count}});
    const auto rate = [&](int64_t amount, double peak) {
      const double each_second = static_cast<double>(amount * group.count) / group.seconds;
      const std::string share = peak > 0 ? fmt::format("{:.0f}%", 100 * each_second / peak) : "";
      return amount == 0 ? "" : fmt::format("{:.1f}  {:>7}", each_second / 1e9, share);
    };
    report.line(fmt::format("{:>9}  {:4.0f}%  {:5}  {:>16} {:>16}  {}",
                            duration_text(group.seconds), 100 * group.seconds / total, group.count,
                            rate(group.first->flops, peaks.flops),
                            rate(group.first->bytes, peaks.bytes), group.first->name));
  }
}

void write_trace(const Events& events, const std::filesystem::path& path) {
  Json entries = Json::array();
  for (const Event& event : events) {
    entries.push_back({{"name", event.name},
                       {"ph", "X"},
                       {"pid", 0},
                       {"tid", 0},
                       {"ts", 1e6 * seconds(event.start - events[0].start)},
                       {"dur", 1e6 * seconds(event.duration)},
                       {"args", {{"flops", event.flops}, {"bytes", event.bytes}}}});
  }
  const std::string text = json_text({{"traceEvents", entries}}) + '\n';
  formats::write_file(path, std::array<std::string_view, 1>{text});
}

}  // namespace wick::cli
