#pragma once

#include <utility>

namespace wick {

/// Sets a variable until the end of the scope.
template <class T>
class Override {
 public:
  Override(T& variable, T value)
      : variable_(variable), previous_(std::exchange(variable, std::move(value))) {}
  ~Override() { variable_ = std::move(previous_); }
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;

 private:
  T& variable_;
  T previous_;
};

}  // namespace wick
