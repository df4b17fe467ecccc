// Discrete Fourier transforms. `norm` is "backward" (the default), "forward" or "ortho".
#pragma once

#include "wick/ops/types.h"

#pragma GCC visibility push(default)

namespace wick {

using FourierOp = Op<Tensor(const Tensor& self, const std::optional<Sym>& n, int64_t dim,
                            const std::optional<std::string>& norm)>;

extern const FourierOp fft_fft, fft_ifft, fft_rfft, fft_irfft, fft_hfft, fft_ihfft;

}  // namespace wick

#pragma GCC visibility pop
