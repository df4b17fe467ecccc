// The state of a stream of random numbers.
#pragma once

#include <cstdint>
#include <memory>

#pragma GCC visibility push(default)

namespace wick {

/// A seed and a count of draws. Copies share their state.
class Generator {
 public:
  explicit Generator(uint64_t seed);

  struct Position {
    uint64_t seed;
    uint64_t offset;
  };

  /// Reserves `draws` offsets, one for each random tensor, and returns the first.
  Position advance(uint64_t draws) const;
  void reseed(uint64_t seed) const { restore({seed, 0}); }
  /// Goes on from a position that `advance` gave.
  void restore(Position position) const;

  /// The same for all copies, and unique while any lives.
  const void* identity() const { return state_.get(); }
  friend bool operator==(const Generator&, const Generator&) = default;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

const Generator& default_generator();
void manual_seed(uint64_t seed);

}  // namespace wick

#pragma GCC visibility pop
