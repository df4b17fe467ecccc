// Teaches the digit reader to read dark digits on a light ground too, and saves its new weights.
// PyTorch takes them with `module.load_state_dict(safetensors.torch.load_file(path))`.
#include <fmt/core.h>
#include <wick/wick.h>

namespace {

using wick::NamedTensors;
using wick::Tensor;

constexpr int steps = 200;
constexpr double learning_rate = 0.01;
constexpr double momentum = 0.9;

NamedTensors each(NamedTensors tensors, const std::function<Tensor(const Tensor&)>& function) {
  for (auto& [name, tensor] : tensors) tensor = function(tensor);
  return tensors;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    fmt::print(stderr, "usage: finetune digits.pt2 weights.safetensors\n");
    return 2;
  }
  const wick::Model model = wick::load(argv[1]);
  // What the model reads in its sample digits is the label of their negatives too.
  const Tensor samples = model.sample_inputs().args.at(0).tensor();
  const Tensor images = wick::cat({samples, 1 - samples});
  const Tensor labels = wick::repeat(wick::argmax(model({samples}).at(0), 1), {2});

  const auto loss_and_gradients =
      wick::value_and_grad([&](const NamedTensors& weights, const Tensor& batch) {
        const Tensor probabilities = model.with_parameters(weights)({batch}).at(0);
        return wick::nll_loss(wick::log(probabilities), labels);
      });

  // The noise, the forward and backward passes and the update become one program.
  const NamedTensors weights =
      each(model.parameters(), [](const Tensor& x) { return wick::clone(x); });
  const NamedTensors velocities =
      each(weights, [](const Tensor& x) { return wick::zeros_like(x); });
  const auto step = wick::compile([&] {
    const auto [loss, gradients] =
        loss_and_gradients(weights, images + 0.1 * wick::randn(images.sizes()));
    for (size_t i = 0; i < weights.size(); ++i) {
      const Tensor& velocity = velocities[i].second;
      wick::copy_(velocity, momentum * velocity + gradients[i].second);
      wick::copy_(weights[i].second, weights[i].second - learning_rate * velocity);
    }
    return loss;
  });

  for (int i = 0; i <= steps; ++i) {
    const double loss = wick::item(step()).to_double();
    if (i % 40 == 0) fmt::print("step {:3}: loss {:.4f}\n", i, loss);
  }
  wick::formats::write_safetensors(argv[2], weights);
} catch (const wick::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
