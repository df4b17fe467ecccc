#include "cli/progress_bar.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "wick/base/settings.h"
#include "wick/platform/terminal.h"

namespace wick::cli {
namespace {

using namespace std::chrono_literals;

constexpr const char* erase_line = "\r\x1b[K";

std::mutex terminal;
bool is_drawn = false;

/// Short enough for the narrowest of terminals, where a line that wrapped could not be erased.
std::string bar_text(const Progress& progress, std::chrono::seconds elapsed) {
  constexpr int64_t width = 20;
  const char* const stage = progress.stage;
  if (stage == nullptr) return fmt::format("{:3} s  working", elapsed.count());
  const int64_t filled =
      std::min(width * progress.done / std::max<int64_t>(progress.total, 1), width);
  return fmt::format("{:3} s  [{:<{}}] {}", elapsed.count(), std::string(filled, '#'), width,
                     stage);
}

}  // namespace

ProgressBar::ProgressBar() {
  if (platform::is_terminal(stderr) && setting("TERM") != "dumb")
    drawer_ = std::thread([this] { redraw_until_ended(); });
}

ProgressBar::~ProgressBar() {
  if (!drawer_.joinable()) return;
  {
    const auto lock = erase();
    has_ended_ = true;
  }
  ending_.notify_one();
  drawer_.join();
}

std::unique_lock<std::mutex> ProgressBar::erase() {
  std::unique_lock lock(terminal);
  if (std::exchange(is_drawn, false)) std::fputs(erase_line, stderr);
  return lock;
}

void ProgressBar::redraw_until_ended() {
  const auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(terminal);
  for (auto pause = 1000ms; !ending_.wait_for(lock, pause, [&] { return has_ended_; });
       pause = 200ms) {
    const auto elapsed = floor<std::chrono::seconds>(std::chrono::steady_clock::now() - start);
    std::fputs((erase_line + bar_text(progress_, elapsed)).c_str(), stderr);
    is_drawn = true;
  }
}

}  // namespace wick::cli
