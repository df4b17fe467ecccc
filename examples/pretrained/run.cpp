// Runs an exported model and compares its outputs with those that PyTorch gave.
#include <fmt/core.h>
#include <wick/wick.h>

#include <cmath>
#include <filesystem>

namespace {

constexpr double tolerance = 1e-4;

wick::NamedTensors read_tensors(const std::filesystem::path& path) {
  return wick::formats::parse_safetensors(wick::formats::map_file(path));
}

double norm(const wick::Tensor& x) {
  return std::sqrt(wick::item(wick::sum(x * x, std::nullopt)).to_double());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    fmt::print(stderr, "usage: run_pretrained FOLDER, as an export script wrote it\n");
    return 2;
  }
  const std::filesystem::path folder = argv[1];
  const wick::Model model = wick::load(folder / "model.pt2");

  wick::Call call;
  for (const auto& [name, input] : read_tensors(folder / "inputs.safetensors")) {
    call.kwargs.emplace_back(name, input);
  }
  const wick::Value outputs = model.call(call);

  bool agree = true;
  for (const auto& [name, expected] : read_tensors(folder / "expected.safetensors")) {
    const wick::Tensor& output = outputs[name].tensor();
    const double error = norm(output - expected) / norm(expected);
    fmt::print("{} {}: relative error {:.1e} against PyTorch\n", name, describe(output), error);
    agree = agree && error < tolerance;
  }
  wick::check(agree, "expected every error to be under {}", tolerance);
} catch (const wick::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
