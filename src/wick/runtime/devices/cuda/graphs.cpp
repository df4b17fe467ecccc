#include "wick/runtime/devices/cuda/graphs.h"

#include <algorithm>

#include "wick/base/overloaded.h"

namespace wick::runtime::cuda {
namespace {

constexpr size_t shortest_batch = 3;
constexpr size_t most_entries = 64;

std::vector<int64_t> key_of(std::span<const DeviceWork> batch) {
  std::vector<int64_t> key;
  const auto add = [&](auto... each) { (key.push_back(static_cast<int64_t>(each)), ...); };
  const Overloaded describe{[&](const DeviceLaunch& launch) {
                              add(on_device(launch.kernel), launch.groups, launch.local_bytes);
                              for (const void* array : launch.arrays) add(on_device(array));
                              key.insert(key.end(), launch.parameters.begin(),
                                         launch.parameters.end());
                            },
                            [&](const DeviceProduct& p) {
                              add(0, on_device(p.result), on_device(p.left), on_device(p.right),
                                  on_device(p.bias), p.operands, p.batches, p.rows, p.columns,
                                  p.depth, p.right_is_transposed, p.allows_tf32);
                            }};
  for (const DeviceWork& work : batch) std::visit(describe, work);
  return key;
}

}  // namespace

void Graphs::run(std::span<const DeviceWork> batch, const std::function<void(Handle)>& issue) {
  if (batch.size() < shortest_batch) return issue(default_stream);
  const std::scoped_lock lock(mutex_);
  if (entries_.size() > most_entries) {
    entries_.erase(std::ranges::min_element(entries_, {},
                                            [](const auto& each) { return each.second.last_use; }));
  }
  const auto [found, is_new] = entries_.try_emplace(key_of(batch));
  Entry& entry = found->second;
  entry.last_use = ++uses_;
  if (is_new) return issue(default_stream);
  if (!entry.graph) entry.graph = capture(issue);
  perform(api().cuGraphLaunch, entry.graph.get(), default_stream);
}

void Graphs::clear() {
  const std::scoped_lock lock(mutex_);
  entries_.clear();
}

std::shared_ptr<void> Graphs::capture(const std::function<void(Handle)>& issue) {
  if (stream_ == nullptr) perform(api().cuStreamCreate, &stream_, StreamNonBlocking);
  const auto end = [&](Handle* graph) { return api().cuStreamEndCapture(stream_, graph); };
  perform(api().cuStreamBeginCapture_v2, stream_, CaptureThreadLocal);
  Handle captured = nullptr;
  try {
    issue(stream_);
  } catch (...) {
    if (end(&captured) == 0) api().cuGraphDestroy(captured);
    throw;
  }
  expect_success(end(&captured), api().cuStreamEndCapture.name);
  const std::shared_ptr<void> graph(captured, api().cuGraphDestroy);
  return create(api().cuGraphExecDestroy, api().cuGraphInstantiateWithFlags, captured, 0);
}

}  // namespace wick::runtime::cuda
