// Discrete Fourier transforms of any length, in O(n log n).
#include <array>
#include <bit>
#include <complex>
#include <map>
#include <mutex>
#include <numbers>

#include "wick/platform/fork.h"
#include "wick/runtime/host/arrays.h"

namespace wick::runtime {
namespace {

/// One complex element of each of several rows, which are transformed side by side.
template <class T>
struct Point {
  using Lanes [[gnu::vector_size(16)]] = T;
  static constexpr int64_t lanes = sizeof(Lanes) / sizeof(T);

  Point operator+(const Point& other) const { return {real + other.real, imag + other.imag}; }
  Point operator-(const Point& other) const { return {real - other.real, imag - other.imag}; }
  Point operator*(T factor) const { return {real * factor, imag * factor}; }
  Point operator*(std::complex<T> w) const {
    return {real * w.real() - imag * w.imag(), real * w.imag() + imag * w.real()};
  }
  Point conjugate() const { return {real, -imag}; }
  Point times_i() const { return {-imag, real}; }

  Lanes real;
  Lanes imag;
};

/// exp(-2 pi i k / n)
template <class T>
std::complex<T> root_of_unity(int64_t k, int64_t n) {
  return std::complex<T>(
      std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n)));
}

/// The transform of one length. It is immutable, so threads share it.
template <class T>
class Transform {
 public:
  using Points = std::vector<Point<T>>;

  explicit Transform(int64_t length) : length_(length) {
    if (!choose_passes(length)) prepare_chirp();
    for (int64_t k = 0; k <= length; ++k) half_roots_.push_back(root_of_unity<T>(k, 2 * length));
  }

  static std::shared_ptr<const Transform> of_length(int64_t length) {
    static ForkSafeMutex mutex;
    static std::map<int64_t, std::shared_ptr<const Transform>> recent;
    const std::scoped_lock lock(mutex);
    if (recent.size() >= 16 && !recent.contains(length)) recent.clear();
    std::shared_ptr<const Transform>& transform = recent[length];
    if (!transform) transform = std::make_shared<Transform>(length);
    return transform;
  }

  void apply(Points& data, Points& spare) const {
    if (chirp_.empty()) return run_passes(data, spare);
    // Bluestein's method: the transform is a convolution with a chirp, done at a longer length.
    for (int64_t k = 0; k < length_; ++k) data[k] = data[k] * chirp_[k];
    data.resize(filter_.size());
    run_passes(data, spare);
    for (size_t k = 0; k < data.size(); ++k) data[k] = (data[k] * filter_[k]).conjugate();
    run_passes(data, spare);
    data.resize(length_);
    for (int64_t k = 0; k < length_; ++k) data[k] = data[k].conjugate() * chirp_[k];
  }

  /// Element `k` for real rows of twice the length, from the transform of their adjacent pairs.
  Point<T> untangle(const Points& data, int64_t k) const {
    const Point<T> ahead = data[k == length_ ? 0 : k];
    const Point<T> behind = data[k == 0 ? 0 : length_ - k].conjugate();
    return (ahead + behind + (behind - ahead).times_i() * half_roots_[k]) * T{0.5};
  }

 private:
  struct Pass {
    int64_t radix;
    void (Transform::*run)(const Points&, Points&, int64_t) const;
  };

  /// False if the length has a large prime factor.
  bool choose_passes(int64_t length) {
    constexpr std::array<Pass, 6> choices{{{4, &Transform::pass<4>},
                                           {2, &Transform::pass<2>},
                                           {3, &Transform::pass<3>},
                                           {5, &Transform::pass<5>},
                                           {7, &Transform::pass<7>},
                                           {11, &Transform::pass<11>}}};
    passes_.clear();
    int64_t rest = length;
    for (const Pass& choice : choices) {
      for (; rest % choice.radix == 0; rest /= choice.radix) passes_.push_back(choice);
    }
    for (int64_t k = 0; rest == 1 && k < length; ++k) roots_.push_back(root_of_unity<T>(k, length));
    return rest == 1;
  }

  void prepare_chirp() {
    const auto padded = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length_ - 1));
    choose_passes(padded);
    Points kernel(padded);
    for (int64_t k = 0; k < length_; ++k) {
      const std::complex<T> w =
          chirp_.emplace_back(root_of_unity<T>(k * k % (2 * length_), 2 * length_));
      using Lanes = typename Point<T>::Lanes;
      kernel[k] = kernel[(padded - k) % padded] = Point<T>{Lanes{w.real()}, Lanes{-w.imag()}};
    }
    Points spare;
    run_passes(kernel, spare);
    for (const Point<T>& point : kernel)
      filter_.push_back(std::complex<T>(point.real[0], point.imag[0]) / static_cast<T>(padded));
  }

  /// Stockham's form, in which each pass also sorts, so that no bit reversal is left to do.
  void run_passes(Points& data, Points& spare) const {
    spare.resize(data.size());
    int64_t stride = 1;
    for (const Pass& step : passes_) {
      (this->*step.run)(data, spare, stride);
      data.swap(spare);
      stride *= step.radix;
    }
  }

  template <int Radix>
  void pass(const Points& from, Points& to, int64_t stride) const {
    const int64_t part = std::ssize(from) / Radix;
    std::array<std::complex<T>, Radix> unit;
    std::array<std::complex<T>, Radix> twiddles;
    for (int k = 0; k < Radix; ++k) unit[k] = roots_[k * part];
    for (int64_t start = 0; start < part; start += stride) {
      for (int k = 0; k < Radix; ++k) twiddles[k] = roots_[k * start];
      const Point<T>* const in = &from[start];
      Point<T>* const out = &to[start * Radix];
      for (int64_t i = 0; i < stride; ++i) {
        butterfly<Radix>([&](int j) { return in[i + j * part]; }, unit,
                         [&](int k, const Point<T>& value) {
                           out[i + k * stride] = k == 0 ? value : value * twiddles[k];
                         });
      }
    }
  }

  /// The transform of `Radix` points, whose roots of unity are `unit`.
  template <int Radix>
  static void butterfly(const auto& read, const std::array<std::complex<T>, Radix>& unit,
                        const auto& write) {
    const Point<T> first = read(0);
    if constexpr (Radix == 2) {
      const Point<T> second = read(1);
      write(0, first + second);
      write(1, first - second);
    } else if constexpr (Radix == 4) {
      const Point<T> even_sum = first + read(2);
      const Point<T> even_gap = first - read(2);
      const Point<T> odd_sum = read(1) + read(3);
      const Point<T> odd_gap = (read(3) - read(1)).times_i();
      write(0, even_sum + odd_sum);
      write(1, even_gap + odd_gap);
      write(2, even_sum - odd_sum);
      write(3, even_gap - odd_gap);
    } else {
      // Outputs k and Radix - k share their cosine terms, and their sine terms but for the sign.
      constexpr int half = Radix / 2;
      std::array<Point<T>, half> sums;
      std::array<Point<T>, half> gaps;
      Point<T> total = first;
      for (int j = 0; j < half; ++j) {
        sums[j] = read(j + 1) + read(Radix - 1 - j);
        gaps[j] = read(j + 1) - read(Radix - 1 - j);
        total = total + sums[j];
      }
      write(0, total);
      for (int k = 1; k <= half; ++k) {
        Point<T> cosines = first + sums[0] * unit[k].real();
        Point<T> sines = gaps[0] * unit[k].imag();
        for (int j = 1; j < half; ++j) {
          cosines = cosines + sums[j] * unit[(j + 1) * k % Radix].real();
          sines = sines + gaps[j] * unit[(j + 1) * k % Radix].imag();
        }
        write(k, cosines + sines.times_i());
        write(Radix - k, cosines - sines.times_i());
      }
    }
  }

  int64_t length_;
  std::vector<Pass> passes_;
  std::vector<std::complex<T>> roots_;
  std::vector<std::complex<T>> half_roots_;
  std::vector<std::complex<T>> chirp_;
  std::vector<std::complex<T>> filter_;
};

template <class T>
void transform_rows(HostCall& call) {
  constexpr int64_t lanes = Point<T>::lanes;
  const HostArray result = call.result(0);
  const int64_t rows = batch_count(result, 2);
  if (rows == 0) return;
  const int64_t width = call.inputs[0].numel() / rows;
  const int64_t outputs = result.shape.end()[-2];
  const bool is_real = call.inputs[0].shape.size() < result.shape.size();
  const bool in_pairs = width % 2 == 0;
  const int64_t length = in_pairs ? width / 2 : width;
  const std::shared_ptr transform = Transform<T>::of_length(length);
  const T* const input = elements_of<const T>(call.inputs[0]).data();
  std::complex<T>* const output = elements_of<std::complex<T>>(result).data();

  const int64_t cycles = 10 * length * std::bit_width<uint64_t>(length);
  share_out((rows + lanes - 1) / lanes, cycles, [&](int64_t begin, int64_t end) {
    std::vector<Point<T>> data(length);
    std::vector<Point<T>> spare;
    for (int64_t block = begin; block < end; ++block) {
      // Lanes past the last row repeat it.
      const auto row = [&](int64_t lane) { return std::min(block * lanes + lane, rows - 1); };
      for (int64_t k = 0; k < length; ++k) {
        Point<T> point{};
        for (int64_t lane = 0; lane < lanes; ++lane) {
          const T* const source = input + row(lane) * width;
          point.real[lane] = source[in_pairs ? 2 * k : k];
          point.imag[lane] = in_pairs ? source[2 * k + 1] : 0;
        }
        data[k] = point;
      }
      transform->apply(data, spare);
      for (int64_t k = 0; k < outputs; ++k) {
        const Point<T> point = is_real && in_pairs ? transform->untangle(data, k) : data[k];
        for (int64_t lane = 0; lane < lanes; ++lane)
          output[row(lane) * outputs + k] = {point.real[lane], point.imag[lane]};
      }
    }
  });
}

}  // namespace

Routines fourier_routines() {
  return {{"fft", [](HostCall& call) {
             call.inputs[0].dtype == DType::Float32 ? transform_rows<float>(call)
                                                    : transform_rows<double>(call);
           }}};
}

}  // namespace wick::runtime
