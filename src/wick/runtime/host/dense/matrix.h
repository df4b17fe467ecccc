// What the factorisations share: matrices, their product, and the division of work among threads.
#pragma once

#include <cmath>
#include <functional>
#include <limits>

#include "wick/runtime/exec/parallel.h"
#include "wick/runtime/host/dense/kernels.h"
#include "wick/runtime/host/scratch.h"
#include "wick/runtime/host/simd/loops.h"

namespace wick::dense {

using runtime::Scratch;
using simd::conjugate, simd::is_complex, simd::RealOf, simd::View;
using Complex = std::complex<double>;

template <class T>
const simd::MatrixLoops<T>& loops() {
  return std::get<simd::MatrixLoops<T>>(simd::chosen_loops());
}

template <class T>
View<T> view(const Block& block) {
  return {static_cast<T*>(block.data), block.rows, block.columns, block.rows};
}

constexpr int64_t round_up(int64_t count, int64_t unit) { return (count + unit - 1) / unit * unit; }

/// Zeros at first. Its columns are aligned, and run on in zeros to a multiple of `row_unit`.
template <class T>
class Matrix : public View<T> {
 public:
  static constexpr int64_t row_unit = std::max<int64_t>(16, simd::strip_bytes / sizeof(T));

  Matrix(int64_t height, int64_t width)
      : View<T>{nullptr, height, width, stride_for(height)}, memory_(this->stride * width) {
    this->data = memory_.data();
    std::fill_n(this->data, this->stride * width, T{});
  }

 private:
  /// An odd number of cache lines keeps a row's elements out of each other's sets.
  static int64_t stride_for(int64_t height) {
    return round_up(height, row_unit) + (height > row_unit ? 64 / sizeof(T) : 0);
  }

  Scratch<T> memory_;
};

/// The size of a number, to within a factor of the root of 2.
template <class T>
RealOf<T> weight(T x) {
  if constexpr (is_complex<T>) return std::abs(x.real()) + std::abs(x.imag());
  return std::abs(std::real(x));
}

template <class T>
void copy(const View<T>& to, const View<T>& from) {
  if (to.stride == from.rows && from.stride == from.rows) {
    std::copy_n(from.data, from.rows * from.columns, to.data);
  } else {
    for (int64_t j = 0; j < from.columns; ++j) std::copy_n(from.column(j), from.rows, to.column(j));
  }
}

template <class T>
void fill(const View<T>& a, T value) {
  for (int64_t j = 0; j < a.columns; ++j) std::fill_n(a.column(j), a.rows, value);
}

template <class T>
void set_identity(const View<T>& a) {
  fill(a, T{});
  for (int64_t k = 0; k < std::min(a.rows, a.columns); ++k) a(k, k) = 1;
}

template <class T>
void copy_adjoint(const View<T>& to, const View<T>& from) {
  loops<T>().transpose(to, from);
  for (int64_t j = 0; is_complex<T> && j < to.columns; ++j)
    std::transform(to.column(j), to.column(j) + to.rows, to.column(j), conjugate<T>);
}

/// Calls `body(begin, size)` for each piece of [0, count), on several threads if about that many
/// products of `T` in all pay for it. The pieces are always the same, and so are the results.
template <class T>
void in_pieces(int64_t count, int64_t piece, int64_t products, const auto& body) {
  constexpr int64_t least_to_share = 1'200'000 / (sizeof(T) * (is_complex<T> ? 2 : 1));
  const auto run = [&](int64_t first, int64_t last) {
    for (int64_t begin = first * piece; begin < std::min(last * piece, count); begin += piece)
      body(begin, std::min(piece, count - begin));
  };
  if (count <= piece || products < least_to_share) return run(0, count);
  const int64_t pieces = (count + piece - 1) / piece;
  runtime::parallel_for(pieces, std::max<int64_t>(least_to_share / 2 * pieces / products, 1),
                        std::cref(run));
}

/// C -= A B
template <class T>
void subtract_product(const View<T>& c, const View<T>& a, const View<T>& b) {
  // Packing A does not pay for one or two columns.
  if (c.columns < 3) {
    for (int64_t k = 0; k < a.columns; k += 16) {
      const View<T> part = a.block(0, k, a.rows, std::min<int64_t>(16, a.columns - k));
      for (int64_t j = 0; j < c.columns; ++j)
        loops<T>().subtract_columns(c.column(j), part, &b(k, j));
    }
    return;
  }
  // Neighbouring tasks have the same columns of B, which stay in the second cache.
  constexpr int64_t height = 128 / sizeof(T);
  constexpr int64_t width = 768 / sizeof(RealOf<T>);
  const int64_t down = (c.rows + height - 1) / height;
  const int64_t across = (c.columns + width - 1) / width;
  in_pieces<T>(down * across, 1, c.rows * c.columns * a.columns, [&](int64_t task, int64_t) {
    const int64_t i = task % down * height;
    const int64_t j = task / down * width;
    const View<T> part =
        c.block(i, j, std::min(height, c.rows - i), std::min(width, c.columns - j));
    loops<T>().subtract_product(part, a.block(i, 0, part.rows, a.columns),
                                b.block(0, j, b.rows, part.columns));
  });
}

}  // namespace wick::dense
