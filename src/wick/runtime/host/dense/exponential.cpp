// The exponential of a matrix.
#include "wick/runtime/host/dense/matrix.h"

namespace wick::dense {
namespace {

/// For contiguous matrices. The result may be an operand.
template <class T>
void multiply(const View<T>& to, const View<T>& a, const View<T>& b, const View<T>& spare) {
  const int64_t area = to.rows * to.columns;
  std::fill_n(spare.data, area, T{});
  subtract_product(spare, a, b);
  for (int64_t i = 0; i < area; ++i) to.data[i] = T{} - spare.data[i];
}

/// Halves the matrix until a short Taylor series is exact, and squares the sum as often.
template <class T>
void exponentiate(Blocks blocks) {
  const View<T> given = view<T>(blocks[0]);
  const View<T> sum = view<T>(blocks[1]);
  const int64_t size = given.rows;
  double bound = 0;
  for (int64_t j = 0; j < size; ++j) {
    double total = 0;
    for (int64_t i = 0; i < size; ++i) total += std::abs(given(i, j));
    bound = std::max(bound, total);
  }
  const int halvings = std::isfinite(bound) && bound >= 0.5 ? std::ilogb(bound) + 2 : 0;
  const int64_t area = size * size;
  const Scratch<T> memory(5 * area);
  // The first four powers, and room for a product.
  const auto power = [&](int k) {
    return View<T>{memory.data() + (k - 1) * area, size, size, size};
  };
  const View<T> spare = power(5);
  const double scale = std::ldexp(1.0, -halvings);
  for (int64_t i = 0; i < area; ++i) power(1).data[i] = given.data[i] * scale;
  for (int k = 2; k <= 4; ++k) multiply(power(k), power(k - 1), power(1), spare);
  // Horner's rule in the fourth power takes 16 terms in three more products.
  std::array<double, 16> terms{1};
  for (int k = 1; k < std::ssize(terms); ++k) terms[k] = terms[k - 1] / k;
  fill(sum, T{});
  for (int first = 12; first >= 0; first -= 4) {
    if (first < 12) multiply(sum, power(4), sum, spare);
    for (int k = 3; k > 0; --k) {
      for (int64_t i = 0; i < area; ++i) sum.data[i] += power(k).data[i] * terms[first + k];
    }
    for (int64_t i = 0; i < size; ++i) sum(i, i) += terms[first];
  }
  for (int k = 0; k < halvings; ++k) multiply(sum, sum, sum, spare);
}

}  // namespace

const Kernel exponential{nullptr, exponentiate<double>, exponentiate<Complex>};

}  // namespace wick::dense
