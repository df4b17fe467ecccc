// Fourier transforms of several lines side by side, one in each lane.
#pragma once

#include "wick/runtime/host/simd/lanes.h"

namespace wick::simd {

template <class T, int Bytes>
class FourierLoopsFor {
 public:
  static FourierLoops<T> table() { return {L::count, transform}; }

 private:
  using L = Lanes<T, Bytes>;
  using Vector = typename L::Vector;
  using Tables = FourierTables<T>;
  using Pass = typename Tables::Pass;

  /// One complex element of each line.
  struct Point {
    Point operator+(const Point& other) const { return {real + other.real, imag + other.imag}; }
    Point operator-(const Point& other) const { return {real - other.real, imag - other.imag}; }
    Point operator*(T factor) const { return {real * factor, imag * factor}; }
    Point operator*(const std::complex<T>& w) const {
      return {real * w.real() - imag * w.imag(), real * w.imag() + imag * w.real()};
    }
    Point conjugate() const { return {real, -imag}; }
    Point times_i() const { return {-imag, real}; }

    Vector real;
    Vector imag;
  };

  static void transform(const LineTransform<T>& job, const T* const* sources, T* const* targets,
                        void* scratch) {
    auto* const points = static_cast<Point*>(scratch);
    const Tables& tables = job.tables;
    const int64_t half = job.size / 2 + 1;
    const bool in_pairs = tables.length < job.size;
    const T sign = job.is_inverse ? -1 : 1;
    const auto in_order = [](int64_t k) { return k; };
    const auto placed = [places = tables.places.data()](int64_t k) { return places[k]; };

    if (job.form != Form::FromReal) {
      read_complex(points, sources, job.source_step, job.form == Form::ToReal ? half : job.size,
                   sign);
    } else if (in_pairs && job.source_step == 1) {
      read_complex(points, sources, 2, tables.length, 1);
    } else {
      read_real(points, sources, job.source_step, job.size, in_pairs);
    }
    if (job.form == Form::ToReal && in_pairs) {
      const Vector last = points[tables.length].real;
      points[0] = {points[0].real + last, points[0].real - last};
      cross(points, tables, in_order, 1);
    } else if (job.form == Form::ToReal) {
      points[0].imag = Vector{};
      for (int64_t k = 1; k < half; ++k) points[job.size - k] = points[k].conjugate();
    }

    tables.chirp.empty() ? run_passes(points, tables, 0) : convolve(points, tables);

    T scale = job.scale;
    if (job.form == Form::FromReal && in_pairs) {
      const Point first = points[0] * T{2};
      points[0] = {first.real + first.imag, Vector{}};
      points[tables.length] = {first.real - first.imag, Vector{}};
      cross(points, tables, placed, -1);
      scale /= 2;
    }
    const uint32_t* const places = tables.places.data();
    if (job.form != Form::ToReal) {
      write_complex(targets, job.target_step, job.form == Form::FromReal ? half : job.size, points,
                    places, scale, scale * sign);
    } else if (in_pairs && job.target_step == 1) {
      write_complex(targets, 2, tables.length, points, places, scale, scale);
    } else {
      write_real(targets, job.target_step, job.size, points, places, scale, in_pairs);
    }
  }

  /// Between the spectrum of a real line and that of its pairs, taken as complex numbers. Each
  /// frequency but the first mixes with its mirror image.
  static void cross(Point* points, const Tables& tables, const auto& place, T sign) {
    const int64_t length = tables.length;
    const std::complex<T>* const roots = tables.half_roots.data();
    for (int64_t k = 1; 2 * k <= length; ++k) {
      Point& low = points[place(k)];
      Point& high = points[place(length - k)];
      const Point even = low + high.conjugate();
      const Point odd = ((low - high.conjugate()) * roots[k]).times_i() * sign;
      low = even + odd;
      high = (even - odd).conjugate();
    }
  }

  // Between lines in memory and points

  static bool are_neighbours(const T* const* lines, int64_t width) {
    for (int lane = 1; lane < L::count; ++lane) {
      if (lines[lane] != lines[0] + lane * width) return false;
    }
    return true;
  }

  static void read_complex(Point* points, const T* const* given, int64_t step, int64_t count,
                           T sign) {
    constexpr int group = L::per_part / 2;
    const T* lines[L::count];
    std::copy_n(given, L::count, lines);
    int64_t k = 0;
    if (step == 2) {
      for (; k + group <= count; k += group) {
        Vector parts[L::per_part];
        L::load_across(parts, lines, 2 * k);
        unrolled<group>([&](int i) { points[k + i] = {parts[2 * i], parts[2 * i + 1] * sign}; });
      }
    } else if (are_neighbours(lines, 2)) {
      for (; k < count; ++k) {
        const Vector low = L::load(lines[0] + k * step);
        const Vector high = L::load(lines[0] + k * step + L::count);
        points[k] = {L::template unzip<0>(low, high), L::template unzip<1>(low, high) * sign};
      }
    }
    for (; k < count; ++k)
      points[k] = {gather(lines, k * step), gather(lines, k * step + 1) * sign};
  }

  static void read_real(Point* points, const T* const* lines, int64_t step, int64_t count,
                        bool in_pairs) {
    const bool are_packed = are_neighbours(lines, 1);
    const auto read = [&](int64_t k) {
      return are_packed ? L::load(lines[0] + k * step) : gather(lines, k * step);
    };
    for (int64_t k = 0; k < (in_pairs ? count / 2 : count); ++k)
      points[k] = in_pairs ? Point{read(2 * k), read(2 * k + 1)} : Point{read(k), Vector{}};
  }

  static void write_complex(T* const* given, int64_t step, int64_t count, const Point* points,
                            const uint32_t* places, T real_scale, T imag_scale) {
    constexpr int group = L::per_part / 2;
    T* lines[L::count];
    std::copy_n(given, L::count, lines);
    const auto real = [&](int64_t k) { return points[places[k]].real * real_scale; };
    const auto imag = [&](int64_t k) { return points[places[k]].imag * imag_scale; };
    int64_t k = 0;
    if (step == 2) {
      for (; k + group <= count; k += group) {
        Vector parts[L::per_part];
        unrolled<group>([&](int i) {
          parts[2 * i] = real(k + i);
          parts[2 * i + 1] = imag(k + i);
        });
        L::store_across(lines, 2 * k, parts);
      }
    } else if (are_neighbours(lines, 2)) {
      for (; k < count; ++k) {
        const Point point{real(k), imag(k)};
        L::store(lines[0] + k * step, L::template zip<L::count, 0>(point.real, point.imag));
        L::store(lines[0] + k * step + L::count,
                 L::template zip<L::count, 1>(point.real, point.imag));
      }
    }
    for (; k < count; ++k) {
      scatter(lines, k * step, real(k));
      scatter(lines, k * step + 1, imag(k));
    }
  }

  static void write_real(T* const* lines, int64_t step, int64_t count, const Point* points,
                         const uint32_t* places, T scale, bool in_pairs) {
    for (int64_t k = 0; k < count; ++k) {
      const Point& point = points[places[in_pairs ? k / 2 : k]];
      scatter(lines, k * step, (in_pairs && k % 2 == 1 ? point.imag : point.real) * scale);
    }
  }

  static Vector gather(const T* const* lines, int64_t offset) {
    Vector v{};
    unrolled<L::count>([&](int lane) { v[lane] = lines[lane][offset]; });
    return v;
  }

  static void scatter(T* const* lines, int64_t offset, Vector v) {
    unrolled<L::count>([&](int lane) { lines[lane][offset] = v[lane]; });
  }

  // The forward complex transform

  /// Bluestein's method: the transform is a convolution with a chirp, done at a longer length.
  static void convolve(Point* points, const Tables& tables) {
    const auto padded = static_cast<int64_t>(tables.filter.size());
    const uint32_t* const places = tables.filter_places.data();
    Point* const other = points + padded;
    for (int64_t k = 0; k < padded; ++k)
      points[k] = k < tables.length ? points[k] * tables.chirp[k] : Point{Vector{}, Vector{}};
    run_passes(points, tables, 0);
    for (int64_t k = 0; k < padded; ++k)
      other[k] = (points[places[k]] * tables.filter[k]).conjugate();
    run_passes(other, tables, 0);
    for (int64_t k = 0; k < tables.length; ++k)
      points[k] = other[places[k]].conjugate() * tables.chirp[k];
  }

  /// All from `first` on, for one span of that pass. A part that fits the cache is finished first.
  static void run_passes(Point* points, const Tables& tables, size_t first) {
    constexpr int64_t cached_points = 16384 / sizeof(Point);
    if (first == tables.passes.size()) return;
    const int64_t count = tables.passes[first].span;
    if (count <= cached_points) {
      for (size_t i = first; i < tables.passes.size(); ++i) run(tables.passes[i], points, count);
      return;
    }
    run(tables.passes[first], points, count);
    for (int64_t start = 0; start < count; start += count / tables.passes[first].radix)
      run_passes(points + start, tables, first + 1);
  }

  static void run(const Pass& pass, Point* points, int64_t count) {
    switch (pass.radix) {
      case 2: return run<2>(pass, points, count);
      case 3: return run<3>(pass, points, count);
      case 4: return run<4>(pass, points, count);
      case 5: return run<5>(pass, points, count);
      case 7: return run<7>(pass, points, count);
      case 8: return run<8>(pass, points, count);
      default: return run<11>(pass, points, count);
    }
  }

  template <int Radix>
  [[gnu::noinline, gnu::flatten]] static void run(const Pass& pass, Point* points, int64_t count) {
    const int64_t part = pass.span / Radix;
    const std::complex<T>* const unit = pass.unit.data();
    for (Point* start = points; start < points + count; start += part * Radix) {
      butterfly<Radix>(start, part, unit, [&](int k, const Point& y) { start[k * part] = y; });
      const std::complex<T>* twiddles = pass.twiddles.data();
      for (Point* at = start + 1; at < start + part; ++at) {
        twiddles += Radix - 1;
        butterfly<Radix>(at, part, unit, [&](int k, const Point& y) {
          at[k * part] = k == 0 ? y : y * twiddles[k - 1];
        });
      }
    }
  }

  /// The transform of `Radix` points, which are all read before the first is written.
  template <int Radix>
  [[gnu::always_inline]] static void butterfly(const Point* x, int64_t step,
                                               const std::complex<T>* unit, const auto& write) {
    constexpr int half = Radix / 2;
    Point sums[half];
    Point gaps[half];
    if constexpr (Radix % 2 == 0) {
      unrolled<half>([&](int j) {
        sums[j] = x[j * step] + x[(j + half) * step];
        gaps[j] = x[j * step] - x[(j + half) * step];
      });
    }
    if constexpr (Radix == 2) {
      write(0, sums[0]);
      write(1, gaps[0]);
    } else if constexpr (Radix == 4) {
      write(0, sums[0] + sums[1]);
      write(1, gaps[0] - gaps[1].times_i());
      write(2, sums[0] - sums[1]);
      write(3, gaps[0] + gaps[1].times_i());
    } else if constexpr (Radix == 8) {
      butterfly<4>(sums, 1, unit, [&](int k, const Point& y) { write(2 * k, y); });
      gaps[1] = (gaps[1] - gaps[1].times_i()) * unit[1].real();
      gaps[2] = {gaps[2].imag, -gaps[2].real};
      gaps[3] = (gaps[3] + gaps[3].times_i()) * unit[3].real();
      butterfly<4>(gaps, 1, unit, [&](int k, const Point& y) { write(2 * k + 1, y); });
    } else {
      // Outputs k and Radix - k share their cosine terms, and their sine terms but for the sign.
      const Point first = x[0];
      Point total = first;
      unrolled<half>([&](int j) {
        sums[j] = x[(j + 1) * step] + x[(Radix - 1 - j) * step];
        gaps[j] = x[(j + 1) * step] - x[(Radix - 1 - j) * step];
        total = total + sums[j];
      });
      write(0, total);
#pragma GCC unroll 5
      for (int k = 1; k <= half; ++k) {
        Point cosines = first + sums[0] * unit[k].real();
        Point sines = gaps[0] * unit[k].imag();
#pragma GCC unroll 5
        for (int j = 1; j < half; ++j) {
          cosines = cosines + sums[j] * unit[(j + 1) * k % Radix].real();
          sines = sines + gaps[j] * unit[(j + 1) * k % Radix].imag();
        }
        write(k, cosines + sines.times_i());
        write(Radix - k, cosines - sines.times_i());
      }
    }
  }
};

}  // namespace wick::simd
