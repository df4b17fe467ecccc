// Blocks as Eigen's matrices.
#pragma once

#include <Eigen/Core>
#include <complex>

#include "wick/runtime/host/dense.h"

namespace wick::dense {

using Complex = std::complex<double>;

template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

template <class T>
Eigen::Map<Matrix<T>> matrix(const Block& block) {
  return {static_cast<T*>(block.data), block.rows, block.columns};
}

template <class T>
Eigen::Map<Eigen::Vector<T, Eigen::Dynamic>> vector(const Block& block) {
  return {static_cast<T*>(block.data), block.rows};
}

}  // namespace wick::dense
