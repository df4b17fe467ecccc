// Discrete Fourier transforms of any length, along any dimensions of an array.
#include <bit>
#include <cmath>

#include "wick/runtime/host/arrays.h"
#include "wick/runtime/host/fourier_tables.h"
#include "wick/runtime/host/scratch.h"

namespace wick::runtime {
namespace {

using simd::Form;

/// Its steps count real numbers.
struct Axis {
  int64_t size;
  int64_t source_step;
  int64_t target_step;
  bool is_transformed = false;
};

/// The lines along one axis, which lie at each index of the others.
template <class T>
struct Lines {
  int64_t count() const {
    int64_t product = 1;
    for (const Axis& axis : others) product *= axis.size;
    return product;
  }

  std::pair<const T*, T*> operator[](int64_t line) const {
    std::pair<const T*, T*> starts{source, target};
    for (size_t i = others.size(); i-- > 0;) {
      const int64_t position = i == 0 ? line : line % others[i].size;
      starts.first += position * others[i].source_step;
      starts.second += position * others[i].target_step;
      if (i > 0) line /= others[i].size;
    }
    return starts;
  }

  const T* source;
  T* target;
  Axis along;
  std::vector<Axis> others;
};

template <class T>
const simd::FourierLoops<T>& loops() {
  return std::get<simd::FourierLoops<T>>(simd::chosen_loops());
}

template <class T>
void transform_side_by_side(const Lines<T>& lines, Form form, bool is_inverse, T scale) {
  const Axis& along = lines.along;
  const bool in_pairs = form != Form::Complex && along.size % 2 == 0;
  const std::shared_ptr tables = fourier_tables<T>(in_pairs ? along.size / 2 : along.size);
  const simd::LineTransform<T> job{
      *tables, form, along.size, is_inverse, scale, along.source_step, along.target_step};
  const int64_t lanes = loops<T>().lanes;
  const int64_t count = lines.count();
  const int64_t points = std::max(std::ssize(tables->places), 2 * std::ssize(tables->filter));
  const int64_t cycles = 100 + 2 * points * std::bit_width<uint64_t>(points);
  share_out((count + lanes - 1) / lanes, cycles, [&](int64_t begin, int64_t end) {
    const Scratch<T> scratch(2 * lanes * points);
    const Scratch<const T*> sources(lanes);
    const Scratch<T*> targets(lanes);
    for (int64_t group = begin; group < end; ++group) {
      // Lanes past the last line repeat it.
      for (int64_t lane = 0; lane < lanes; ++lane)
        std::tie(sources[lane], targets[lane]) = lines[std::min(group * lanes + lane, count - 1)];
      loops<T>().transform(job, sources.data(), targets.data(), scratch.data());
    }
  });
}

/// Multiplies element (i, j) by the root of unity with the exponent i j and the order rows columns.
template <class T>
void twist(std::complex<T>* matrix, int64_t rows, int64_t columns, bool is_inverse) {
  const auto root = [&](int64_t k, int64_t n) { return root_of_unity(is_inverse ? n - k : k, n); };
  std::vector<std::complex<double>> coarse(rows);
  std::vector<std::complex<double>> fine(columns);
  for (int64_t i = 0; i < rows; ++i) coarse[i] = root(i, rows);
  for (int64_t j = 0; j < columns; ++j) fine[j] = root(j, rows * columns);
  share_out(rows, 8 * columns, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      for (int64_t j = 0, high = 0, low = 0; j < columns; ++j) {
        matrix[i * columns + j] *= std::complex<T>(coarse[high] * fine[low]);
        low += i;
        if (low < columns) continue;
        low -= columns;
        ++high;
      }
    }
  });
}

/// Folds each line into a matrix, no taller than wide, whose columns and rows fill the lanes.
template <class T>
void transform_folded(const Lines<T>& lines, int64_t rows, Form form, bool is_inverse, T scale) {
  const Axis& along = lines.along;
  const int64_t size = along.size;
  const int64_t columns = size / rows;
  const Scratch<T> signal(2 * size);
  const Scratch<T> spectrum(2 * size);
  auto* const matrix = reinterpret_cast<std::complex<T>*>(signal.data());
  for (int64_t line = 0; line < lines.count(); ++line) {
    const std::pair<const T*, T*> starts = lines[line];
    share_out(size, 2, [&](int64_t begin, int64_t end) {
      for (int64_t k = begin; k < end; ++k) {
        const bool is_mirrored = form == Form::ToReal && 2 * k > size;
        const bool is_real =
            form == Form::FromReal || (form == Form::ToReal && (k == 0 || 2 * k == size));
        const T* const x = starts.first + (is_mirrored ? size - k : k) * along.source_step;
        matrix[k] = {x[0], is_real ? 0 : is_mirrored ? -x[1] : x[1]};
      }
    });
    transform_side_by_side<T>(
        {signal.data(), signal.data(), {rows, 2 * columns, 2 * columns}, {{columns, 2, 2}}},
        Form::Complex, is_inverse, 1);
    twist(matrix, rows, columns, is_inverse);
    transform_side_by_side<T>(
        {signal.data(), spectrum.data(), {columns, 2, 2 * rows}, {{rows, 2 * columns, 2}}},
        Form::Complex, is_inverse, scale);
    if (form == Form::FromReal && size % 2 == 0) spectrum[size + 1] = 0;
    share_out(form == Form::FromReal ? size / 2 + 1 : size, 2, [&](int64_t begin, int64_t end) {
      for (int64_t k = begin; k < end; ++k) {
        T* const y = starts.second + k * along.target_step;
        y[0] = spectrum[2 * k];
        if (form != Form::ToReal) y[1] = spectrum[2 * k + 1];
      }
    });
  }
}

template <class T>
void transform(const Lines<T>& lines, Form form, bool is_inverse, T scale) {
  constexpr int64_t least_to_fold = 8192;
  const int64_t size = lines.along.size;
  if (size >= least_to_fold && 2 * lines.count() <= loops<T>().lanes) {
    for (auto rows = static_cast<int64_t>(std::sqrt(size)); rows >= 4; --rows) {
      if (size % rows == 0) return transform_folded(lines, rows, form, is_inverse, scale);
    }
  }
  transform_side_by_side(lines, form, is_inverse, scale);
}

/// Completes the spectrum of a real signal: the opposite frequency has the conjugate.
template <class T>
void mirror(const Lines<T>& lines) {
  const int64_t size = lines.along.size;
  const int64_t step = lines.along.target_step;
  share_out(lines.count(), 30 + size, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      T* to = lines.target;
      const T* from = lines.target;
      int64_t rest = line;
      for (auto axis = lines.others.rbegin(); axis != lines.others.rend(); ++axis) {
        const int64_t position = rest % axis->size;
        rest /= axis->size;
        to += position * axis->target_step;
        from += (axis->is_transformed && position > 0 ? axis->size - position : position) *
                axis->target_step;
      }
      for (int64_t k = size / 2 + 1; k < size; ++k) {
        using Pair = std::complex<T>;
        *reinterpret_cast<Pair*>(to + k * step) =
            std::conj(*reinterpret_cast<const Pair*>(from + (size - k) * step));
      }
    }
  });
}

/// Of a contiguous array, in real numbers.
int64_t step_of(const HostArray& array, size_t dim) {
  int64_t step = 1;
  while (++dim < array.shape.size()) step *= array.shape[dim];
  return step;
}

/// The attributes are the result's dimension for each of the input's, the input's dimensions to
/// transform, whether to invert, and the power of the root of the count to divide by. If one side
/// is real, the last of those dimensions is the halved one; a real result has no other.
template <class T>
void transform_array(HostCall& call) {
  const HostArray& input = call.inputs[0];
  const HostArray result = call.result(0);
  if (result.numel() == 0) return;
  const Attribute::List& places = call.attributes[0].list();
  const Attribute::List& dims = call.attributes[1].list();
  const bool is_inverse = call.attributes[2].number().value() != 0;
  const Form form = input.shape.size() == places.size()    ? Form::FromReal
                    : result.shape.size() == places.size() ? Form::ToReal
                                                           : Form::Complex;
  std::vector<Axis> axes;
  for (size_t dim = 0; dim < places.size(); ++dim) {
    const size_t place = places[dim].number().value();
    axes.push_back({form == Form::ToReal ? result.shape[place] : input.shape[dim],
                    step_of(input, dim), step_of(result, place)});
  }
  double count = 1;
  for (const Attribute& dim : dims) {
    Axis& axis = axes[dim.number().value()];
    axis.is_transformed = true;
    count *= static_cast<double>(axis.size);
  }
  const auto scale = static_cast<T>(
      std::pow(count, -0.5 * static_cast<double>(call.attributes[3].number().value())));

  T* const target = static_cast<T*>(result.data);
  const auto lines_along = [&](size_t dim, const T* source) {
    Lines<T> lines{source, target, axes[dim]};
    for (size_t other = 0; other < axes.size(); ++other) {
      if (other != dim && axes[other].size > 1) lines.others.push_back(axes[other]);
    }
    std::ranges::sort(lines.others, std::greater{}, &Axis::source_step);
    return lines;
  };
  // The first pass reads the input, and the others work in place. The last one scales.
  const size_t last = dims.back().number().value();
  const Lines<T> first = lines_along(last, static_cast<const T*>(input.data));
  transform<T>(first, form, is_inverse, dims.size() == 1 ? scale : 1);
  if (form == Form::FromReal) axes[last].size = axes[last].size / 2 + 1;
  for (Axis& axis : axes) axis.source_step = axis.target_step;
  for (size_t i = dims.size() - 1; i-- > 0;) {
    transform<T>(lines_along(dims[i].number().value(), target), Form::Complex, is_inverse,
                 i == 0 ? scale : 1);
  }
  if (result.shape[places[last].number().value()] > axes[last].size) mirror(first);
}

}  // namespace

Routines fourier_routines() {
  return {{"fft", [](HostCall& call) {
             call.inputs[0].dtype == DType::Float32 ? transform_array<float>(call)
                                                    : transform_array<double>(call);
           }}};
}

}  // namespace wick::runtime
