// Draws the digits that digits.pt2 was exported with, and prints what the model reads in them.
#include <fmt/core.h>
#include <wick/wick.h>

#include <algorithm>
#include <array>

namespace {

/// [count, 1, height, width] side by side, with two pixels above each other in a character.
void draw(const wick::Tensor& images) {
  constexpr std::array blocks{" ", "▀", "▄", "█"};
  const auto pixels = images.elements<const float>();
  const std::vector<int64_t> shape = images.shape();
  const int64_t count = shape[0], height = shape[2], width = shape[3];
  const auto ink = [&](int64_t image, int64_t y, int64_t x) {
    return pixels[(image * height + y) * width + x] > 0.4F ? 1 : 0;
  };
  for (int64_t y = 0; y + 1 < height; y += 2) {
    for (int64_t image = 0; image < count; ++image) {
      for (int64_t x = 0; x < width; ++x) {
        fmt::print("{}", blocks[ink(image, y, x) + 2 * ink(image, y + 1, x)]);
      }
    }
    fmt::print("\n");
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    fmt::print(stderr, "usage: read_digits digits.pt2\n");
    return 2;
  }
  const wick::Model model = wick::load(argv[1]);
  const wick::Tensor images = model.sample_inputs().args.at(0).tensor();
  const wick::Tensor probabilities = model({images}).at(0);

  draw(images);
  for (const wick::Tensor& row : wick::unbind(probabilities, 0)) {
    const auto digits = row.elements<const float>();
    const auto best = std::ranges::max_element(digits);
    const std::string label = fmt::format("{} ({:.0f}%)", best - digits.begin(), 100 * *best);
    fmt::print("{:^{}}", label, images.shape().back());
  }
  fmt::print("\n");
} catch (const wick::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
