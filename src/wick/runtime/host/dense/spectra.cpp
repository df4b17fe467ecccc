// Singular values, and the eigenvalues of Hermitian matrices: reflectors reduce the matrix to a
// real band, and rotations make that diagonal.
#include <numeric>
#include <optional>

#include "wick/runtime/host/dense/band.h"
#include "wick/runtime/host/dense/reflectors.h"

namespace wick::dense {
namespace {

/// The columns that a reduction takes at once. They stay in the first cache from their update by
/// the last step to their product for the next, so a step passes over the matrix only once.
constexpr int64_t group = 16;

/// Scales the matrix by a power of two, so that its largest element is near 1. Returns what undoes
/// that, unless an element is not finite.
template <class T>
std::optional<double> normalise(const Matrix<T>& a) {
  using Real = RealOf<T>;
  using Limits = std::numeric_limits<Real>;
  const int64_t parts = a.stride * a.columns * (is_complex<T> ? 2 : 1);
  const std::span all(reinterpret_cast<Real*>(a.data), parts);
  Real largest = 0;
  for (const Real x : all) {
    if (std::abs(x) <= largest) continue;
    if (!std::isfinite(x)) return std::nullopt;
    largest = std::abs(x);
  }
  const int exponent =
      std::clamp(std::ilogb(largest), Limits::min_exponent, Limits::max_exponent - 2);
  loops<Real>().divide(all.data(), parts, std::ldexp(Real{1}, exponent));
  return std::ldexp(1.0, exponent);
}

/// The u of a reflector that `Reflectors::make` has left from this row on, with zeros before it.
template <class T>
void unpack(T* u, const T* column, int64_t row, int64_t size) {
  std::fill_n(u, row, T{});
  u[row] = 1;
  std::copy(column + row + 1, column + size, u + row + 1);
}

template <class T>
T dot(T* x, const T* y, int64_t size) {
  T sum;
  loops<T>().dot_columns(&sum, {x, size, 1, size}, y);
  return sum;
}

/// What a reduction leaves.
template <class T>
struct Reduced {
  explicit Reduced(int64_t size) : diagonal(size), beside(size), left(size), right(size) {}

  Scratch<double> diagonal;
  Scratch<double> beside;
  /// The reflectors' factors.
  Scratch<T> left;
  Scratch<T> right;
};

/// Reads the lower triangle, and the whole of each square of `group` columns on the diagonal.
/// Leaves the reflectors one row lower than QR does.
template <class T>
void tridiagonalise(const Matrix<T>& a, const Reduced<T>& out) {
  const auto& loop = loops<T>();
  const int64_t size = a.rows;
  const int64_t end = round_up(size, size < 8 ? 4 : 8);
  const Matrix<T> vectors(size, 5);
  // A has yet to lose v w' + w v'.
  T* v = vectors.column(0);
  T* const w = vectors.column(1);
  T* u = vectors.column(2);
  T* const dots = vectors.column(3);
  T* const below = vectors.column(4);
  const auto catch_up = [&](int64_t top, int64_t j, int64_t count) {
    const View<T> part = a.block(top, j, end - top, count);
    loop.subtract_outers(part, {v + top, w + j}, {w + top, v + j});
    return part;
  };
  for (int64_t k = 0; k < size; ++k) {
    catch_up(k / group * group, k, 1);
    out.diagonal[k] = std::real(a(k, k));
    if (k + 1 == size) return;
    const T factor = out.right[k] = Reflectors<T>::make(&a(k + 1, k), size - k - 1);
    out.beside[k] = std::real(a(k + 1, k));
    unpack(u, a.column(k), k + 1, size);
    const int64_t first = (k + 1) / group * group;
    std::fill(below + first, below + end, T{});
    for (int64_t top = first; top < size; top += group) {
      const int64_t j = std::max(top, k + 1);
      const View<T> part = catch_up(top, j, std::min(top + group, size) - j);
      loop.dot_columns(dots + j, part, u + top);
      if (part.rows > group) loop.subtract_columns(below + top + group, part.from(group, 0), u + j);
    }
    w[k] = 0;
    for (int64_t i = k + 1; i < size; ++i) w[i] = factor * (dots[i] - below[i]);
    const T excess = conjugate(factor) * dot(u + first, w + first, end - first) / RealOf<T>{2};
    loop.subtract_columns(w + first, {u + first, end - first, 1, 0}, &excess);
    std::swap(u, v);
  }
}

/// For a matrix that is not wide. The reflectors from the left stay in it, and those from the right
/// go into the square, one row lower.
template <class T>
void bidiagonalise(const Matrix<T>& a, const Matrix<T>& square, const Reduced<T>& out) {
  using Limits = std::numeric_limits<RealOf<T>>;
  const auto& loop = loops<T>();
  const int64_t size = a.columns;
  const int64_t end = round_up(a.rows, a.rows < 8 ? 4 : 8);
  const Matrix<T> tall(a.rows, 4);
  const Matrix<T> wide(size, 3);
  // A has yet to lose p q' + x v'.
  T* p = tall.column(0);
  T* q = wide.column(0);
  T* x = tall.column(1);
  T* const v = wide.column(1);
  T* u = tall.column(2);
  T* y = wide.column(2);
  T* z = tall.column(3);
  for (int64_t k = 0; k < size; ++k) {
    const int64_t top = k / 8 * 8;
    const auto catch_up = [&](int64_t j, int64_t count) {
      const View<T> part = a.block(top, j, end - top, count);
      loop.subtract_outers(part, {p + top, q + j}, {x + top, v + j});
      return part;
    };
    catch_up(k, 1);
    out.left[k] = Reflectors<T>::make(&a(k, k), a.rows - k);
    out.diagonal[k] = std::real(a(k, k));
    if (k + 1 == size) return;
    unpack(u, a.column(k), k, a.rows);
    // The reflection is A - u y'. Its row k, conjugated, is r; and z is -A r.
    T* const r = square.column(k);
    std::fill(z + top, z + end, T{});
    for (int64_t first = k + 1; first < size; first += group) {
      const View<T> part = catch_up(first, std::min(group, size - first));
      loop.dot_columns(y + first, part, u + top);
      for (int64_t j = first; j < first + part.columns; ++j) {
        y[j] *= out.left[k];
        r[j] = conjugate(a(k, j)) - y[j];
        // Its products would underflow, and z is divided by its length.
        if (weight(r[j]) < Limits::min() / Limits::epsilon()) r[j] = 0;
      }
      loop.subtract_columns(z + top, part, r + first);
    }
    const T head = r[k + 1];
    const T factor = out.right[k] = Reflectors<T>::make(r + k + 1, size - k - 1);
    const T length = r[k + 1];
    out.beside[k] = std::real(length);
    unpack(v, r, k + 1, size);
    // v is (r - length e) / (head - length), so A v follows from z; x is factor (A - u y') v.
    const T scale = factor == T{} ? T{} : factor / (length - head);
    const T along = factor * dot(y + k + 1, v + k + 1, size - k - 1);
    std::fill(z + top, z + k + 1, T{});
    for (int64_t i = k + 1; i < a.rows; ++i)
      z[i] = (z[i] + length * a(i, k + 1)) * scale - u[i] * along;
    std::swap(x, z);
    std::swap(p, u);
    std::swap(q, y);
  }
}

/// The product of reflectors that lie one row lower than QR's, and so leave the first row alone.
template <class T>
void form_lowered(const Matrix<T>& q, const View<T>& vectors, const T* factors) {
  q(0, 0) = 1;
  Reflectors<T>{vectors.block(1, 0, q.rows - 1, q.rows - 1), factors}.form(q.from(1, 1));
}

/// Iterates until the band is diagonal, and turns the columns of the vectors with it; either may be
/// empty. While one thread finds the next rotations, the others apply the last.
template <class T>
bool diagonalise(Band<RealOf<T>> band, int64_t size, const Matrix<T>& left,
                 const Matrix<T>& right) {
  using Real = RealOf<T>;
  constexpr int64_t strip = simd::strip_bytes / sizeof(T);
  const int64_t room = size * std::clamp<int64_t>(size / 8, 1, 64);
  const Scratch<simd::Rotation<Real>> memory(4 * room);
  std::array<Rotations<Real>, 2> found{{{&memory[0]}, {&memory[room]}}};
  std::array<Rotations<Real>, 2> next{{{&memory[2 * room]}, {&memory[3 * room]}}};
  const int64_t left_strips = round_up(left.rows, strip) / strip;
  const int64_t strips = left_strips + round_up(right.rows, strip) / strip;
  do {
    const int64_t products = 4 * found[1].count * (left.rows + right.rows);
    in_pieces<T>(1 + strips, 1, products, [&](int64_t task, int64_t) {
      if (task == 0) return band.advance(next[0], next[1], room);
      const bool is_left = task <= left_strips;
      const View<T>& vectors = is_left ? left : right;
      const Rotations<Real>& rotations = found[is_left ? 0 : 1];
      loops<T>().rotate(&vectors((task - 1 - (is_left ? 0 : left_strips)) * strip, 0),
                        vectors.stride, rotations.data, rotations.count);
    });
    std::swap(found, next);
  } while (found[1].count > 0);
  return band.is_diagonal();
}

template <class T>
void fill_with_nan(const Block& block) {
  fill<T>(view<T>(block), std::numeric_limits<RealOf<T>>::quiet_NaN());
}

/// The positions, in the order of their keys, and in their own among equals.
void sort_positions(int64_t* order, int64_t size, const auto& key) {
  std::iota(order, order + size, 0);
  std::sort(order, order + size,
            [&](int64_t i, int64_t j) { return std::pair(key(i), i) < std::pair(key(j), j); });
}

template <class T>
bool try_hermitian(const View<T>& given, RealOf<T>* values, const View<T>& vectors) {
  using Real = RealOf<T>;
  const int64_t size = given.rows;
  const Matrix<T> a(size, size);
  for (int64_t j = 0; j < size; ++j) {
    for (int64_t i = j / group * group; i < j; ++i) a(i, j) = conjugate(given(j, i));
    std::copy_n(&given(j, j), size - j, &a(j, j));
    a(j, j) = std::real(a(j, j));
  }
  const std::optional<double> scale = normalise(a);
  if (!scale) return false;
  const Reduced<T> band(size);
  tridiagonalise(a, band);
  const Matrix<T> q(vectors.rows, vectors.columns);
  if (q.rows > 0) form_lowered<T>(q, a, band.right.data());
  if (!diagonalise<T>({Band<Real>::Kind::Symmetric, band.diagonal.data(), band.beside.data(), size},
                      size, {0, 0}, q))
    return false;
  const Scratch<int64_t> order(size);
  sort_positions(order.data(), size, [&](int64_t k) { return band.diagonal[k]; });
  for (int64_t k = 0; k < size; ++k) {
    values[k] = static_cast<Real>(band.diagonal[order[k]] * *scale);
    if (q.rows > 0) std::copy_n(q.column(order[k]), size, vectors.column(k));
  }
  return true;
}

template <class T>
void decompose_hermitian(Blocks blocks) {
  using Real = RealOf<T>;
  if (blocks[0].rows == 0 ||
      try_hermitian(view<T>(blocks[0]), view<Real>(blocks[1]).data, view<T>(blocks[2])))
    return;
  fill_with_nan<Real>(blocks[1]);
  fill_with_nan<T>(blocks[2]);
}

/// For a matrix that is not wide, which it spoils, and which has been divided by `scale`.
template <class T>
bool try_singular(const Matrix<T>& a, double scale, const View<T>& u, RealOf<T>* values,
                  const View<T>& v) {
  using Real = RealOf<T>;
  const int64_t size = a.columns;
  const Reduced<T> band(size);
  const Matrix<T> square(size, size);
  if (size > 1 && 2 * a.rows > 3 * size) {
    // The triangle of a tall matrix has the same values, and far fewer rows to reflect and rotate.
    Reflectors<T>::triangulate(a, band.left.data());
    for (int64_t j = 0; j < size; ++j) std::copy_n(a.column(j), j + 1, square.column(j));
    set_identity(u);
    if (!try_singular(square, scale, u.block(0, 0, v.rows, v.rows), values, v)) return false;
    if (u.rows > 0) Reflectors<T>{a.from(0, 0), band.left.data()}.apply(u, false);
    return true;
  }
  bidiagonalise(a, square, band);
  const Matrix<T> left(u.rows, u.columns);
  const Matrix<T> right(v.rows, v.columns);
  if (u.rows > 0) {
    Reflectors<T>{a.from(0, 0), band.left.data()}.form(left);
    form_lowered<T>(right, square, band.right.data());
  }
  if (!diagonalise<T>({Band<Real>::Kind::Upper, band.diagonal.data(), band.beside.data(), size},
                      size, left, right))
    return false;
  const Scratch<int64_t> order(size);
  sort_positions(order.data(), size, [&](int64_t k) { return -std::abs(band.diagonal[k]); });
  for (int64_t k = 0; k < size; ++k) {
    const double value = band.diagonal[order[k]];
    values[k] = static_cast<Real>(std::abs(value) * scale);
    for (int64_t i = 0; i < v.rows; ++i)
      v(i, k) = value < 0 ? -right(i, order[k]) : right(i, order[k]);
  }
  for (int64_t k = 0; k < u.columns; ++k)
    std::copy_n(left.column(k < size ? order[k] : k), u.rows, u.column(k));
  return true;
}

template <class T>
void decompose_singular(Blocks blocks) {
  using Real = RealOf<T>;
  const View<T> given = view<T>(blocks[0]);
  // The adjoint of a wide matrix has the same factors, with their sides changed.
  const bool is_wide = given.rows < given.columns;
  const View<T> u = view<T>(blocks[is_wide ? 3 : 1]);
  const Matrix<T> a(std::max(given.rows, given.columns), std::min(given.rows, given.columns));
  if (a.columns == 0) return set_identity(u);
  is_wide ? copy_adjoint<T>(a, given) : copy<T>(a, given);
  const std::optional<double> scale = normalise(a);
  if (scale &&
      try_singular(a, *scale, u, view<Real>(blocks[2]).data, view<T>(blocks[is_wide ? 1 : 3])))
    return;
  fill_with_nan<T>(blocks[1]);
  fill_with_nan<Real>(blocks[2]);
  fill_with_nan<T>(blocks[3]);
}

}  // namespace

const Kernel svd{decompose_singular<float>, decompose_singular<double>,
                 decompose_singular<Complex>};
const Kernel hermitian_eigen{decompose_hermitian<float>, decompose_hermitian<double>,
                             decompose_hermitian<Complex>};

}  // namespace wick::dense
