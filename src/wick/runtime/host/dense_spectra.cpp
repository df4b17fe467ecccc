// The kernels that iterate. A matrix that they cannot finish gives NaN.
#include <Eigen/Eigenvalues>
#include <Eigen/SVD>
#include <limits>
#include <type_traits>

#include "wick/runtime/host/dense_eigen.h"

namespace wick::dense {
namespace {

template <class T>
void fill_with_nan(const Block& block) {
  matrix<T>(block).setConstant(std::numeric_limits<double>::quiet_NaN());
}

bool is_empty(const Block& block) { return block.rows == 0 || block.columns == 0; }

/// Divide and conquer, which is far faster than rotations on a large matrix. False if the factors
/// do not give the matrix back, which Eigen 3.4.0 does not rule out.
bool decompose_by_halves(const Matrix<double>& a, unsigned wanted, Blocks blocks) {
  const Eigen::BDCSVD<Matrix<double>> solver(
      a, wanted != 0 ? wanted : Eigen::ComputeThinU | Eigen::ComputeThinV);
  if (solver.info() != Eigen::Success) return false;
  const auto& values = solver.singularValues();
  const Matrix<double> scaled = solver.matrixU().leftCols(values.size()) * values.asDiagonal();
  const Matrix<double> right = solver.matrixV().leftCols(values.size()).transpose();
  const Matrix<double> product = scaled * right;
  if (!((product - a).norm() <= 1e-13 * a.norm())) return false;
  vector<double>(blocks[2]) = values;
  if (wanted == 0) return true;
  matrix<double>(blocks[1]) = solver.matrixU();
  matrix<double>(blocks[3]) = solver.matrixV();
  return true;
}

template <class T>
void decompose_singular(Blocks blocks) {
  const Matrix<T> a = matrix<T>(blocks[0]);
  auto u = matrix<T>(blocks[1]);
  auto v = matrix<T>(blocks[3]);
  if (a.size() == 0) {
    u.setIdentity();
    v.setIdentity();
    return;
  }
  unsigned wanted = 0;
  if (u.size() > 0) {
    wanted = u.cols() == v.cols() ? Eigen::ComputeThinU | Eigen::ComputeThinV
                                  : Eigen::ComputeFullU | Eigen::ComputeFullV;
  }
  if constexpr (std::is_same_v<T, double>) {
    if (std::min(a.rows(), a.cols()) > 16 && decompose_by_halves(a, wanted, blocks)) return;
  }
  const Eigen::JacobiSVD<Matrix<T>, Eigen::HouseholderQRPreconditioner> solver(a, wanted);
  if (solver.info() != Eigen::Success) {
    fill_with_nan<T>(blocks[1]);
    fill_with_nan<double>(blocks[2]);
    return fill_with_nan<T>(blocks[3]);
  }
  vector<double>(blocks[2]) = solver.singularValues();
  if (wanted == 0) return;
  u = solver.matrixU();
  v = solver.matrixV();
}

template <class Value, class Element>
void deliver(const auto& solver, Blocks blocks) {
  if (solver.info() != Eigen::Success) {
    fill_with_nan<Value>(blocks[1]);
    return fill_with_nan<Element>(blocks[2]);
  }
  vector<Value>(blocks[1]) = solver.eigenvalues();
  if (!is_empty(blocks[2])) matrix<Element>(blocks[2]) = solver.eigenvectors();
}

template <class T>
void decompose_hermitian(Blocks blocks) {
  if (is_empty(blocks[0])) return;
  const Matrix<T> a = matrix<T>(blocks[0]);
  const int wanted = is_empty(blocks[2]) ? Eigen::EigenvaluesOnly : Eigen::ComputeEigenvectors;
  deliver<double, T>(Eigen::SelfAdjointEigenSolver<Matrix<T>>(a, wanted), blocks);
}

/// The real solver keeps real eigenvalues real, and the others in exact conjugate pairs.
template <class T>
void decompose_general(Blocks blocks) {
  using Solver = std::conditional_t<std::is_same_v<T, double>, Eigen::EigenSolver<Matrix<double>>,
                                    Eigen::ComplexEigenSolver<Matrix<Complex>>>;
  if (is_empty(blocks[0])) return;
  const Matrix<T> a = matrix<T>(blocks[0]);
  deliver<Complex, Complex>(Solver(a, !is_empty(blocks[2])), blocks);
}

}  // namespace

const Kernel svd{decompose_singular<double>, decompose_singular<Complex>};
const Kernel hermitian_eigen{decompose_hermitian<double>, decompose_hermitian<Complex>};
const Kernel eigen{decompose_general<double>, decompose_general<Complex>};

}  // namespace wick::dense
