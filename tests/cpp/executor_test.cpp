// How calls and loops get their threads.
#include <future>
#include <mutex>
#include <set>

#include "files.h"
#include "support.h"
#include "wick/runtime/exec/parallel.h"
#include "wick/runtime/exec/pool.h"
#include "wick/runtime/exec/workers.h"

namespace wick::testing {
namespace {

using namespace std::chrono_literals;
using runtime::Pool;

std::chrono::nanoseconds for_ever() { return 1h; }

/// An application's threads: a new one for each number. It notes the counts.
Executor counting(int threads, std::vector<int>& counts) {
  return {threads, [&counts](int count, const Executor::Work& work) {
            counts.push_back(count);
            std::vector<std::jthread> started;
            started.reserve(count);
            for (int number = count; number-- > 0;) started.emplace_back(work, number);
          }};
}

TEST(Pool, GivesEachCallerItsOwnShareOfTheWorkers) {
  Pool pool(16, 16);
  std::list<Pool::Caller> callers;
  for (int count = 1; count <= 16; ++count) {
    callers.emplace_back(pool, for_ever).crew();
    int next = 0;
    for (Pool::Caller& caller : callers) {
      const Pool::Crew crew = caller.crew();
      EXPECT_EQ(crew.first, next);
      EXPECT_LE(std::abs(crew.count - (16 - count) / count), 1);
      next += crew.count;
    }
    EXPECT_EQ(count + next, 16);
  }
  callers.erase(callers.begin(), std::prev(callers.end()));
  EXPECT_EQ(callers.back().crew().count, 15);
}

TEST(Pool, FewThreadsOnManyCpusKeepNoCallerWaiting) {
  Pool pool(2, 8);
  std::list<Pool::Caller> callers;
  const auto must_not_ask = []() -> std::chrono::nanoseconds { throw Error("it would wait"); };
  for (int i = 0; i < 8; ++i) EXPECT_NO_THROW(callers.emplace_back(pool, must_not_ask));
  EXPECT_THROW(callers.emplace_back(pool, must_not_ask), Error);
}

TEST(Pool, SmallAndImpatientCallersPassOneThatWaitsItsTurn) {
  Pool pool(2, 2);
  std::list<Pool::Caller> callers;
  for (int i = 0; i < 3; ++i) callers.emplace_back(pool, [] { return 1ms; });
  EXPECT_EQ(Pool::Caller(pool, [] { return 1ms; }).crew().count, 0);
  callers.pop_back();
  callers.emplace_back(pool, for_ever);
  auto large = std::async(std::launch::async, [&] { const Pool::Caller caller(pool, for_ever); });
  EXPECT_EQ(large.wait_for(10ms), std::future_status::timeout);
  auto small = std::async(std::launch::async, [&] { Pool::Caller(pool, [] { return 2min; }); });
  EXPECT_EQ(small.wait_for(1min), std::future_status::ready);
  callers.clear();
  large.get();
}

TEST(Pool, WakesAWholeCrewAndNoOneElse) {
  Pool pool(24, 24);
  Pool::Caller caller(pool, for_ever);
  for (const int count : {23, 1, 6, 23}) {
    std::mutex mutex;
    std::set<int> arrived;
    const auto arrive = [&](int member) {
      const std::scoped_lock lock(mutex);
      arrived.insert(member);
      return std::ssize(arrived);
    };
    caller.run({caller.crew().first, count}, [&](int member) {
      while (arrive(member) <= count && member == 0) std::this_thread::yield();
    });
    EXPECT_EQ(*arrived.rbegin(), count);
    std::this_thread::sleep_for(2ms);  // They fall asleep.
  }
}

TEST(Executor, LoopsFromManyThreadsCoverEachIndexOnce) {
  const std::optional<Executor> executor = Executor(5);
  std::vector<std::jthread> callers;
  callers.reserve(7);
  for (int seed = 0; seed < 7; ++seed) {
    callers.emplace_back([&, seed] {
      const runtime::ExecutorScope scope(executor);
      Dice dice(seed);
      for (int loop = 0; loop < 50 * (1 + seed); ++loop) {
        std::vector<int> visits(dice.below(200));
        runtime::parallel_for(std::ssize(visits), dice.between(1, 9),
                              [&](int64_t begin, int64_t end) {
                                for (int64_t i = begin; i < end; ++i) ++visits[i];
                              });
        ASSERT_EQ(std::ranges::count(visits, 1), std::ssize(visits));
      }
    });
  }
}

TEST(Executor, ALoopAsksForNoMoreThreadsThanItHasRuns) {
  std::vector<int> counts;
  const std::optional<Executor> executor = counting(8, counts);
  const runtime::ExecutorScope scope(executor);
  for (const int64_t count : {10, 30, 1000})
    runtime::parallel_for(count, 10, [](int64_t, int64_t) {});
  EXPECT_EQ(counts, (std::vector{3, 8}));
  EXPECT_THROW(runtime::parallel_for(9, 1, [](int64_t, int64_t) { fail("in a worker"); }), Error);
}

TEST(Executor, AModelKeepsToItsOwnAndGivesTheSameBits) {
  const Model usual = load(digits_archive);
  const Tensor images = repeat(usual.sample_inputs().args[0].tensor(), {20, 1, 1, 1});
  const Elements expected = elements_of(usual({images})[0]);
  std::vector<int> counts;
  const Model model = load(formats::map_file(digits_archive), {.executor = counting(5, counts)});
  for (const Model& each : {model, model.session(), model.with_parameters({})}) {
    counts.clear();
    EXPECT_TRUE(agree(elements_of(each({images})[0]), expected));
    ASSERT_FALSE(counts.empty());
    EXPECT_EQ(std::ranges::max(counts), 5);
  }
  counts.clear();
  usual({images});
  EXPECT_TRUE(counts.empty());

  const Executor lazy(4, [](int, const Executor::Work&) {});
  for (const LoadOptions& options : {LoadOptions{.threads = 3}, LoadOptions{.executor = lazy}})
    EXPECT_TRUE(agree(elements_of(load(digits_archive, options)({images})[0]), expected));
  EXPECT_THROW(load(digits_archive, {.threads = 0}), Error);
  EXPECT_THROW(load(digits_archive, {.threads = 2, .executor = lazy}), Error);
}

}  // namespace
}  // namespace wick::testing
