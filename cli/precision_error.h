// How far a reduced precision moves a model's results, and which weights cause that.
#pragma once

#include <vector>

#include "wick/model/model.h"

namespace wick::cli {

class PrecisionError {
 public:
  /// Copies the inputs as they are now. It never calls `model` itself, whose state stays as it is.
  PrecisionError(Model model, const std::vector<Tensor>& inputs);

  /// For each floating output, the norm of its difference from float32's over the norm of that.
  void print_outputs() const;
  /// The weights that give the largest such error when only they are reduced, worst first.
  void print_causes() const;

 private:
  Model model_;
  std::vector<Tensor> inputs_;
};

}  // namespace wick::cli
