#include "wick/runtime/exec/profile.h"

#include <utility>

namespace wick::runtime {
namespace {

thread_local Profile* innermost = nullptr;

}  // namespace

Profile::Profile() : previous_(std::exchange(innermost, this)) {}

Profile::~Profile() { innermost = previous_; }

Profile::Pause::Pause() : none_(innermost, nullptr) {}

Profile* Profile::current() { return innermost; }

}  // namespace wick::runtime
