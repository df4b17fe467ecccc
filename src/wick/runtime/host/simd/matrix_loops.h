// Products and updates of dense matrices. A vector holds complex numbers as pairs of lanes.
#pragma once

#include "wick/runtime/host/simd/lanes.h"

namespace wick::simd {

template <class T, int Bytes>
class MatrixLoopsFor {
 public:
  static MatrixLoops<T> table() {
    return {subtract_product, subtract_columns, dot_columns, subtract_outer,
            subtract_outers,  divide,           transpose,   rotate};
  }

 private:
  using Real = RealOf<T>;
  using L = Lanes<Real, Bytes>;
  using Vector = typename L::Vector;
  static constexpr int64_t parts = sizeof(T) / sizeof(Real);
  /// The numbers in a vector.
  static constexpr int64_t width = Bytes / sizeof(T);

  static Vector times_i(Vector v) { return L::swap_pairs(v) * L::alternating(-1, 1); }

  /// `sum - v * factor`
  static Vector less(Vector sum, Vector v, T factor) {
    sum -= v * std::real(factor);
    if constexpr (is_complex<T>)
      sum -= L::swap_pairs(v) * L::alternating(-factor.imag(), factor.imag());
    return sum;
  }

  /// Calls `body(row, vectors)` for runs of `Most` vectors, and then of ever fewer. Returns the
  /// first row that is left.
  template <int Most>
  [[gnu::always_inline]] static int64_t over_rows(int64_t row, int64_t rows, const auto& body) {
    for (; row + Most * width <= rows; row += Most * width)
      body(row, std::integral_constant<int, Most>{});
    if constexpr (Most > 1) return over_rows<Most / 2>(row, rows, body);
    return row;
  }

  // A product has its sums in a tile of registers. A few rows of A are packed and stay in the
  // first cache, while B is read where it lies.

  static constexpr int64_t tile_rows = 2 * width;
  static constexpr int tile_columns = 6;
  static constexpr int64_t panel_depth = 256;

  static void subtract_product(const View<T>& c, const View<T>& a, const View<T>& b) {
    Vector panel[2 * panel_depth];
    for (int64_t k = 0; k < a.columns; k += panel_depth / parts) {
      const int64_t depth = std::min(panel_depth / parts, a.columns - k);
      for (int64_t i = 0; i < c.rows; i += tile_rows) {
        const int64_t rows = c.rows - i < tile_rows ? c.rows - i : tile_rows;
        pack(panel, a.block(i, k, rows, depth));
        for (int64_t j = 0; j < c.columns; j += tile_columns) {
          const int64_t columns = std::min(int64_t{tile_columns}, c.columns - j);
          subtract_tile(c.block(i, j, rows, columns), panel, b.block(k, j, depth, columns));
        }
      }
    }
  }

  /// A complex column is followed by i times itself, which makes the product a real one.
  static void pack(Vector* panel, const View<T> a) {
    for (int64_t k = 0; k < a.columns; ++k, panel += 2 * parts) {
      if (a.rows == tile_rows) {
        unrolled<2>([&](int i) { panel[i] = L::load(a.column(k) + i * width); });
      } else {
        panel[0] = panel[1] = Vector{};
        std::memcpy(panel, a.column(k), a.rows * sizeof(T));
      }
      if constexpr (is_complex<T>) unrolled<2>([&](int i) { panel[2 + i] = times_i(panel[i]); });
    }
  }

  [[gnu::flatten]] static void subtract_tile(const View<T> c, const Vector* panel,
                                             const View<T> b) {
    const Real* factors[tile_columns];
    Vector sums[tile_columns][2];
    unrolled<tile_columns>([&](int j) {
      factors[j] = reinterpret_cast<const Real*>(b.column(j < b.columns ? j : 0));
      sums[j][0] = sums[j][1] = Vector{};
      if (j < c.columns) __builtin_prefetch(c.column(j));
    });
#pragma GCC unroll 2
    for (int64_t k = 0; k < b.rows * parts; ++k) {
      unrolled<tile_columns>([&](int j) {
        sums[j][0] += panel[2 * k] * factors[j][k];
        sums[j][1] += panel[2 * k + 1] * factors[j][k];
      });
    }
    unrolled<tile_columns>([&](int j) {
      if (j < c.columns) subtract_sums(c.column(j), c.rows, sums[j][0], sums[j][1]);
    });
  }

  static void subtract_sums(T* column, int64_t rows, Vector low, Vector high) {
    if (rows == tile_rows) {
      L::store(column, L::load(column) - low);
      L::store(column + width, L::load(column + width) - high);
      return;
    }
    T sums[tile_rows];
    L::store(sums, low);
    L::store(sums + width, high);
    for (int64_t i = 0; i < rows; ++i) column[i] -= sums[i];
  }

  [[gnu::flatten]] static void subtract_columns(T* y, const View<T>& given, const T* x) {
    const View<T> a = given;
    const int64_t rest = over_rows<8>(0, a.rows, [&](int64_t row, auto vectors) {
      constexpr int count = decltype(vectors)::value;
      Vector sums[count];
      unrolled<count>([&](int i) { sums[i] = L::load(y + row + i * width); });
      for (int64_t j = 0; j < a.columns; ++j) {
        unrolled<count>(
            [&](int i) { sums[i] = less(sums[i], L::load(&a(row + i * width, j)), x[j]); });
      }
      unrolled<count>([&](int i) { L::store(y + row + i * width, sums[i]); });
    });
    for (int64_t i = rest; i < a.rows; ++i) {
      T sum = y[i];
      for (int64_t j = 0; j < a.columns; ++j) sum -= a(i, j) * x[j];
      y[i] = sum;
    }
  }

  static void dot_columns(T* y, const View<T>& a, const T* x) {
    // Short runs keep the rounding error of a long sum small.
    constexpr int64_t run = 2048;
    constexpr int most = 8 / parts;
    std::fill_n(y, a.columns, T{});
    for (int64_t i = 0; i < a.rows; i += run) {
      const View<T> part = a.block(i, 0, std::min(int64_t{run}, a.rows - i), a.columns);
      int64_t j = 0;
      for (; j + most <= a.columns; j += most) add_dots<most>(y + j, part.from(0, j), x + i);
      for (; j + 2 <= a.columns; j += 2) add_dots<2>(y + j, part.from(0, j), x + i);
      if (j < a.columns) add_dots<1>(y + j, part.from(0, j), x + i);
    }
  }

  template <int Count>
  [[gnu::flatten]] static void add_dots(T* y, const View<T> a, const T* x) {
    Vector sums[Count][parts] = {};
    int64_t i = 0;
    for (; i + width <= a.rows; i += width) {
      const Vector v = L::load(x + i);
      unrolled<Count>([&](int j) {
        sums[j][0] += L::load(&a(i, j)) * v;
        if constexpr (is_complex<T>) sums[j][1] -= L::load(&a(i, j)) * times_i(v);
      });
    }
    T totals[Count];
    unrolled<Count>([&](int j) {
      totals[j] = L::sum(sums[j][0]);
      if constexpr (is_complex<T>) totals[j].imag(L::sum(sums[j][1]));
    });
    for (; i < a.rows; ++i) unrolled<Count>([&](int j) { totals[j] += conjugate(a(i, j)) * x[i]; });
    unrolled<Count>([&](int j) { y[j] += totals[j]; });
  }

  static void subtract_outer(const View<T>& a, Outer<T> term) { subtract_terms<1>(a, {term}); }
  static void subtract_outers(const View<T>& a, Outer<T> first, Outer<T> second) {
    subtract_terms<2>(a, {first, second});
  }

  template <int Rank>
  [[gnu::flatten]] static void subtract_terms(const View<T> a,
                                              const std::array<Outer<T>, Rank> terms) {
    const int64_t rest = over_rows<4>(0, a.rows, [&](int64_t row, auto vectors) {
      constexpr int count = decltype(vectors)::value;
      Vector lefts[count][Rank];
      unrolled<count * Rank>([&](int i) {
        lefts[i / Rank][i % Rank] = L::load(terms[i % Rank].left + row + i / Rank * width);
      });
      for (int64_t j = 0; j < a.columns; ++j) {
        T rights[Rank];
        unrolled<Rank>([&](int r) { rights[r] = conjugate(terms[r].right[j]); });
        unrolled<count>([&](int i) {
          Vector v = L::load(&a(row + i * width, j));
          unrolled<Rank>([&](int r) { v = less(v, lefts[i][r], rights[r]); });
          L::store(&a(row + i * width, j), v);
        });
      }
    });
    for (int64_t i = rest; i < a.rows; ++i) {
      for (int64_t j = 0; j < a.columns; ++j)
        unrolled<Rank>([&](int r) { a(i, j) -= terms[r].left[i] * conjugate(terms[r].right[j]); });
    }
  }

  static void divide(T* x, int64_t count, T divisor) {
    int64_t i = 0;
    if (std::imag(divisor) == 0) {
      for (; i + width <= count; i += width) L::store(x + i, L::load(x + i) / std::real(divisor));
      for (; i < count; ++i) x[i] /= std::real(divisor);
    } else if (const T inverse = Real{1} / divisor; std::isnormal(std::norm(inverse))) {
      for (; i + width <= count; i += width)
        L::store(x + i, less(Vector{}, L::load(x + i), -inverse));
    }
    for (; i < count; ++i) x[i] /= divisor;
  }

  static void transpose(const View<T>& to, const View<T>& given) {
    const View<T> from = given;
    int64_t j = 0;
    if constexpr (!is_complex<T>) {
      for (; j + width <= from.columns; j += width) {
        const T* lines[width];
        unrolled<width>([&](int lane) { lines[lane] = from.column(j + lane); });
        int64_t i = 0;
        for (; i + L::per_part <= from.rows; i += L::per_part) {
          Vector rows[L::per_part];
          L::load_across(rows, lines, i);
          unrolled<L::per_part>([&](int k) { L::store(&to(j, i + k), rows[k]); });
        }
        for (; i < from.rows; ++i)
          unrolled<width>([&](int lane) { to(j + lane, i) = lines[lane][i]; });
      }
    }
    for (; j < from.columns; ++j) {
      for (int64_t i = 0; i < from.rows; ++i) to(j, i) = from(i, j);
    }
  }

  /// A rotation's second column is mostly the next one's first, and then stays in registers.
  [[gnu::flatten]] static void rotate(T* strip, int64_t stride, const Rotation<Real>* rotations,
                                      int64_t count) {
    constexpr int vectors = 4;
    const Rotation<Real>* const end = rotations + count;
    for (int64_t offset = 0; offset < strip_bytes; offset += int64_t{vectors} * Bytes) {
      for (const Rotation<Real>* next = rotations; next < end;) {
        int64_t column = next->column;
        T* at = strip + offset / sizeof(T) + column * stride;
        Vector held[vectors];
        unrolled<vectors>([&](int i) { held[i] = L::load(at + i * width); });
        for (; next < end && next->column == column; ++next, ++column, at += stride) {
          const Real cosine = next->cosine;
          const Real sine = next->sine;
          unrolled<vectors>([&](int i) {
            const Vector other = L::load(at + stride + i * width);
            L::store(at + i * width, held[i] * cosine + other * sine);
            held[i] = held[i] * -sine + other * cosine;
          });
        }
        unrolled<vectors>([&](int i) { L::store(at + i * width, held[i]); });
      }
    }
  }
};

}  // namespace wick::simd
