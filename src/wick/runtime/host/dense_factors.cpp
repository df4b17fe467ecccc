// The kernels that take a fixed number of steps.
#include <Eigen/QR>
#include <cmath>

#include "wick/runtime/host/dense_eigen.h"

namespace wick::dense {
namespace {

/// Eigen's own is only for square matrices, and does not give LAPACK's pivots.
template <class T>
void factor_lu(Blocks blocks) {
  constexpr int64_t panel_width = 32;
  Matrix<T> a = matrix<T>(blocks[0]);
  auto pivots = vector<int32_t>(blocks[2]);
  int32_t& info = vector<int32_t>(blocks[3])[0] = 0;
  const auto weight = [](T x) { return std::abs(std::real(x)) + std::abs(std::imag(x)); };
  for (int64_t begin = 0; begin < pivots.size(); begin += panel_width) {
    const int64_t end = std::min<int64_t>(begin + panel_width, pivots.size());
    for (int64_t k = begin; k < end; ++k) {
      int64_t pivot = k;
      for (int64_t row = k + 1; row < a.rows(); ++row) {
        if (weight(a(row, k)) > weight(a(pivot, k))) pivot = row;
      }
      pivots[k] = static_cast<int32_t>(pivot + 1);
      a.row(k).swap(a.row(pivot));
      auto below = a.col(k).tail(a.rows() - k - 1);
      if (a(k, k) != T{0}) {
        below /= a(k, k);
      } else if (info == 0) {
        info = static_cast<int32_t>(k + 1);
      }
      for (int64_t column = k + 1; column < end; ++column)
        a.col(column).tail(below.size()) -= below * a(k, column);
    }
    // The columns past the panel catch up in one solve and one product.
    const int64_t width = end - begin;
    if (end == a.cols()) break;
    auto right = a.block(begin, end, width, a.cols() - end);
    a.block(begin, begin, width, width)
        .template triangularView<Eigen::UnitLower>()
        .solveInPlace(right);
    a.bottomRightCorner(a.rows() - end, right.cols()).noalias() -=
        a.block(end, begin, a.rows() - end, width) * right;
  }
  matrix<T>(blocks[1]) = a;
}

/// Eigen's own does not say which minor is not positive.
template <class T>
void factor_cholesky(Blocks blocks) {
  auto a = matrix<T>(blocks[1]);
  a = matrix<T>(blocks[0]).template triangularView<Eigen::Lower>();
  int32_t& info = vector<int32_t>(blocks[2])[0] = 0;
  for (int64_t k = 0; k < a.rows(); ++k) {
    auto column = a.col(k).tail(a.rows() - k);
    column.noalias() -= a.bottomLeftCorner(column.size(), k) * a.row(k).head(k).adjoint();
    const double square = std::real(column[0]);
    if (!(square > 0)) {
      info = static_cast<int32_t>(k + 1);
      return;
    }
    column[0] = square;
    column /= std::sqrt(square);
  }
}

template <class T>
void substitute(Blocks blocks) {
  auto x = matrix<T>(blocks[2]);
  x = matrix<T>(blocks[1]);
  if (x.size() > 0) matrix<T>(blocks[0]).template triangularView<Eigen::Lower>().solveInPlace(x);
}

template <class T>
void factor_qr(Blocks blocks) {
  auto a = matrix<T>(blocks[1]);
  auto factors = vector<T>(blocks[2]);
  a = matrix<T>(blocks[0]);
  Eigen::Vector<T, Eigen::Dynamic> scratch(a.cols());
  for (int64_t k = 0; k < factors.size(); ++k) {
    const int64_t height = a.rows() - k;
    double diagonal = 0;
    a.col(k).tail(height).makeHouseholderInPlace(factors[k], diagonal);
    a(k, k) = diagonal;
    a.bottomRightCorner(height, a.cols() - k - 1)
        .applyHouseholderOnTheLeft(a.col(k).tail(height - 1), factors[k], scratch.data());
  }
  factors = factors.conjugate();
}

template <class T, bool Adjoint>
void reflect(Blocks blocks) {
  auto reflectors = matrix<T>(blocks[0]);
  const auto factors = vector<T>(blocks[1]);
  auto c = matrix<T>(blocks[3]);
  c = matrix<T>(blocks[2]);
  Eigen::Vector<T, Eigen::Dynamic> scratch(c.cols());
  for (int64_t step = 0; step < factors.size(); ++step) {
    const int64_t k = Adjoint ? step : factors.size() - 1 - step;
    const int64_t height = c.rows() - k;
    const T factor = Adjoint ? Eigen::numext::conj(factors[k]) : factors[k];
    c.bottomRightCorner(height, c.cols())
        .applyHouseholderOnTheLeft(reflectors.col(k).tail(height - 1), factor, scratch.data());
  }
}

/// Halves the matrix until a short Taylor series is exact, and squares the sum as often.
template <class T>
void exponentiate(Blocks blocks) {
  constexpr int terms = 15;
  Matrix<T> a = matrix<T>(blocks[0]);
  if (a.size() == 0) return;
  const double bound = a.cwiseAbs().colwise().sum().maxCoeff();
  const int halvings = std::isfinite(bound) && bound >= 0.5 ? std::ilogb(bound) + 2 : 0;
  a *= std::ldexp(1.0, -halvings);
  Matrix<T> sum = Matrix<T>::Identity(a.rows(), a.cols());
  for (int k = terms; k > 0; --k) {
    sum = a * sum;
    sum /= k;
    sum.diagonal().array() += 1;
  }
  for (int k = 0; k < halvings; ++k) sum = sum * sum;
  matrix<T>(blocks[1]) = sum;
}

}  // namespace

const Kernel lu{factor_lu<double>, factor_lu<Complex>};
const Kernel cholesky{factor_cholesky<double>, factor_cholesky<Complex>};
const Kernel solve_lower{substitute<double>, substitute<Complex>};
const Kernel qr{factor_qr<double>, factor_qr<Complex>};
const Kernel apply_q{reflect<double, false>, reflect<Complex, false>};
const Kernel apply_q_adjoint{reflect<double, true>, reflect<Complex, true>};
const Kernel exponential{exponentiate<double>, exponentiate<Complex>};

}  // namespace wick::dense
