#include "wick/tensor/trace_cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace wick {

void TraceKey::add_plain(const Argument& argument) {
  if (argument.is_none()) return add('-');
  if (const auto* dtype = argument.get_if<DType>()) return add('d', *dtype);
  if (const auto* generator = argument.get_if<Generator>())
    return add('g', reinterpret_cast<intptr_t>(generator->identity()));
  const std::string text = to_string(argument);
  add('s', text.size());
  words.insert(words.end(), text.begin(), text.end());
}

uint64_t TraceKey::hash() const {
  return XXH3_64bits(words.data(), words.size() * sizeof(int64_t));
}

sym::Bindings Traced::bind(std::span<const int64_t> values) const {
  sym::Bindings bindings;
  for (size_t i = 0; i < values.size(); ++i) bindings.bind(symbols[i], values[i]);
  return bindings;
}

}  // namespace wick
