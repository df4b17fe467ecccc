// Many threads and processes at once. These mean the most under ThreadSanitizer.
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <thread>

#include "files.h"
#include "support.h"
#include "wick/platform/fork.h"

namespace wick::testing {
namespace {

constexpr int thread_count = 6;

void on_each_thread(const std::function<void(int)>& work) {
  std::latch start(thread_count);
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int self = 0; self < thread_count; ++self) {
    threads.emplace_back([&, self] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(work(self));
    });
  }
}

/// Whether the model reads the first of its samples rightly, when they are repeated so often.
bool reads_digits(const Model& model, int64_t count, int64_t repeats) {
  const Tensor images = narrow(model.sample_inputs().args[0].tensor(), 0, 0, count);
  const Tensor read = argmax(model({repeat(images, {repeats, 1, 1, 1})})[0], 1);
  const Tensor expected = repeat(narrow(tensor<int64_t>({3, 1, 4, 9, 5}), 0, 0, count), {repeats});
  return agree(elements_of(read), elements_of(expected));
}

TEST(Concurrency, ThreadsShareOneModel) {
  const Model model = load(digits_archive);
  on_each_thread([&](int self) {
    for (int call = 0; call < 40; ++call)
      EXPECT_TRUE(reads_digits(model, 1 + (self + call) % 5, 1 + call % 3 * 8));
  });
}

TEST(Concurrency, ThreadsLoadAndUnload) {
  on_each_thread([](int self) {
    for (int turn = 0; turn < 3; ++turn) {
      EXPECT_TRUE(reads_digits(load(digits_archive).session(), 5, 1 + self));
    }
  });
}

TEST(Concurrency, ThreadsCompileWhileTheirNumberChanges) {
  const int threads = num_threads();
  const auto shared = compile([](const Tensor& x) { return sum(x * 2); });
  on_each_thread([&](int self) {
    const auto own = compile([self](const Tensor& x) { return amax(x + self); });
    for (int64_t count = 20'000; count < 20'004; ++count) {
      set_num_threads(1 + static_cast<int>(self + count) % 4);
      const Tensor x = arange(0, count, 1);
      EXPECT_EQ(item(shared(x)).to_int(), count * (count - 1));
      EXPECT_EQ(item(own(x)).to_int(), count - 1 + self);
      EXPECT_LT(item(amax(rand({count}))).to_double(), 1);
    }
  });
  set_num_threads(threads);
}

int status_of_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);  // A deadlock ends as a failure.
    _exit(work() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST(Concurrency, AChildStartsAModelsOwnThreadsAgain) {
  std::optional model = load(digits_archive, {.threads = 3});
  ASSERT_TRUE(reads_digits(*model, 5, 8));
  EXPECT_EQ(status_of_child([&] { return reads_digits(*std::exchange(model, {}), 5, 8); }), 0);
  EXPECT_EQ(status_of_child([&] { return model.reset(), true; }), 0);
}

// As the disk cache is opened.
TEST(Concurrency, AForkWaitsForAnObjectThatIsBeingMade) {
  static Lazy<int> shared;
  std::latch has_begun(1);
  const std::jthread first([&] {
    shared.get([&] {
      has_begun.count_down();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      return 1;
    });
  });
  has_begun.wait();
  EXPECT_EQ(status_of_child([] { return shared.get([] { return 2; }) == 1; }), 0);
}

TEST(Concurrency, AChildThatIsForkedAmidOtherThreadsWorks) {
  const Model model = load(digits_archive);
  ASSERT_TRUE(reads_digits(model, 5, 8));
  const auto add_anew = [](int64_t number) {
    const auto function = compile([number](const Tensor& x) { return sum(x + number); });
    return item(function(arange(0, 3, 1))).to_int() == 3 + 3 * number;
  };
  ASSERT_TRUE(add_anew(1));
  const std::jthread busy([&](const std::stop_token& stop) {
    for (int64_t i = 0; !stop.stop_requested(); ++i)
      EXPECT_TRUE(reads_digits(model, 5, 8) && add_anew(i % 50));
  });
  for (int i = 0; i < 20; ++i)
    ASSERT_EQ(status_of_child([&] { return reads_digits(model, 5, 8) && add_anew(-i); }), 0);
}

}  // namespace
}  // namespace wick::testing
