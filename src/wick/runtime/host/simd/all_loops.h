// All the loops for one width of vector.
#pragma once

#include "wick/runtime/host/simd/fourier_loops.h"
#include "wick/runtime/host/simd/matrix_loops.h"

namespace wick::simd {

template <int Bytes>
Loops loops_for() {
  return {FourierLoopsFor<float, Bytes>::table(), FourierLoopsFor<double, Bytes>::table(),
          MatrixLoopsFor<float, Bytes>::table(), MatrixLoopsFor<double, Bytes>::table(),
          MatrixLoopsFor<std::complex<double>, Bytes>::table()};
}

}  // namespace wick::simd
