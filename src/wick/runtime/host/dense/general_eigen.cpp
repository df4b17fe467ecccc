// The eigenvalues of any square matrix, through Eigen. It is slow to compile, so this includes
// nothing else.
#include <Eigen/Eigenvalues>
#include <limits>
#include <type_traits>

#include "wick/runtime/host/dense/kernels.h"

namespace wick::dense {
namespace {

using Complex = std::complex<double>;

template <class T>
using Dynamic = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

template <class T>
Eigen::Map<Dynamic<T>> mapped(const Block& block) {
  return {static_cast<T*>(block.data), block.rows, block.columns};
}

/// The real solver keeps real eigenvalues real, and the others in exact conjugate pairs.
template <class T>
void decompose(Blocks blocks) {
  using Solver = std::conditional_t<std::is_same_v<T, double>, Eigen::EigenSolver<Dynamic<double>>,
                                    Eigen::ComplexEigenSolver<Dynamic<Complex>>>;
  if (blocks[0].rows == 0) return;
  const Dynamic<T> a = mapped<T>(blocks[0]);
  auto values = mapped<Complex>(blocks[1]);
  auto vectors = mapped<Complex>(blocks[2]);
  const Solver solver(a, vectors.size() > 0);
  if (solver.info() != Eigen::Success) {
    values.setConstant(std::numeric_limits<double>::quiet_NaN());
    vectors.setConstant(std::numeric_limits<double>::quiet_NaN());
    return;
  }
  values = solver.eigenvalues();
  if (vectors.size() > 0) vectors = solver.eigenvectors();
}

}  // namespace

const Kernel eigen{nullptr, decompose<double>, decompose<Complex>};

}  // namespace wick::dense
