#include "wick/tensor/generator.h"

#include <mutex>
#include <random>
#include <utility>

#include "wick/platform/fork.h"

namespace wick {

struct Generator::State {
  ForkSafeMutex mutex;
  Position position{};
};

Generator::Generator(uint64_t seed) : state_(std::make_shared<State>()) { reseed(seed); }

Generator::Position Generator::advance(uint64_t draws) const {
  const std::scoped_lock lock(state_->mutex);
  return std::exchange(state_->position, {state_->position.seed, state_->position.offset + draws});
}

void Generator::restore(Position position) const {
  const std::scoped_lock lock(state_->mutex);
  state_->position = position;
}

const Generator& default_generator() {
  static const Generator generator{std::random_device()()};
  return generator;
}

void manual_seed(uint64_t seed) { default_generator().reseed(seed); }

}  // namespace wick
