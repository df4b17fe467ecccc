// Triangular factors and solutions. Large ones go by halves, so that most of the work is products.
#include <numeric>

#include "wick/runtime/host/dense/matrix.h"

namespace wick::dense {
namespace {

/// With fewer rows than this, plain loops beat calls of the vector ones.
constexpr int64_t least_for_vectors = 12;
/// The side of a triangle that is not halved again, and how many right-hand sides it takes at once.
constexpr int64_t leaf = 32;
constexpr int64_t batch_of_sides = 64;

/// About half, and whole vectors.
int64_t first_half(int64_t count) { return round_up(count / 2, 16); }

enum class Triangle : uint8_t { UnitLower, Lower, Upper };

template <class T>
void substitute_plainly(Triangle kind, const View<T> a, const View<T> b) {
  const bool is_upper = kind == Triangle::Upper;
  for (int64_t step = 0; step < a.rows; ++step) {
    const int64_t k = is_upper ? a.rows - 1 - step : step;
    const int64_t begin = is_upper ? 0 : k + 1;
    const int64_t end = is_upper ? k : a.rows;
    for (int64_t j = 0; j < b.columns; ++j) {
      const T x = kind == Triangle::UnitLower ? b(k, j) : b(k, j) /= a(k, k);
      for (int64_t i = begin; i < end; ++i) b(i, j) -= a(i, k) * x;
    }
  }
}

/// On the transposes, where a vector holds one unknown of several right-hand sides.
template <class T>
void substitute_across(Triangle kind, const View<T>& a, const View<T>& b) {
  const auto& loop = loops<T>();
  const Matrix<T> x(b.columns, b.rows);
  const int64_t lanes = round_up(b.columns, 8);
  loop.transpose(x, b);
  std::array<T, leaf> row;
  for (int64_t step = 0; step < a.rows; ++step) {
    const int64_t k = kind == Triangle::Upper ? a.rows - 1 - step : step;
    const int64_t known = kind == Triangle::Upper ? k + 1 : 0;
    for (int64_t j = 0; j < step; ++j) row[j] = a(k, known + j);
    loop.subtract_columns(x.column(k), x.block(0, known, lanes, step), row.data());
    if (kind != Triangle::UnitLower) loop.divide(x.column(k), lanes, a(k, k));
  }
  loop.transpose(b, x);
}

template <class T>
void substitute_by_halves(Triangle kind, const View<T>& a, const View<T>& b) {
  if (a.rows < least_for_vectors || (a.rows <= leaf && b.columns < 4))
    return substitute_plainly(kind, a, b);
  if (a.rows <= leaf) return substitute_across(kind, a, b);
  const int64_t half = first_half(a.rows);
  const int64_t rest = a.rows - half;
  const View<T> top = b.block(0, 0, half, b.columns);
  const View<T> bottom = b.from(half, 0);
  if (kind == Triangle::Upper) {
    substitute_by_halves(kind, a.from(half, half), bottom);
    subtract_product(top, a.block(0, half, half, rest), bottom);
    substitute_by_halves(kind, a.block(0, 0, half, half), top);
  } else {
    substitute_by_halves(kind, a.block(0, 0, half, half), top);
    subtract_product(bottom, a.block(half, 0, rest, half), top);
    substitute_by_halves(kind, a.from(half, half), bottom);
  }
}

/// Calls `body` with a few of the right-hand sides of a square system at a time.
template <class T>
void for_sides(const View<T>& b, const auto& body) {
  in_pieces<T>(b.columns, batch_of_sides, b.rows * b.rows * b.columns,
               [&](int64_t j, int64_t count) { body(b.block(0, j, b.rows, count)); });
}

/// Swaps each row from `begin` to `end` with its pivot, which counts from 0.
template <class T>
void swap_rows(const View<T> a, const int32_t* pivots, int64_t begin, int64_t end) {
  for (int64_t j = 0; j < a.columns; j += 4) {
    const View<T> few = a.block(0, j, a.rows, std::min<int64_t>(4, a.columns - j));
    for (int64_t k = begin; k < end; ++k) {
      for (int64_t i = 0; i < few.columns; ++i) std::swap(few(k, i), few(pivots[k], i));
    }
  }
}

/// Each column catches up with those before it, and then chooses its pivot.
template <class T>
void eliminate_columns(const View<T> a, int32_t* pivots) {
  const bool is_small = a.rows < least_for_vectors;
  for (int64_t k = 0; k < a.columns; ++k) {
    T* const column = a.column(k);
    for (int64_t j = 0; j < k; ++j) {
      const T factor = column[j];
      for (int64_t i = j + 1; i < (is_small ? a.rows : k); ++i) column[i] -= a(i, j) * factor;
    }
    if (!is_small) loops<T>().subtract_columns(column + k, a.block(k, 0, a.rows - k, k), column);
    int64_t pivot = k;
    RealOf<T> heaviest = weight(column[k]);
    for (int64_t i = k + 1; i < a.rows; ++i) {
      pivot = weight(column[i]) > heaviest ? i : pivot;
      heaviest = std::max(heaviest, weight(column[i]));
    }
    pivots[k] = static_cast<int32_t>(pivot);
    for (int64_t j = 0; j < a.columns; ++j) std::swap(a(k, j), a(pivot, j));
    if (heaviest == 0) continue;
    if (!is_small) loops<T>().divide(column + k + 1, a.rows - k - 1, column[k]);
    for (int64_t i = k + 1; is_small && i < a.rows; ++i) column[i] /= column[k];
  }
}

/// LU in place, with pivots that count from 0.
template <class T>
void eliminate(const View<T>& a, int32_t* pivots) {
  if (a.columns <= std::min(a.rows, leaf / 2)) return eliminate_columns(a, pivots);
  const int64_t half = a.columns > a.rows ? a.rows : first_half(a.columns);
  const View<T> left = a.block(0, 0, a.rows, half);
  const View<T> right = a.block(0, half, half, a.columns - half);
  eliminate(left, pivots);
  for_sides(right, [&](const View<T>& part) {
    swap_rows(part, pivots, 0, half);
    substitute_by_halves(Triangle::UnitLower, a.block(0, 0, half, half), part);
  });
  if (half == a.rows) return;
  subtract_product(a.from(half, half), left.from(half, 0), right);
  eliminate(a.from(half, half), pivots + half);
  for (int64_t k = half; k < a.columns; ++k) pivots[k] += static_cast<int32_t>(half);
  swap_rows(left, pivots, half, a.columns);
}

/// The position of the first zero on the diagonal, counting from 1; or 0.
template <class T>
int32_t first_zero(const View<T>& a) {
  for (int64_t k = 0; k < std::min(a.rows, a.columns); ++k) {
    if (a(k, k) == T{}) return static_cast<int32_t>(k + 1);
  }
  return 0;
}

template <class T>
void factor_lu(Blocks blocks) {
  const View<T> a = view<T>(blocks[1]);
  const View<int32_t> pivots = view<int32_t>(blocks[2]);
  copy(a, view<T>(blocks[0]));
  eliminate(a, pivots.data);
  for (int64_t k = 0; k < pivots.rows; ++k) ++pivots.data[k];
  *view<int32_t>(blocks[3]).data = first_zero(a);
}

/// With the size a constant, the loops unroll and a right-hand side stays in registers.
template <class T, int Size>
[[gnu::flatten]] void solve_tiny_system(Blocks blocks) {
  std::array<T, size_t{Size} * Size> numbers;
  std::copy_n(view<T>(blocks[0]).data, numbers.size(), numbers.data());
  const View<T> a{numbers.data(), Size, Size, Size};
  std::array<int32_t, Size> pivots;
  eliminate_columns(a, pivots.data());
  *view<int32_t>(blocks[3]).data = first_zero(a);
  std::array<int32_t, Size> order;
  std::iota(order.begin(), order.end(), 0);
  for (int k = 0; k < Size; ++k) std::swap(order[k], order[pivots[k]]);
  for (int64_t j = 0; j < blocks[1].columns; ++j) {
    std::array<T, Size> x;
    for (int k = 0; k < Size; ++k) x[k] = view<T>(blocks[1])(order[k], j);
    substitute_plainly<T>(Triangle::UnitLower, a, {x.data(), Size, 1, Size});
    substitute_plainly<T>(Triangle::Upper, a, {x.data(), Size, 1, Size});
    for (int k = 0; k < Size; ++k) view<T>(blocks[2])(k, j) = x[k];
  }
}

template <class T>
void solve_system(Blocks blocks) {
  const int64_t size = blocks[0].rows;
  if constexpr (std::is_same_v<T, double>) {
    if (size == 2) return solve_tiny_system<T, 2>(blocks);
    if (size == 3) return solve_tiny_system<T, 3>(blocks);
    if (size == 4) return solve_tiny_system<T, 4>(blocks);
  }
  const Scratch<T> memory(size * (size + 16));
  const View<T> a{memory.data(), size, size, size % 32 == 0 ? size + 16 : size};
  const Scratch<int32_t> pivots(size);
  copy(a, view<T>(blocks[0]));
  eliminate(a, pivots.data());
  *view<int32_t>(blocks[3]).data = first_zero(a);
  const View<T> x = view<T>(blocks[2]);
  copy(x, view<T>(blocks[1]));
  for_sides(x, [&](const View<T>& part) {
    swap_rows(part, pivots.data(), 0, size);
    substitute_by_halves(Triangle::UnitLower, a, part);
    substitute_by_halves(Triangle::Upper, a, part);
  });
}

template <class T, Triangle Kind>
void solve_triangle(Blocks blocks) {
  const View<T> x = view<T>(blocks[2]);
  copy(x, view<T>(blocks[1]));
  for_sides(x, [&](const View<T>& part) { substitute_by_halves(Kind, view<T>(blocks[0]), part); });
}

/// Cholesky's factor in place, for columns that have caught up with all before them. Returns how
/// many it finished.
template <class T>
int64_t root_of_columns(const View<T>& a) {
  std::array<T, leaf> row;
  for (int64_t k = 0; k < a.columns; ++k) {
    for (int64_t j = 0; j < k; ++j) row[j] = conjugate(a(k, j));
    // What lies above the diagonal is of no account, and starting there keeps to whole vectors.
    const int64_t top = k / 8 * 8;
    loops<T>().subtract_columns(&a(top, k), a.block(top, 0, a.rows - top, k), row.data());
    const RealOf<T> square = std::real(a(k, k));
    if (!(square > 0)) return k;
    loops<T>().divide(&a(top, k), a.rows - top, std::sqrt(square));
    a(k, k) = std::sqrt(square);
  }
  return a.columns;
}

/// Likewise, for a whole small matrix.
template <class T>
int64_t root_plainly(const View<T> a) {
  for (int64_t k = 0; k < a.rows; ++k) {
    for (int64_t i = k; i < a.rows; ++i) {
      T sum = a(i, k);
      for (int64_t j = 0; j < k; ++j) sum -= a(i, j) * conjugate(a(k, j));
      a(i, k) = sum;
    }
    if (!(std::real(a(k, k)) > 0)) return k;
    const RealOf<T> root = std::sqrt(std::real(a(k, k)));
    a(k, k) = root;
    for (int64_t i = k + 1; i < a.rows; ++i) a(i, k) /= root;
  }
  return a.rows;
}

template <class T>
void factor_cholesky(Blocks blocks) {
  const View<T> a = view<T>(blocks[1]);
  const int64_t size = a.rows;
  int32_t& info = *view<int32_t>(blocks[2]).data = 0;
  copy(a, view<T>(blocks[0]));
  for (int64_t j = 1; j < size; ++j) std::fill_n(a.column(j), j, T{});
  if (size < least_for_vectors) {
    if (const int64_t finished = root_plainly(a); finished < size)
      info = static_cast<int32_t>(finished + 1);
    return;
  }
  for (int64_t k = 0; k < size && info == 0; k += leaf) {
    const View<T> panel = a.block(k, k, size - k, std::min(leaf, size - k));
    if (k > 0) {
      const Matrix<T> rows(k, panel.columns);
      copy_adjoint(rows, a.block(k, 0, panel.columns, k));
      subtract_product(panel, a.block(k, 0, panel.rows, k), rows);
    }
    const int64_t finished = root_of_columns(panel);
    if (finished < panel.columns) info = static_cast<int32_t>(k + finished + 1);
    for (int64_t j = 0; j < panel.columns; ++j) std::fill_n(panel.column(j), j, T{});
  }
}

}  // namespace

const Kernel lu{factor_lu<float>, factor_lu<double>, factor_lu<Complex>};
const Kernel cholesky{factor_cholesky<float>, factor_cholesky<double>, factor_cholesky<Complex>};
const Kernel solve{solve_system<float>, solve_system<double>, solve_system<Complex>};
const Kernel solve_lower{solve_triangle<float, Triangle::Lower>,
                         solve_triangle<double, Triangle::Lower>,
                         solve_triangle<Complex, Triangle::Lower>};
const Kernel solve_upper{solve_triangle<float, Triangle::Upper>,
                         solve_triangle<double, Triangle::Upper>,
                         solve_triangle<Complex, Triangle::Upper>};

}  // namespace wick::dense
