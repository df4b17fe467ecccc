// Python's pickles, read as data. A class or a function stays a name, and a call is only recorded.
#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <utility>
#include <vector>

#include "wick/runtime/buffer.h"

namespace wick::formats {

/// Objects can be shared and can form cycles, so whoever walks them must bound the walk.
struct Pickled {
  enum class Kind : uint8_t {
    None,
    Bool,
    Integer,
    Float,
    String,
    Tuple,
    List,
    Dict,
    /// `module`.`text`.
    Global,
    /// What `callee(*arguments)` would give, with any items, entries and state added afterwards.
    Instance,
    /// Data that lies outside the pickle, as described by `arguments`.
    External,
    /// Bytes, a set, or an integer beyond 64 bits. No input or weight is made of these.
    Opaque,
  };

  Kind kind = Kind::None;
  int64_t integer = 0;
  double real = 0;
  std::string_view text;
  std::string_view module;
  std::vector<const Pickled*> items;
  std::vector<std::pair<const Pickled*, const Pickled*>> entries;
  const Pickled* callee = nullptr;
  const Pickled* arguments = nullptr;
  const Pickled* state = nullptr;
};

/// Owns the objects of one pickle.
class Pickle {
 public:
  /// Protocols 1 to 5, with no data out of band.
  explicit Pickle(Buffer data);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const Pickled& root() const { return *root_; }

 private:
  Buffer data_;
  std::deque<Pickled> objects_;
  const Pickled* root_;
};

}  // namespace wick::formats
