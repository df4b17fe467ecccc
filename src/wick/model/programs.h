// The program behind a model, for the parts of wick that make or store one without a file.
#pragma once

#include "wick/formats/pt2/program.h"
#include "wick/model/model.h"

namespace wick::compiler {
struct Target;
}

namespace wick::model {

struct Programs {
  static Model compile(formats::Program program);
  static const formats::Program& of(const Model& model);
  /// As the model's own, for any CPU.
  static std::string kernels_text(const Model& model, const compiler::Target& target);
};

}  // namespace wick::model
