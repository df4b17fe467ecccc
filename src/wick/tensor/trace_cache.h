// What keeps traces for later calls: of eager operators, of compiled functions and of models.
#pragma once

#include <list>
#include <unordered_map>

#include "wick/platform/fork.h"
#include "wick/tensor/compiled.h"

namespace wick {

/// What a trace is made for, but for the values of its symbols.
struct TraceKey {
  void add(const auto&... numbers) { (words.push_back(static_cast<int64_t>(numbers)), ...); }
  /// An argument that is neither a tensor, nor a number, nor a list.
  void add_plain(const Argument& argument);

  uint64_t hash() const;
  bool operator==(const TraceKey&) const = default;

  std::vector<int64_t> words;
};

/// Code for all the calls that lead a function to the decisions that one example did.
struct Traced {
  /// From one value for each symbol.
  sym::Bindings bind(std::span<const int64_t> values) const;
  bool accepts(std::span<const int64_t> values) const { return compiled.accepts(bind(values)); }

  Compiled compiled;
  Shape symbols;
};

/// Keeps those that were used last. Threads may share it.
template <std::derived_from<Traced> Entry>
class TraceCache {
 public:
  explicit TraceCache(size_t capacity) : capacity_(capacity) {}

  /// Null if there is none whose guards hold.
  std::shared_ptr<const Entry> find(const TraceKey& key, std::span<const int64_t> values = {}) {
    const uint64_t hash = key.hash();
    const std::scoped_lock lock(mutex_);
    for (auto [each, end] = by_hash_.equal_range(hash); each != end; ++each) {
      const auto& [its_key, entry] = *each->second;
      if (its_key != key || !entry->accepts(values)) continue;
      latest_first_.splice(latest_first_.begin(), latest_first_, each->second);
      return entry;
    }
    return nullptr;
  }

  std::shared_ptr<const Entry> add(const TraceKey& key, Entry entry) {
    const auto added = std::make_shared<const Entry>(std::move(entry));
    Entries dropped;  // After the lock, since that may free tensors which Python owns.
    const std::scoped_lock lock(mutex_);
    by_hash_.emplace(key.hash(), latest_first_.emplace(latest_first_.begin(), key, added));
    if (latest_first_.size() <= capacity_) return added;
    const auto oldest = std::prev(latest_first_.end());
    auto place = by_hash_.equal_range(oldest->first.hash()).first;
    while (place->second != oldest) ++place;
    by_hash_.erase(place);
    dropped.splice(dropped.end(), latest_first_, oldest);
    return added;
  }

 private:
  using Entries = std::list<std::pair<TraceKey, std::shared_ptr<const Entry>>>;

  size_t capacity_;
  ForkSafeMutex mutex_;
  Entries latest_first_;
  std::unordered_multimap<uint64_t, typename Entries::iterator> by_hash_;
};

/// For one model, or one compiled function.
inline constexpr size_t most_traces = 256;

}  // namespace wick
