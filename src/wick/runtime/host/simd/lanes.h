// Vectors of real numbers. Each function here and in the headers that build on it has the width
// among its template's arguments, so the linker never takes a wide one for a narrow one.
#pragma once

#include "wick/runtime/host/simd/loops.h"

namespace wick::simd {

/// Calls `body` with 0, 1, ... as constants, so that arrays of vectors stay in registers.
template <int Count, class Body>
[[gnu::always_inline]] inline void unrolled(const Body& body) {
  if constexpr (Count > 0) {
    unrolled<Count - 1>(body);
    body(std::integral_constant<int, Count - 1>{});
  }
}

template <class T, int Bytes>
struct Lanes {
  using Vector [[gnu::vector_size(Bytes)]] = T;
  /// Shuffles are cheapest within 16 bytes.
  using Part [[gnu::vector_size(16)]] = T;
  static constexpr int count = Bytes / sizeof(T);
  static constexpr int per_part = 16 / sizeof(T);

  template <class Result = Vector>
  static Result load(const void* from) {
    Result v;
    std::memcpy(&v, from, sizeof v);
    return v;
  }
  template <class Value>
  static void store(void* to, Value v) {
    std::memcpy(to, &v, sizeof v);
  }

  static Vector all(T x) { return x - Vector{}; }
  static Vector alternating(T even, T odd) { return zip<count, 0>(all(even), all(odd)); }

  /// Interleaves the first or the second halves of each `Group` lanes.
  template <int Group, int Half>
  static Vector zip(Vector a, Vector b) {
    return zip<Group, Half>(a, b, Indices{});
  }
  /// The even or the odd lanes of both.
  template <int Odd>
  static Vector unzip(Vector a, Vector b) {
    return unzip<Odd>(a, b, Indices{});
  }
  static Vector swap_pairs(Vector v) { return exchange<1>(v, Indices{}); }

  template <int Distance = count / 2>
  static T sum(Vector v) {
    v += exchange<Distance>(v, Indices{});
    if constexpr (Distance > 1) return sum<Distance / 2>(v);
    return v[0];
  }

  /// `per_part` numbers from `offset` in each of `count` lines, as vectors across the lines.
  [[gnu::always_inline]] static void load_across(Vector (&to)[per_part], const T* const* lines,
                                                 int64_t offset) {
    unrolled<per_part>([&](int i) {
      if constexpr (count == per_part) {
        to[i] = load(lines[i] + offset);
      } else {
        to[i] = join(load<Part>(lines[i] + offset), load<Part>(lines[i + per_part] + offset),
                     Indices{});
      }
    });
    transpose_parts(to);
  }

  /// The inverse, which spoils `from`.
  [[gnu::always_inline]] static void store_across(T* const* lines, int64_t offset,
                                                  Vector (&from)[per_part]) {
    transpose_parts(from);
    unrolled<per_part>([&](int i) {
      store(lines[i] + offset, part<0>(from[i], PartIndices{}));
      if constexpr (count > per_part)
        store(lines[i + per_part] + offset, part<1>(from[i], PartIndices{}));
    });
  }

 private:
  using Indices = std::make_integer_sequence<int, count>;
  using PartIndices = std::make_integer_sequence<int, per_part>;

  template <int Group, int Half, int... I>
  static Vector zip(Vector a, Vector b, std::integer_sequence<int, I...> /*lanes*/) {
    return __builtin_shufflevector(
        a, b, (I / Group * Group + Half * Group / 2 + I % Group / 2 + I % 2 * count)...);
  }
  template <int Odd, int... I>
  static Vector unzip(Vector a, Vector b, std::integer_sequence<int, I...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (2 * I + Odd)...);
  }
  template <int Distance, int... I>
  static Vector exchange(Vector v, std::integer_sequence<int, I...> /*lanes*/) {
    return __builtin_shufflevector(v, v, (I ^ Distance)...);
  }
  template <int... I>
  static Vector join(Part low, Part high, std::integer_sequence<int, I...> /*lanes*/) {
    return __builtin_shufflevector(low, high, I...);
  }
  template <int Which, int... I>
  static Part part(Vector v, std::integer_sequence<int, I...> /*lanes*/) {
    return __builtin_shufflevector(v, v, (Which * per_part + I)...);
  }

  [[gnu::always_inline]] static void transpose_parts(Vector (&rows)[per_part]) {
    constexpr int half = per_part / 2;
    // One round of interleaving for two rows, and two for four.
    unrolled<half>([&](int /*round*/) {
      Vector old[per_part];
      unrolled<per_part>([&](int i) { old[i] = rows[i]; });
      unrolled<half>([&](int i) {
        rows[2 * i] = zip<per_part, 0>(old[i], old[i + half]);
        rows[2 * i + 1] = zip<per_part, 1>(old[i], old[i + half]);
      });
    });
  }
};

}  // namespace wick::simd
