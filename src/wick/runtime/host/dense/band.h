// The QR iteration on a real matrix of two or three diagonals.
#pragma once

#include <cstdint>

#include "wick/runtime/host/simd/loops.h"

namespace wick::dense {

/// The rotations that columns of vectors have yet to undergo.
template <class Real>
struct Rotations {
  simd::Rotation<Real>* data;
  int64_t count = 0;
};

/// It works in double, until the matrix is diagonal to the precision of `Real`. The largest element
/// must be near 1.
template <class Real>
class Band {
 public:
  enum class Kind : uint8_t { Symmetric, Upper };

  /// It changes both arrays. The second has `size - 1` numbers.
  Band(Kind kind, double* diagonal, double* beside, int64_t size);

  /// Makes whole sweeps, while the lists have room for them. A symmetric matrix fills only `right`.
  /// `room` must be at least the size.
  void advance(Rotations<Real>& left, Rotations<Real>& right, int64_t room);

  bool is_diagonal() const { return last_ <= 0; }
  bool has_failed() const { return sweeps_left_ == 0; }

 private:
  bool splits_after(int64_t k);
  void sweep_symmetric(int64_t first, Rotations<Real>& both);
  void sweep_upper(int64_t first, Rotations<Real>& left, Rotations<Real>& right);
  void sweep_without_shift(int64_t first, Rotations<Real>& left, Rotations<Real>& right);

  Kind kind_;
  double* diagonal_;
  double* beside_;
  /// All after this row is finished.
  int64_t last_;
  int64_t sweeps_left_;
  /// What counts as zero wherever it stands.
  double floor_ = 0;
};

extern template class Band<float>;
extern template class Band<double>;

}  // namespace wick::dense
