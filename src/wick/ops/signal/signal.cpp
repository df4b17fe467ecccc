// Short-time Fourier transforms, and the window functions that they take.
#include <numbers>

#include "wick/ops/complex.h"
#include "wick/ops/creation.h"
#include "wick/ops/fft.h"
#include "wick/ops/maths.h"
#include "wick/ops/nn/windows.h"
#include "wick/ops/padding.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/slicing.h"
#include "wick/ops/special.h"
#include "wick/ops/views.h"
#include "wick/ops/widest_float.h"

namespace wick {
namespace {

using Length = std::optional<int64_t>;

/// How a signal is cut into frames.
struct Framing {
  Framing(int64_t size, Length given_hop, Length given_width, const OptionalTensor& given_window,
          DType dtype)
      : size(size), hop(given_hop.value_or(size / 4)), width(given_width.value_or(size)) {
    check(size > 0 && hop > 0, "expected a positive n_fft and hop_length, but got {} and {}", size,
          hop);
    check(width > 0 && width <= size, "expected win_length from 1 to {}, but got {}", size, width);
    if (given_window) require_sizes(*given_window, {width}, "window");
    const int64_t before = (size - width) / 2;
    window = constant_pad_nd(given_window ? *given_window : ones({width}, real_type(dtype)),
                             {before, size - width - before});
  }

  int64_t size;
  int64_t hop;
  int64_t width;
  /// Centred in a frame.
  Tensor window;
};

const Op centred_stft{
    "stft.center(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? "
    "window=None, bool center=True, str pad_mode=\"reflect\", bool normalized=False, bool? "
    "onesided=None, bool? return_complex=None, bool? align_to_window=None) -> Tensor",
    KeepOrder | AutocastWide,
    [](const Tensor& input, int64_t size, Length hop, Length width, const OptionalTensor& window,
       bool centred, const std::string& pad_mode, bool normalized, std::optional<bool> one_sided,
       std::optional<bool> as_complex, std::optional<bool> align_to_window) {
      check_inexact(input);
      check(input.dim() == 1 || input.dim() == 2,
            "expected a signal or a batch of them, but got sizes {}", input.sizes());
      check(!centred || !align_to_window, "align_to_window needs center=False");
      const Framing framing(size, hop, width, window, input.dtype());
      Tensor x = input;
      if (centred) x = select(pad(unsqueeze(x, 0), {size / 2, size / 2}, pad_mode), 0, 0);
      if (align_to_window.value_or(false))
        x = pad(x, Shape(2, (size - framing.width) / 2), pad_mode);
      const Tensor frames = unfold(x, -1, size, framing.hop) * framing.window;
      const bool is_real = !is_complex(frames.dtype());
      check(as_complex || !is_real, "expected return_complex to be given for a real input");
      const FourierOp& transform = one_sided.value_or(is_real) ? fft_rfft : fft_fft;
      const Tensor y = transpose(
          transform(formatted(frames, false), {}, -1, normalized ? "ortho" : "backward"), -2, -1);
      return as_complex.value_or(true) ? y : view_as_real(y);
    }};

const Op stft{
    "stft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None, "
    "bool normalized=False, bool? onesided=None, bool? return_complex=None, bool? "
    "align_to_window=None) -> Tensor",
    KeepOrder | AutocastWide,
    [](const Tensor& x, int64_t size, Length hop, Length width, const OptionalTensor& window,
       bool normalized, std::optional<bool> one_sided, std::optional<bool> as_complex,
       std::optional<bool> align_to_window) {
      return centred_stft(x, size, hop, width, window, false, "constant", normalized, one_sided,
                          as_complex, align_to_window);
    }};

const Op istft{
    "istft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? "
    "window=None, bool center=True, bool normalized=False, bool? onesided=None, int? length=None, "
    "bool return_complex=False) -> Tensor",
    Plain,
    [](const Tensor& spectra, int64_t size, Length hop, Length width, const OptionalTensor& window,
       bool centred, bool normalized, std::optional<bool> one_sided,
       const std::optional<Sym>& length, bool as_complex) {
      check_complex(spectra);
      check(spectra.dim() == 2 || spectra.dim() == 3,
            "expected a spectrogram or a batch of them, but got sizes {}", spectra.sizes());
      const Framing framing(size, hop, width, window, spectra.dtype());
      check(framing.hop <= framing.width, "expected hop_length to be at most {}, but got {}",
            framing.width, framing.hop);
      const Sym& bins = spectra.size(-2);
      const Sym& count = spectra.size(-1);
      const bool is_half = one_sided ? *one_sided : guard(bins != size);
      require(bins == (is_half ? size / 2 + 1 : size) && count > 0,
              "sizes {} do not fit an n_fft of {}", spectra.sizes(), size);
      check(as_complex ? !is_half : !is_complex(framing.window.dtype()),
            "a complex result needs onesided=False, and a complex window needs a complex result");
      const FourierOp& transform = as_complex ? fft_ifft : fft_irfft;
      const Tensor frames =
          transform(transpose(spectra, -2, -1), size, -1, normalized ? "ortho" : "backward");

      const Sym margin = centred ? size / 2 : 0;
      const Sym covered = size + framing.hop * (count - 1) - margin;
      const Sym wanted = length.value_or(covered - margin);
      const Shape kept{smaller(wanted, covered)};
      const Windows windows({size}, {framing.hop}, {margin}, {1});
      const Tensor envelope =
          windows.overlap_add(expand(framing.window * framing.window, {count, size}), kept);
      require_all(abs(envelope) >= 1e-11,
                  "expected windows that overlap enough to cover every sample");
      return constant_pad_nd(windows.overlap_add(frames * framing.window, kept) / envelope,
                             {0, wanted - kept[0]});
    }};

/// `shape` maps [-1, 1] to the window. A periodic one leaves out the last point.
Tensor window_of(const Sym& length, bool periodic, const TensorOptions& options,
                 const std::function<Tensor(const Tensor&)>& shape) {
  require_valid_sizes({length});
  const Tensor steps = cast_to(positions_along({length}, 0), widest_float());
  const Tensor window = shape(2 * steps / larger(periodic ? length : length - 1, 1) - 1);
  const Tensor y = cast_to(where(Scalar(length == 1), 1, window), options.dtype_or(DType::Float32));
  check_floating(y, "the window");
  return y;
}

Tensor raised_cosine(const Tensor& t, double level, double depth) {
  return level + depth * cos(std::numbers::pi * t);
}

Tensor hann(const Tensor& t) { return raised_cosine(t, 0.5, 0.5); }
Tensor hamming(const Tensor& t) { return raised_cosine(t, 0.54, 0.46); }
Tensor blackman(const Tensor& t) {
  return raised_cosine(t, 0.42, 0.5) + raised_cosine(2 * t, 0, 0.08);
}
Tensor bartlett(const Tensor& t) { return 1 - abs(t); }

using WindowOp = FactoryOp<const Sym&, bool>;

template <Tensor (*Function)(const Tensor&)>
WindowOp window_family(const std::string& name) {
  const FactoryOp<const Sym&> periodic{{factory_schema(name + "_window(int window_length, *")},
                                       Plain,
                                       [](const Sym& length, const auto&... options) {
                                         return window_of(length, true, TensorOptions(options...),
                                                          Function);
                                       }};
  return {{factory_schema(name + "_window.periodic(int window_length, bool periodic, *")},
          Plain,
          [](const Sym& length, bool is_periodic, const auto&... options) {
            return window_of(length, is_periodic, TensorOptions(options...), Function);
          }};
}

const WindowOp hann_window = window_family<hann>("hann");
const WindowOp hamming_window = window_family<hamming>("hamming");
const WindowOp blackman_window = window_family<blackman>("blackman");
const WindowOp bartlett_window = window_family<bartlett>("bartlett");

const FactoryOp<const Sym&, bool, double, double> general_hamming_window{
    {factory_schema("hamming_window.periodic_alpha_beta(int window_length, bool periodic, float "
                    "alpha, float beta, *")},
    Plain,
    [](const Sym& length, bool periodic, double level, double depth, const auto&... options) {
      return window_of(length, periodic, TensorOptions(options...),
                       [&](const Tensor& t) { return raised_cosine(t, level, depth); });
    }};

const FactoryOp<const Sym&, bool, double> raised_hamming_window{
    {factory_schema(
        "hamming_window.periodic_alpha(int window_length, bool periodic, float alpha, *")},
    Plain,
    [](const Sym& length, bool periodic, double level, const auto&... options) {
      return general_hamming_window(length, periodic, level, 0.46, options...);
    }};

const FactoryOp<const Sym&, bool, double> kaiser_window{
    {factory_schema("kaiser_window.beta(int window_length, bool periodic, float beta, *")},
    Plain,
    [](const Sym& length, bool periodic, double beta, const auto&... options) {
      return window_of(length, periodic, TensorOptions(options...), [&](const Tensor& t) {
        return i0(beta * sqrt(1 - t * t)) / i0(constant(beta, t.dtype()));
      });
    }};

const WindowOp usual_kaiser_window{
    {factory_schema("kaiser_window.periodic(int window_length, bool periodic, *")},
    Plain,
    [](const Sym& length, bool periodic, const auto&... options) {
      return kaiser_window(length, periodic, 12, options...);
    }};

const FactoryOp<const Sym&> periodic_kaiser_window{
    {factory_schema("kaiser_window(int window_length, *")},
    Plain,
    [](const Sym& length, const auto&... options) {
      return usual_kaiser_window(length, true, options...);
    }};

}  // namespace
}  // namespace wick
