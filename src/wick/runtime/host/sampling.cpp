// Distributions that take an unknown number of draws. Each element has a seed of its own, which
// comes before the parameters among the inputs.
#include <cmath>
#include <limits>
#include <random>

#include "wick/runtime/host/arrays.h"

namespace wick::runtime {
namespace {

/// SplitMix64. The standard's engines take longer to seed than an element takes to draw.
struct Stream {
  using result_type = uint64_t;
  static constexpr uint64_t min() { return 0; }
  static constexpr uint64_t max() { return std::numeric_limits<uint64_t>::max(); }

  uint64_t operator()() {
    uint64_t bits = state += 0x9e37'79b9'7f4a'7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58'476d'1ce4'e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d0'49bb'1331'11eb;
    return bits ^ (bits >> 31);
  }

  uint64_t state;
};

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
/// Beyond this the standard's counts could overflow, and their spread is that of a normal's.
constexpr double largest_count = 1e15;

double around(Stream& stream, double mean, double variance) {
  return std::round(mean + std::sqrt(variance) * std::normal_distribution()(stream));
}

double draw_gamma(Stream& stream, double shape, double /*unused*/) {
  if (!(shape > 0) || std::isinf(shape)) return shape >= 0 ? shape : not_a_number;
  return std::gamma_distribution(shape)(stream);
}

double draw_poisson(Stream& stream, double rate, double /*unused*/) {
  if (!(rate > 0) || std::isinf(rate)) return rate >= 0 ? rate : not_a_number;
  if (rate > largest_count) return around(stream, rate, rate);
  return static_cast<double>(std::poisson_distribution<int64_t>(rate)(stream));
}

double draw_binomial(Stream& stream, double count, double p) {
  if (count <= 0 || p <= 0) return 0;
  if (p >= 1) return count;
  if (!std::isfinite(count) || std::isnan(p)) return not_a_number;
  if (count > largest_count) return around(stream, count * p, count * p * (1 - p));
  return static_cast<double>(std::binomial_distribution(static_cast<int64_t>(count), p)(stream));
}

// On one thread, since the standard's distributions call `lgamma`, which writes to a global.
Routine sampler(double (*draw)(Stream&, double, double)) {
  return [draw](HostCall& call) {
    const std::span seeds = elements_of<const uint64_t>(call.inputs[0]);
    const std::span first = elements_of<const double>(call.inputs[1]);
    const std::span second = elements_of<const double>(call.inputs.back());
    for (size_t i = 0; double& result : elements_of<double>(call.result(0))) {
      Stream stream{seeds[i]};
      result = draw(stream, first[i], second[i]);
      ++i;
    }
  };
}

}  // namespace

Routines sampling_routines() {
  return {{"gamma", sampler(draw_gamma)},
          {"poisson", sampler(draw_poisson)},
          {"binomial", sampler(draw_binomial)}};
}

}  // namespace wick::runtime
