// P L D L' P' for a symmetric matrix that need not be definite, by Bunch and Kaufman's pivoting.
#include <array>

#include "wick/base/error.h"
#include "wick/runtime/host/dense/matrix.h"

namespace wick::dense {
namespace {

/// The element across the diagonal.
template <bool Hermitian, class T>
T mirrored(T x) {
  return Hermitian ? conjugate(x) : x;
}

/// Solves with the block of D at `k`, of 1 or 2 rows.
template <bool Hermitian, class T>
std::array<T, 2> divided(const View<T>& d, int64_t k, int64_t rows, T first, T second) {
  if (rows == 1) return {first / d(k, k)};
  // The corner is the largest element of such a block, so the rest are scaled by it.
  const T below = d(k + 1, k);
  const T above = mirrored<Hermitian>(below);
  const T top = d(k, k) / above;
  const T bottom = d(k + 1, k + 1) / below;
  const T determinant = top * bottom - T{1};
  return {(bottom * (first / above) - second / below) / determinant,
          (top * (second / below) - first / above) / determinant};
}

struct Pivot {
  int64_t row;
  int64_t rows;
};

template <class T>
Pivot choose_pivot(const View<T>& a, int64_t k) {
  // It makes the bound on growth the same for a step of two rows as for two steps of one.
  const double threshold = (1 + std::sqrt(17.0)) / 8;
  int64_t best = k;
  double in_column = 0;
  for (int64_t i = k + 1; i < a.rows; ++i) {
    if (weight(a(i, k)) > in_column) in_column = weight(a(best = i, k));
  }
  const double corner = weight(a(k, k));
  if (best == k || corner >= threshold * in_column) return {k, 1};
  double in_row = 0;
  for (int64_t j = k; j < a.rows; ++j) {
    if (j != best) in_row = std::max(in_row, weight(a(j, best)));
  }
  if (corner >= threshold * in_column * (in_column / in_row)) return {k, 1};
  return {best, weight(a(best, best)) >= threshold * in_row ? 1 : 2};
}

/// Both triangles of the part that is left are kept, so that rows and columns swap plainly.
template <bool Hermitian, class T>
void factorise(Blocks blocks) {
  const View<T> given = view<T>(blocks[0]);
  const View<T> a = view<T>(blocks[1]);
  auto* pivots = static_cast<int32_t*>(blocks[2].data);
  int32_t& info = *static_cast<int32_t*>(blocks[3].data) = 0;
  const int64_t size = a.rows;
  const auto set = [&](int64_t i, int64_t j, T x) {
    a(j, i) = mirrored<Hermitian>(x);
    a(i, j) = Hermitian && i == j ? T{std::real(x)} : x;
  };
  for (int64_t j = 0; j < size; ++j) {
    for (int64_t i = j; i < size; ++i) set(i, j, given(i, j));
  }
  for (int64_t k = 0; k < size;) {
    const auto [row, rows] = choose_pivot(a, k);
    const int64_t last = k + rows - 1;
    for (int64_t j = k; j < size; ++j) std::swap(a(last, j), a(row, j));
    for (int64_t i = k; i < size; ++i) std::swap(a(i, last), a(i, row));
    std::fill_n(pivots + k, rows, static_cast<int32_t>(rows == 1 ? row + 1 : -(row + 1)));
    const bool is_singular = rows == 1 && !(weight(a(k, k)) > 0);
    if (is_singular && info == 0) info = static_cast<int32_t>(k + 1);
    for (int64_t j = last + 1; j < size && !is_singular; ++j) {
      const auto factors = divided<Hermitian>(a, k, rows, a(k, j), a(last, j));
      for (int64_t i = j; i < size; ++i)
        set(i, j, a(i, j) - a(i, k) * factors[0] - (rows == 2 ? a(i, last) * factors[1] : T{}));
      for (int64_t r = 0; r < rows; ++r) a(j, k + r) = mirrored<Hermitian>(factors[r]);
    }
    k += rows;
  }
  for (int64_t j = 0; j < size; ++j) std::fill_n(a.column(j), j, T{});
}

template <bool Hermitian, class T>
void substitute(Blocks blocks) {
  const View<T> ld = view<T>(blocks[0]);
  const View<T> x = view<T>(blocks[3]);
  const int64_t size = ld.rows;
  std::vector<std::pair<int64_t, Pivot>> steps;
  for (int64_t k = 0; k < size; k += steps.back().second.rows) {
    const auto pivot = static_cast<int64_t>(std::real(view<T>(blocks[1])(k, 0)));
    check(pivot != 0 && std::abs(pivot) <= size && (pivot > 0 || k + 1 < size),
          "expected the pivots of an LDL factorisation of {} rows, but got {}", size, pivot);
    steps.push_back({k, {std::abs(pivot) - 1, pivot > 0 ? 1 : 2}});
  }
  copy(x, view<T>(blocks[2]));
  for (int64_t j = 0; j < x.columns; ++j) {
    T* b = x.column(j);
    for (const auto& [k, pivot] : steps) {
      const int64_t end = k + pivot.rows;
      std::swap(b[end - 1], b[pivot.row]);
      for (int64_t r = k; r < end; ++r) {
        for (int64_t i = end; i < size; ++i) b[i] -= ld(i, r) * b[r];
      }
      std::copy_n(divided<Hermitian>(ld, k, pivot.rows, b[k], b[end - 1]).begin(), pivot.rows,
                  b + k);
    }
    for (size_t step = steps.size(); step-- > 0;) {
      const auto& [k, pivot] = steps[step];
      const int64_t end = k + pivot.rows;
      for (int64_t r = k; r < end; ++r) {
        for (int64_t i = end; i < size; ++i) b[r] -= mirrored<Hermitian>(ld(i, r)) * b[i];
      }
      std::swap(b[end - 1], b[pivot.row]);
    }
  }
}

}  // namespace

const Kernel ldl{nullptr, factorise<false, double>, factorise<false, Complex>};
const Kernel solve_ldl{nullptr, substitute<false, double>, substitute<false, Complex>};
const Kernel hermitian_ldl{nullptr, factorise<false, double>, factorise<true, Complex>};
const Kernel solve_hermitian_ldl{nullptr, substitute<false, double>, substitute<true, Complex>};

}  // namespace wick::dense
