// The passes and the roots of unity of a Fourier transform.
#pragma once

#include <memory>

#include "wick/runtime/host/simd/loops.h"

namespace wick::runtime {

/// exp(-2 pi i k / n), for k from 0 to n.
std::complex<double> root_of_unity(int64_t k, int64_t n);

/// For float and double. Those of recent lengths are kept.
template <class T>
std::shared_ptr<const simd::FourierTables<T>> fourier_tables(int64_t length);

}  // namespace wick::runtime
