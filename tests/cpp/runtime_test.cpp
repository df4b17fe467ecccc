// What the runtime takes from the system, and what it gives back.
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <thread>

#include "files.h"
#include "support.h"
#include "wick/platform/cpu_limits.h"
#include "wick/runtime/disk_cache.h"
#include "wick/runtime/exec/huge_pages.h"
#include "wick/runtime/exec/workspace.h"

namespace wick::testing {
namespace {

namespace fs = std::filesystem;
using runtime::DiskCache;

TEST(CpuLimits, TheTightestQuotaOfAGroupAndItsAncestorsCounts) {
  const ScratchFolder root;
  root.write("proc/self/mountinfo",
             "35 24 0:30 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw\n");
  root.write("proc/self/cgroup", "0::/pods/web\n");
  root.write("sys/fs/cgroup/pods/web/cpu.max", "max 100000\n");
  EXPECT_EQ(platform::cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  EXPECT_EQ(platform::cpu_quota(root.path()), 2.5);
  root.write("sys/fs/cgroup/pods/web/cpu.max", "25000 50000\n");
  EXPECT_EQ(platform::cpu_quota(root.path()), 0.5);
}

TEST(CpuLimits, AContainerOfTheFirstVersionSeesOnlyItsOwnGroup) {
  const ScratchFolder root;
  root.write(
      "proc/self/mountinfo",
      "33 32 0:30 /docker/ab /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
      "34 32 0:31 /docker/ab /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n");
  root.write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/docker/ab\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(platform::cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
  EXPECT_EQ(platform::cpu_quota(root.path()), 3);
}

TEST(CpuLimits, TheAffinityCounts) {
  cpu_set_t before;
  cpu_set_t one{};
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(platform::usable_cpus(), 1);
  sched_setaffinity(0, sizeof before, &before);
}

TEST(DiskCache, IsPrivate) {
  const ScratchFolder scratch;
  const fs::path folder = scratch.path() / "new/kernels";
  DiskCache(folder, 1 << 20).write("a", "code");
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
  EXPECT_EQ(DiskCache(folder, 1 << 20).read("a"), "code");
  fs::permissions(folder, fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(DiskCache(folder, 1 << 20).read("a"), std::nullopt);
}

TEST(DiskCache, ADamagedEntryIsAMiss) {
  const ScratchFolder scratch;
  const DiskCache cache(scratch.path(), 1 << 20);
  for (const char* name : {"cut", "changed", "other"}) cache.write(name, "some code");
  fs::resize_file(scratch.path() / "cut", 35);
  std::fstream(scratch.path() / "changed", std::ios::in | std::ios::out).seekp(34).put('X');
  fs::copy(scratch.path() / "other", scratch.path() / "renamed");
  scratch.write("empty", "");
  scratch.write("folder/file", "");
  for (const char* name : {"cut", "changed", "renamed", "empty", "folder", "absent"}) {
    EXPECT_EQ(cache.read(name), std::nullopt) << name;
    cache.write(name, "new code");
  }
  EXPECT_EQ(cache.read("cut"), "new code");
  EXPECT_EQ(cache.read("other"), "some code");
}

TEST(DiskCache, OneThatCannotBeMadeHoldsNothing) {
  const ScratchFolder scratch;
  const DiskCache cache(scratch.write("file", "") / "kernels", 1 << 20);
  cache.write("a", "code");
  EXPECT_EQ(cache.read("a"), std::nullopt);
}

TEST(DiskCache, KeepsWithinItsBoundAndKeepsWhatIsUsed) {
  const ScratchFolder scratch;
  constexpr int64_t bound = 1 << 20;
  const DiskCache cache(scratch.path(), bound);
  const std::string code(8000, 'x');
  cache.write("used", code);
  for (int i = 0; i < 600; ++i) {
    cache.write(std::to_string(i), code);
    ASSERT_EQ(cache.read("used"), code);
    ASSERT_LE(std::distance(fs::directory_iterator(scratch.path()), {}) * std::ssize(code), bound);
  }
  EXPECT_EQ(cache.read("0"), std::nullopt);
  EXPECT_EQ(cache.read("599"), code);
}

TEST(Unloading, FreesTheWeightsTheWorkspaceAndTheCode) {
  std::weak_ptr<std::byte> weight;
  std::weak_ptr<std::byte> block;
  const auto kernels_of_a_load = [&] {
    const int64_t before = stats().kernels_built;
    const Model model = load(digits_archive);
    model(model.flatten(model.sample_inputs()));
    weight = model.parameters().at(0).second.storage()->buffer.value_or(Buffer()).owner();
    block = runtime::borrow_workspace()->blocks.at(0).owner();
    EXPECT_FALSE(weight.expired() || block.expired());
    return stats().kernels_built - before;
  };
  kernels_of_a_load();
  EXPECT_TRUE(weight.expired());
  EXPECT_TRUE(block.expired());
  EXPECT_GT(kernels_of_a_load(), 0);
}

TEST(Memory, FreedBlocksLeaveNoPageBehindAndSpareTheirNeighbours) {
  constexpr int64_t size = 100'001;
  const auto filled = [] {
    Buffer block = runtime::allocate_lasting(size);
    std::memset(block.data(), 7, size);
    return block;
  };
  const std::jthread thread([&] {  // A new thread begins a new slab.
    const Buffer first = filled();
    for (int i = 0; i < 100; ++i) filled();
    const Buffer last = filled();
    filled();
    for (const Buffer& kept : {first, last})
      EXPECT_EQ(std::count(kept.data(), kept.data() + size, std::byte{7}), size);
    constexpr int64_t between = 4 << 20;
    std::vector<unsigned char> is_resident(between / getpagesize());
    ASSERT_EQ(mincore(first.data() + (2 << 20), between, is_resident.data()), 0);
    EXPECT_EQ(std::ranges::count(is_resident, 1), 0);
  });
}

TEST(Memory, RunningOutIsAnError) {
  EXPECT_THROW(zeros({int64_t{1} << 50}), OutOfMemoryError);
  EXPECT_EQ(to_string(zeros({1})), "tensor([0.])");
}

}  // namespace
}  // namespace wick::testing
