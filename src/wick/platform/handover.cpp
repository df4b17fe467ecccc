#include "wick/platform/handover.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <tuple>

namespace wick::platform {

Handover::Handover() { std::ignore = pipe2(ends_.data(), O_CLOEXEC); }

Handover::~Handover() {
  if (ends_[0] < 0) return;
  for (const int end : ends_) close(end);
}

void Handover::give() const {
  if (ends_[0] >= 0) std::ignore = write(ends_[1], "", 1);
}

void Handover::await(std::chrono::nanoseconds longest) const {
  if (ends_[0] < 0) return;
  const auto seconds = std::chrono::floor<std::chrono::seconds>(longest);
  const timespec timeout{seconds.count(), (longest - seconds).count()};
  pollfd readable{ends_[0], POLLIN};
  ppoll(&readable, 1, &timeout, nullptr);
}

}  // namespace wick::platform
