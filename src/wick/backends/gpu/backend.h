// The back end for OpenCL and CUDA.
#pragma once

#include "wick/backends/gpu/target.h"
#include "wick/compiler/backend.h"

namespace wick::gpu {

class Backend : public compiler::Backend {
 public:
  explicit Backend(const Target& target) : target_(target) {}
  /// Opens the device.
  explicit Backend(Device device);

  std::optional<ir::Value> claim(ir::Graph& graph, const ir::Node& composite,
                                 bool generic) const override;
  kir::Kernel schedule(const compiler::Fusion& fusion) const override;
  std::vector<std::shared_ptr<const runtime::Code>> build(
      std::span<const kir::Kernel> kernels) const override;

  const Target& target() const { return target_; }

 private:
  Target target_;
};

}  // namespace wick::gpu
