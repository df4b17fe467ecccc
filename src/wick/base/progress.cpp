#include "wick/base/progress.h"

namespace wick {

Progress*& Progress::watched() {
  thread_local Progress* progress = nullptr;
  return progress;
}

Stage::Stage(const char* name, int64_t total) {
  if (progress_ == nullptr) return;
  progress_->done = 0;
  progress_->total = total;
  progress_->stage = name;
}

Stage::~Stage() {
  if (progress_ != nullptr) progress_->stage = nullptr;
}

}  // namespace wick
