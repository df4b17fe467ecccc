// PyTorch's threads, for the models that torch.compile makes.
#pragma once

#include <optional>
#include <string>

#include "wick/platform/library.h"
#include "wick/runtime/executor.h"

namespace wick::python {

/// The OpenMP threads of a library that is loaded already. Two pools would each spin on the cores
/// that the other needs.
class OpenMP {
 public:
  explicit OpenMP(const std::string& file) {
    const auto library = platform::Library::if_loaded(file);
    // LLVM's and Intel's runtimes offer GCC's entry too.
    parallel_ = library.function<Parallel>("GOMP_parallel");
    thread_number_ = library.function<int()>("omp_get_thread_num");
  }

  /// With this many of them. If the library has none, wick's own threads serve.
  std::optional<Executor> executor(int threads) const {
    if (parallel_ == nullptr || thread_number_ == nullptr) return std::nullopt;
    return Executor(threads, [*this, threads](int count, const Executor::Work& each) {
      fork(threads, count, each);
    });
  }

 private:
  using Parallel = void(void (*)(void*), void*, unsigned, unsigned);

  /// Always the whole team, since GCC's runtime ends the threads that a smaller one leaves out.
  void fork(int threads, int count, const Executor::Work& work) const {
    auto job = [&] {
      if (const int number = thread_number_(); number < count) work(number);
    };
    parallel_([](void* data) { (*static_cast<decltype(job)*>(data))(); }, &job, threads, 0);
  }

  Parallel* parallel_ = nullptr;
  int (*thread_number_)() = nullptr;
};

}  // namespace wick::python
