// The inner loops of the host routines. They are compiled once for each width of vector, and the
// processor chooses among them at run time.
#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>
#include <cstring>
#include <tuple>
#include <utility>
#include <vector>

namespace wick::simd {

template <class T>
using RealOf = decltype(std::abs(T{}));
template <class T>
constexpr bool is_complex = !std::is_same_v<T, RealOf<T>>;

template <class T>
T conjugate(T x) {
  if constexpr (is_complex<T>) return std::conj(x);
  return x;
}

// Fourier transforms

/// What the complex transform of one length needs.
template <class T>
struct FourierTables {
  using Numbers = std::vector<std::complex<T>>;

  /// Turns each transform of `span` points into `radix` shorter ones, in place.
  struct Pass {
    int64_t radix;
    int64_t span;
    /// The roots of unity of order `radix`.
    Numbers unit;
    /// `radix - 1` for each butterfly.
    Numbers twiddles;
  };

  int64_t length;
  std::vector<Pass> passes;
  /// Where the transform leaves each frequency, and then one spare place.
  std::vector<uint32_t> places;
  /// The first quarter of the roots of order `2 * length`, for real lines.
  Numbers half_roots;
  /// For Bluestein's method, whose passes are longer and leave their results at `filter_places`.
  Numbers chirp;
  Numbers filter;
  std::vector<uint32_t> filter_places;
};

/// With `FromReal` and `ToReal`, the complex side holds only the first half and the middle.
enum class Form : uint8_t { Complex, FromReal, ToReal };

template <class T>
struct LineTransform {
  /// For half of `size` if the form is real and that is even.
  const FourierTables<T>& tables;
  Form form;
  int64_t size;
  bool is_inverse;
  T scale;
  /// From one element of a line to the next, in real numbers.
  int64_t source_step;
  int64_t target_step;
};

template <class T>
struct FourierLoops {
  int64_t lanes;
  /// Transforms `lanes` lines, which may repeat, and may be their own targets. `scratch` is
  /// aligned, and has a pair of vectors for each of the places and two pairs for each number of the
  /// filter.
  void (*transform)(const LineTransform<T>&, const T* const* sources, T* const* targets,
                    void* scratch);
};

// Matrices

/// Column-major.
template <class T>
struct View {
  T* column(int64_t j) const { return data + j * stride; }
  T& operator()(int64_t i, int64_t j) const { return data[i + j * stride]; }
  View block(int64_t i, int64_t j, int64_t height, int64_t width) const {
    return {data + i + j * stride, height, width, stride};
  }
  /// All from this row and this column on.
  View from(int64_t i, int64_t j) const { return block(i, j, rows - i, columns - j); }

  T* data;
  int64_t rows;
  int64_t columns;
  int64_t stride;
};

/// A column times the adjoint of another.
template <class T>
struct Outer {
  const T* left;
  const T* right;
};

/// Replaces a column x and the next, y, with `cosine x + sine y` and `cosine y - sine x`.
template <class T>
struct Rotation {
  T cosine;
  T sine;
  int64_t column;
};

/// How much of each column `rotate` takes.
constexpr int64_t strip_bytes = 128;

/// `T` is float, double or complex double.
template <class T>
struct MatrixLoops {
  /// C -= A B. No element's value depends on where C ends.
  void (*subtract_product)(const View<T>& c, const View<T>& a, const View<T>& b);
  /// y -= A x
  void (*subtract_columns)(T* y, const View<T>& a, const T* x);
  /// y = A' x, with the adjoint.
  void (*dot_columns)(T* y, const View<T>& a, const T* x);
  void (*subtract_outer)(const View<T>& a, Outer<T> term);
  void (*subtract_outers)(const View<T>& a, Outer<T> first, Outer<T> second);
  void (*divide)(T* x, int64_t count, T divisor);
  void (*transpose)(const View<T>& to, const View<T>& from);
  void (*rotate)(T* strip, int64_t stride, const Rotation<RealOf<T>>* rotations, int64_t count);
};

using Loops = std::tuple<FourierLoops<float>, FourierLoops<double>, MatrixLoops<float>,
                         MatrixLoops<double>, MatrixLoops<std::complex<double>>>;

/// Only for x86-64, and only if the processor has AVX2 and FMA.
Loops avx2_loops();
/// The widest that this processor runs and `WICK_CPU` allows.
const Loops& chosen_loops();

}  // namespace wick::simd
