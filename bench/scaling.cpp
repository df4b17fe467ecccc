// For scaling.py: prints the steps of a model as it is divided for some numbers of threads, with
// the time that each takes on one, and what it costs to share a launch out.
#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "wick/runtime/exec/launch.h"
#include "wick/runtime/exec/parallel.h"
#include "wick/runtime/exec/profile.h"
#include "wick/runtime/exec/turn.h"
#include "wick/wick.h"

namespace {

using namespace wick;
using runtime::Profile;

constexpr int rounds = 7;

double seconds(Profile::Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

/// Of a loop in which each of two threads must take part, and does nothing.
double cost_of_sharing() {
  constexpr int loops = 1000;
  const std::optional<Executor> two = Executor(2);
  const runtime::ExecutorScope scope(two);
  const runtime::Turn turn;
  std::vector<double> times;
  for (int i = 0; i < loops; ++i) {
    std::atomic<int64_t> arrived = 0;
    const auto start = Profile::Clock::now();
    runtime::parallel_for(2, 1, [&](int64_t begin, int64_t end) {
      for (arrived += end - begin; arrived < 2;) {
      }
    });
    times.push_back(seconds(Profile::Clock::now() - start));
  }
  std::ranges::sort(times);
  return times[loops / 2];
}

struct Division {
  int threads;
  Model model;
  std::vector<Profile::Event> fastest;

  void time(const std::vector<Tensor>& inputs) {
    const Profile profile;
    model(inputs);
    if (fastest.empty()) fastest = profile.events;
    for (size_t i = 0; i < fastest.size(); ++i)
      fastest[i].duration = std::min(fastest[i].duration, profile.events.at(i).duration);
  }
};

}  // namespace

int main(int argc, char** argv) {
  const auto in_order = [](int count, const Executor::Work& work) {
    for (int number = 0; number < count; ++number) work(number);
  };
  std::vector<Division> divisions;
  for (const char* word : std::span(argv, argc).subspan(2)) {
    const int threads = std::stoi(word);
    divisions.push_back({threads, load(argv[1], {.executor = Executor(threads, in_order)})});
  }
  const Model& first = divisions.at(0).model;
  const std::vector<Tensor> inputs = first.flatten(first.sample_inputs());
  for (int round = 0; round < rounds; ++round) {
    for (Division& division : divisions) division.time(inputs);
  }
  fmt::print("{}\n", cost_of_sharing());
  for (const auto& [threads, model, events] : divisions) {
    for (const Profile::Event& event : events) {
      fmt::print("{}\t{}\t{}\t{}\t{}\t{}\n", threads, event.tasks, event.work,
                 runtime::grain_of(event.tasks, event.work, threads), seconds(event.duration),
                 event.name);
    }
  }
}
