// The structure of a value that holds expressions, as a key that compares all of it.
#pragma once

#include <bit>
#include <optional>

#include "wick/base/element.h"
#include "wick/sym/node.h"

namespace wick::sym {

class Identity {
 public:
  /// Takes numbers, enumerators, elements, expressions, and optionals and vectors of those.
  void add(const auto&... parts) { (append(parts), ...); }

  bool has_symbol() const;

  bool operator==(const Identity& other) const {
    return words_ == other.words_ && same(expressions_, other.expressions_);
  }
  struct Hash {
    size_t operator()(const Identity& identity) const { return identity.hash_; }
  };

 private:
  void word(int64_t value);

  template <class T>
    requires std::integral<T> || std::is_enum_v<T>
  void append(T value) {
    word(static_cast<int64_t>(value));
  }
  void append(double value) { word(std::bit_cast<int64_t>(value)); }
  void append(const Element& element) { add(element.dtype(), element.bits()); }
  void append(const Sym& expression);
  void append(const SymBool& condition) { append(condition.as_int()); }

  template <class T>
  void append(const std::optional<T>& value) {
    append(value.has_value());
    if (value) append(*value);
  }
  template <class T>
  void append(const std::vector<T>& items) {
    append(items.size());
    for (const T& item : items) append(item);
  }

  std::vector<int64_t> words_;
  Shape expressions_;
  uint64_t hash_ = 0;
};

template <class T>
using IdentityMap = std::unordered_map<Identity, T, Identity::Hash>;

}  // namespace wick::sym
