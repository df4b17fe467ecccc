// Householder's reflectors, H = I - factor u u'. Column k of a matrix holds the kth u below its
// diagonal, where u is 1, and Q is their product.
#pragma once

#include "wick/runtime/host/dense/matrix.h"

namespace wick::dense {

template <class T>
struct Reflectors {
  /// Finds the one whose adjoint turns `x` into a real first element and zeros. Leaves that element
  /// and the rest of u in `x`, and returns the factor.
  static T make(T* x, int64_t size);

  /// QR in place, with a factor for each element of the diagonal.
  static void triangulate(const View<T>& a, T* factors);

  /// C = Q C, or the same with Q's adjoint.
  void apply(const View<T>& c, bool is_adjoint) const;
  /// The first columns of Q, at least one for each reflector.
  void form(const View<T>& q) const;

  /// With as many columns as there are reflectors.
  View<T> vectors;
  const T* factors;
};

extern template struct Reflectors<float>;
extern template struct Reflectors<double>;
extern template struct Reflectors<Complex>;

}  // namespace wick::dense
