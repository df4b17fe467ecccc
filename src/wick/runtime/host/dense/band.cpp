#include "wick/runtime/host/dense/band.h"

#include <cmath>
#include <limits>

namespace wick::dense {
namespace {

/// Turns (x, y) into (length, 0).
template <class Real>
struct Givens {
  [[gnu::always_inline]] static Givens of(double x, double y) {
    const double square = x * x + y * y;
    if (square < 1e-280) [[unlikely]] {
      const double length = std::hypot(x, y);
      if (length < 1e-300) return {1, 0, x};
      return {x / length, y / length, length};
    }
    const double length = std::sqrt(square);
    if constexpr (std::is_same_v<Real, double>) return {x / length, y / length, length};
    // With digits to spare, the root and the division overlap. Their chain bounds a sweep.
    const double inverse = 1 / square;
    return {x * inverse * length, y * inverse * length, length};
  }

  void add_to(Rotations<Real>& list, int64_t column) const {
    // Lengths near 1 mostly round down, and over many sweeps the vectors would grow by that.
    const double larger = std::max(std::abs(cosine), std::abs(sine));
    const double smaller = std::min(std::abs(cosine), std::abs(sine));
    const double lack =
        std::is_same_v<Real, double> ? ((1 - larger) * (1 + larger) - smaller * smaller) / 2 : 0;
    list.data[list.count++] = {static_cast<Real>(cosine + cosine * lack),
                               static_cast<Real>(sine + sine * lack), column};
  }

  double cosine;
  double sine;
  double length;
};

/// Wilkinson's shift: the eigenvalue of [a b; b c] that is nearer to c.
double shift_of(double a, double b, double c) {
  const double half_gap = (a - c) / 2;
  return c - b * b / (half_gap + std::copysign(std::sqrt(half_gap * half_gap + b * b), half_gap));
}

}  // namespace

template <class Real>
Band<Real>::Band(Kind kind, double* diagonal, double* beside, int64_t size)
    : kind_(kind), diagonal_(diagonal), beside_(beside), last_(size - 1), sweeps_left_(60 * size) {
  constexpr double epsilon = std::numeric_limits<Real>::epsilon();
  for (int64_t k = 0; k < size; ++k)
    floor_ = std::max({floor_, std::abs(diagonal[k]), k < last_ ? std::abs(beside[k]) : 0});
  floor_ *= epsilon * epsilon;
}

template <class Real>
void Band<Real>::advance(Rotations<Real>& left, Rotations<Real>& right, int64_t room) {
  left.count = right.count = 0;
  while (!is_diagonal() && !has_failed()) {
    int64_t first = last_;
    while (first > 0 && !splits_after(first - 1)) --first;
    if (first == last_) {
      --last_;
      continue;
    }
    if (right.count + last_ - first > room) return;
    --sweeps_left_;
    kind_ == Kind::Symmetric ? sweep_symmetric(first, right) : sweep_upper(first, left, right);
  }
}

template <class Real>
bool Band<Real>::splits_after(int64_t k) {
  constexpr double tolerance = std::numeric_limits<Real>::epsilon() / 2;
  if (std::abs(beside_[k]) >
      floor_ + tolerance * (std::abs(diagonal_[k]) + std::abs(diagonal_[k + 1])))
    return false;
  beside_[k] = 0;
  return true;
}

// A sweep starts a bulge at the top of the rows from `first`, and chases it out at the bottom.

template <class Real>
void Band<Real>::sweep_symmetric(int64_t first, Rotations<Real>& both) {
  double* const d = diagonal_;
  double* const e = beside_;
  const int64_t last = last_;
  double x = d[first] - shift_of(d[last - 1], e[last - 1], d[last]);
  double bulge = e[first];
  double corner = d[first];
  double side = e[first];
  for (int64_t k = first; k < last; ++k) {
    const auto turn = Givens<Real>::of(x, bulge);
    turn.add_to(both, k);
    if (k > first) e[k - 1] = turn.length;
    const double mixed = turn.sine * (d[k + 1] - corner) + turn.cosine * (2 * side);
    d[k] = corner + turn.sine * mixed;
    corner = d[k + 1] - turn.sine * mixed;
    x = turn.cosine * mixed - side;
    const double next = k + 1 < last ? e[k + 1] : 0;
    bulge = turn.sine * next;
    side = turn.cosine * next;
  }
  d[last] = corner;
  e[last - 1] = x;
}

template <class Real>
void Band<Real>::sweep_upper(int64_t first, Rotations<Real>& left, Rotations<Real>& right) {
  double* const d = diagonal_;
  double* const e = beside_;
  const int64_t last = last_;
  double least = std::abs(d[last]);
  double most = least;
  for (int64_t k = first; k < last; ++k) {
    least = std::min(least, std::abs(d[k]));
    most = std::max(most, std::abs(d[k]) + std::abs(e[k]));
  }
  // A shift cannot pass a zero on the diagonal.
  if (least <= std::numeric_limits<double>::epsilon() * most)
    return sweep_without_shift(first, left, right);
  const double above = last - 1 > first ? e[last - 2] : 0;
  double x = d[first] * d[first] - shift_of(d[last - 1] * d[last - 1] + above * above,
                                            d[last - 1] * e[last - 1],
                                            d[last] * d[last] + e[last - 1] * e[last - 1]);
  double bulge = d[first] * e[first];
  double corner = d[first];
  double side = e[first];
  for (int64_t k = first; k < last; ++k) {
    const auto columns = Givens<Real>::of(x, bulge);
    columns.add_to(right, k);
    if (k > first) e[k - 1] = columns.length;
    const auto rows =
        Givens<Real>::of(columns.cosine * corner + columns.sine * side, columns.sine * d[k + 1]);
    rows.add_to(left, k);
    d[k] = rows.length;
    const double upper = columns.cosine * side - columns.sine * corner;
    const double lower = columns.cosine * d[k + 1];
    x = rows.cosine * upper + rows.sine * lower;
    corner = rows.cosine * lower - rows.sine * upper;
    const double next = k + 1 < last ? e[k + 1] : 0;
    bulge = rows.sine * next;
    side = rows.cosine * next;
  }
  d[last] = corner;
  e[last - 1] = x;
}

/// Demmel and Kahan's form, which subtracts nothing, and carries a zero to the bottom.
template <class Real>
void Band<Real>::sweep_without_shift(int64_t first, Rotations<Real>& left, Rotations<Real>& right) {
  Givens<Real> columns{1, 0, 0};
  Givens<Real> rows{1, 0, 0};
  for (int64_t k = first; k < last_; ++k) {
    columns = Givens<Real>::of(diagonal_[k] * columns.cosine, beside_[k]);
    columns.add_to(right, k);
    if (k > first) beside_[k - 1] = rows.sine * columns.length;
    rows = Givens<Real>::of(rows.cosine * columns.length, diagonal_[k + 1] * columns.sine);
    rows.add_to(left, k);
    diagonal_[k] = rows.length;
  }
  const double rest = diagonal_[last_] * columns.cosine;
  beside_[last_ - 1] = rest * rows.sine;
  diagonal_[last_] = rest * rows.cosine;
}

template class Band<float>;
template class Band<double>;

}  // namespace wick::dense
