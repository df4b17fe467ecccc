// How far a reduced precision moves a model's results, and which weights cause that.
#pragma once

#include <vector>

#include "wick/model/model.h"

namespace wick::cli {

struct Report;

class PrecisionError {
 public:
  /// Copies the inputs as they are now. It never calls `model` itself, whose state stays as it is.
  PrecisionError(Model model, const std::vector<Tensor>& inputs);

  /// For each floating output, the norm of its difference from float32's over the norm of that.
  void add_outputs(Report& report) const;
  /// The weights that give the largest such error when only they are reduced, worst first.
  void add_causes(Report& report) const;

 private:
  Model model_;
  std::vector<Tensor> inputs_;
};

}  // namespace wick::cli
