#include "wick/sym/identity.h"

#include <algorithm>

namespace wick::sym {

bool Identity::has_symbol() const { return std::ranges::any_of(expressions_, sym::has_symbol); }

void Identity::word(int64_t value) {
  constexpr size_t usual_words = 32;
  if (words_.empty()) words_.reserve(usual_words);
  words_.push_back(value);
  hash_ = mix(hash_, value);
}

void Identity::append(const Sym& expression) {
  add(expression.is_constant());
  if (expression.is_constant()) return word(expression.value());
  expressions_.push_back(expression);
  hash_ = mix(hash_, hash_of(expression));
}

}  // namespace wick::sym
