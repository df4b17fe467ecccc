// What the parts of the stand-in share. One lock serves them all.
#pragma once

#include <cuda.h>
#include <fmt/format.h>

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "threads.h"

namespace stand_in {

/// Refuses a call that breaks a rule of the real library.
template <class... Args>
void require(bool holds, fmt::format_string<Args...> rule, Args&&... args) {
  if (!holds) throw std::runtime_error(fmt::format(rule, std::forward<Args>(args)...));
}

/// Runs a call under the lock, with a current context. Says on the standard error why it failed.
CUresult in_context(const std::function<void()>& call);

/// Where some bytes of the device's really are. They must lie within one allocation.
void* on_host(CUdeviceptr address, size_t size);

/// The work runs only when something waits for it.
void enqueue(CUstream stream, std::function<void()> work);

/// With `WICK_STAND_IN=dry`, nothing is computed.
bool is_dry();

struct Kernel {
  std::string name;
  unsigned block_size = 0;
  /// Its pointers come first.
  size_t pointers = 0, arguments = 0;
  bool has_meetings = false;
  Entry entry = nullptr;
};

struct Module {
  explicit Module(const std::string& source);

  std::shared_ptr<void> library;
  std::vector<Kernel> kernels;
};

void run_grid(const Kernel& kernel, unsigned blocks, unsigned threads, unsigned shared,
              const std::vector<unsigned long>& arguments);

}  // namespace stand_in
