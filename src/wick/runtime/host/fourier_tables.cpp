#include "wick/runtime/host/fourier_tables.h"

#include <bit>
#include <map>
#include <numbers>
#include <numeric>

#include "wick/base/error.h"
#include "wick/platform/fork.h"
#include "wick/runtime/host/scratch.h"

namespace wick::runtime {
namespace {

using simd::FourierTables;

/// Adds the passes and the places, unless the length has a large prime factor.
template <class T>
bool choose_passes(FourierTables<T>& tables, int64_t length) {
  std::vector<int64_t> radices;
  int64_t rest = length;
  for (const int64_t radix : {11, 7, 5, 3, 8, 4, 2}) {
    // Two passes of 4 beat one of 8 and one of 2.
    for (; rest % radix == 0 && !(radix == 8 && rest == 16); rest /= radix)
      radices.push_back(radix);
  }
  if (rest != 1) return false;
  tables.places = {0};
  int64_t span = length;
  for (const int64_t radix : radices) {
    auto& pass = tables.passes.emplace_back();
    pass.radix = radix;
    pass.span = span;
    span /= radix;
    for (int64_t k = 0; k < radix; ++k) pass.unit.emplace_back(root_of_unity(k, radix));
    for (int64_t j = 0; j < span; ++j) {
      for (int64_t k = 1; k < radix; ++k)
        pass.twiddles.emplace_back(root_of_unity(j * k, pass.span));
    }
    // Each pass sorts by the next digit of the frequency.
    const size_t known = tables.places.size();
    for (size_t k = known; k < known * radix; ++k)
      tables.places.push_back(tables.places[k - known] + span);
  }
  return true;
}

/// The transform of one line whose length has only small factors.
void transform_in_place(std::vector<std::complex<double>>& line, double scale) {
  FourierTables<double> tables{std::ssize(line)};
  choose_passes(tables, tables.length);
  const auto& loops = std::get<simd::FourierLoops<double>>(simd::chosen_loops());
  const std::vector<double*> lines(loops.lanes, reinterpret_cast<double*>(line.data()));
  const Scratch<double> scratch(2 * loops.lanes * tables.length);
  loops.transform({tables, simd::Form::Complex, tables.length, false, scale, 2, 2}, lines.data(),
                  lines.data(), scratch.data());
}

template <class T>
void prepare_chirp(FourierTables<T>& tables) {
  const int64_t length = tables.length;
  const auto power = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length - 1));
  int64_t padded = power;
  for (const int64_t shorter : {power / 4 * 3, power / 8 * 5}) {
    if (shorter >= 2 * length - 1) padded = shorter;
  }
  choose_passes(tables, padded);
  tables.filter_places = std::exchange(tables.places, std::vector<uint32_t>(length));
  std::iota(tables.places.begin(), tables.places.end(), 0);
  std::vector<std::complex<double>> filter(padded);
  for (int64_t k = 0; k < length; ++k) {
    const std::complex<double> w = root_of_unity(k * k % (2 * length), 2 * length);
    tables.chirp.emplace_back(w);
    filter[k] = filter[(padded - k) % padded] = std::conj(w);
  }
  transform_in_place(filter, 1 / static_cast<double>(padded));
  for (const std::complex<double> each : filter) tables.filter.emplace_back(each);
}

template <class T>
FourierTables<T> make_tables(int64_t length) {
  check<UnsupportedError>(length <= 1 << 30, "cannot transform {} points at once", length);
  FourierTables<T> tables{length};
  if (!choose_passes(tables, length)) prepare_chirp(tables);
  tables.places.push_back(length);
  for (int64_t k = 0; 2 * k <= length; ++k)
    tables.half_roots.emplace_back(root_of_unity(k, 2 * length));
  return tables;
}

}  // namespace

std::complex<double> root_of_unity(int64_t k, int64_t n) {
  // Whole quarter turns are exact, and what is left is small, as is its rounding error.
  const int64_t quarters = (4 * k + n / 2) / n;
  const double rest = static_cast<double>(4 * k - quarters * n) / static_cast<double>(n);
  std::complex<double> root = std::polar(1.0, -std::numbers::pi / 2 * rest);
  for (int64_t i = 0; i < quarters; ++i) root = {root.imag(), -root.real()};
  return root;
}

template <class T>
std::shared_ptr<const FourierTables<T>> fourier_tables(int64_t length) {
  static ForkSafeMutex mutex;
  static std::map<int64_t, std::shared_ptr<const FourierTables<T>>> recent;
  const std::scoped_lock lock(mutex);
  if (recent.size() >= 16 && !recent.contains(length)) recent.clear();
  std::shared_ptr<const FourierTables<T>>& tables = recent[length];
  if (!tables) tables = std::make_shared<FourierTables<T>>(make_tables<T>(length));
  return tables;
}

template std::shared_ptr<const FourierTables<float>> fourier_tables(int64_t);
template std::shared_ptr<const FourierTables<double>> fourier_tables(int64_t);

}  // namespace wick::runtime
