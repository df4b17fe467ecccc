// Replays a batch of work that has come before as one CUDA graph.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "wick/runtime/devices/cuda/driver.h"

namespace wick::runtime::cuda {

/// Each function needs the context to be current.
class Graphs {
 public:
  /// `issue` puts the batch into the stream that it is given. A batch is the same as another only
  /// if all its sizes and addresses are.
  void run(std::span<const DeviceWork> batch, const std::function<void(Handle)>& issue);
  /// For when a kernel goes, whose handle a new one may get.
  void clear();

 private:
  struct Entry {
    /// Null until it has come twice.
    std::shared_ptr<void> graph;
    int64_t last_use = 0;
  };

  std::shared_ptr<void> capture(const std::function<void(Handle)>& issue);

  std::mutex mutex_;
  std::map<std::vector<int64_t>, Entry> entries_;
  int64_t uses_ = 0;
  /// The default stream cannot be captured.
  Handle stream_ = nullptr;
};

}  // namespace wick::runtime::cuda
