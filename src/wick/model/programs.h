// What lies behind a model, for the parts of wick that make or store one.
#pragma once

#include <filesystem>

#include "wick/formats/pt2/program.h"
#include "wick/model/model.h"

namespace wick::compiler {
struct Target;
}

namespace wick::model {

class Executable;

struct Programs {
  static Model compile(formats::Program program, std::optional<int64_t> memory_limit = {});
  /// Throws for a model from a compiled file.
  static const formats::Program& of(const Model& model);
  /// As the model's own, for any CPU.
  static std::string kernels_text(const Model& model, const compiler::Target& target);

  static Model with_fresh_state(std::shared_ptr<const Executable> executable,
                                std::optional<int64_t> memory_limit);
  static std::optional<int64_t> memory_limit_of(const Model& model);
  static const Executable& executable_of(const Model& model);
  /// Gives new models one tensor for each of these names, and makes their calls take turns.
  static void share_state(const std::map<std::string, Model>& models,
                          const std::vector<std::string>& names);
};

/// Of each name, gives every program's state the tensor of the first that has one.
void share_tensors(const std::map<std::string, NamedTensors*>& states,
                   const std::vector<std::string>& names);

/// The one that the options ask for, if any.
std::optional<Executor> executor_of(const LoadOptions& options);

/// What errors call a file.
std::string place_of(const std::filesystem::path& path);

}  // namespace wick::model
