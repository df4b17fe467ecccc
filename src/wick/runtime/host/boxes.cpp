// Non-maximum suppression, in which each decision rests on those before it.
#include "wick/runtime/host/arrays.h"

namespace wick::runtime {
namespace {

/// The inputs are the corners as [4, boxes], the best first, and the threshold as a double.
template <class T>
void suppress(HostCall& call) {
  const std::span kept = elements_of<uint8_t>(call.result(0));
  const std::span corners = elements_of<const T>(call.inputs[0]);
  const double threshold = elements_of<const double>(call.inputs[1])[0];
  const size_t count = kept.size();
  const auto corner = [&](size_t which) { return corners.subspan(which * count, count); };
  const std::span left = corner(0), top = corner(1), right = corner(2), bottom = corner(3);
  const auto area = [&](size_t i) { return (right[i] - left[i]) * (bottom[i] - top[i]); };
  std::ranges::fill(kept, 1);
  for (size_t i = 0; i < count; ++i) {
    if (kept[i] == 0) continue;
    const T own = area(i);
    for (size_t j = i + 1; j < count; ++j) {
      const T width = std::max<T>(0, std::min(right[i], right[j]) - std::max(left[i], left[j]));
      const T height = std::max<T>(0, std::min(bottom[i], bottom[j]) - std::max(top[i], top[j]));
      const T shared = width * height;
      kept[j] = shared / (own + area(j) - shared) > threshold ? 0 : kept[j];
    }
  }
}

}  // namespace

Routines box_routines() {
  return {{"suppress", [](HostCall& call) {
             (call.inputs[0].dtype == DType::Float32 ? suppress<float> : suppress<double>)(call);
           }}};
}

}  // namespace wick::runtime
