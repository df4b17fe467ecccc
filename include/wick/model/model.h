// A program exported from PyTorch, compiled and ready to call.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "wick/base/precision.h"
#include "wick/model/value.h"
#include "wick/runtime/executor.h"

namespace wick::model {
struct Programs;
}

#pragma GCC visibility push(default)

namespace wick {

/// An input or an output of a model. A dynamic size is an expression; a number has no sizes.
struct TensorInfo {
  std::string name;
  DType dtype;
  Shape sizes;
};

/// As "input_ids: int64[s0, 128]".
std::string to_string(const TensorInfo& info);

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

/// A handle: copies share the weights, the compiled code and the state. Any number of threads may
/// call a model at once. If it writes to its buffers, calls that share that state take turns.
/// Called while a function is being traced, a model becomes a part of that function, with its
/// weights as they were exported, whatever precision it was loaded with.
class Model {
 public:
  /// Takes one tensor for each of `inputs()` and returns one for each of `outputs()`. A number goes
  /// in and comes out as a tensor of no dimensions. Inputs that the program mutates are written to.
  std::vector<Tensor> operator()(std::span<const Tensor> inputs) const;
  std::vector<Tensor> operator()(std::initializer_list<Tensor> inputs) const {
    return (*this)(std::span(inputs.begin(), inputs.size()));
  }

  /// The exported call, with its own nesting in and out. A positional argument may also be given by
  /// name. Any sequence serves as a tuple or a list, and anything with keys as a dict or an object.
  /// A float of another width is converted, and so is a narrower integer for an int64 input, unless
  /// the program writes to that input.
  Value call(const Call& arguments) const;

  /// The leaves of the arguments, except for the plain values that export fixed.
  const std::vector<TensorInfo>& inputs() const;
  /// The tensors and numbers among the leaves of the result.
  const std::vector<TensorInfo>& outputs() const;

  /// A new copy of the arguments that the model was exported with. Throws if the archive has none.
  Call sample_inputs() const;
  /// The tensors of a call, in the order of `inputs()`, converted as `call` converts them.
  std::vector<Tensor> flatten(const Call& arguments) const;

  /// By exported name, with tied ones under the first of their names. The compiled code takes them
  /// as constants, so they must not be written to.
  NamedTensors parameters() const;
  /// The same program, compiled with these parameters and buffers in place of its own, and with
  /// fresh state. Inside a trace it shares the state that is not replaced, so that training updates
  /// a norm's statistics.
  Model with_parameters(const NamedTensors& replacements) const;

  /// The buffers that calls write to, such as a KV cache. They are the very ones, not copies.
  NamedTensors state() const;
  /// Gives those buffers the values that they began with.
  void reset() const;
  /// A model that shares this one's weights and compiled code, and has fresh state of its own.
  Model session() const;

  /// The `extra_files` that the archive was saved with: each one's contents by its name.
  std::map<std::string, std::string> extra_files() const;

  /// The graph of primitives and the kernels made from it, at the sizes of the export's example.
  std::string graph_text() const;
  std::string kernels_text() const;

 private:
  struct Session;
  explicit Model(std::shared_ptr<Session> session) : session_(std::move(session)) {}
  friend struct model::Programs;

  std::shared_ptr<Session> session_;
};

/// Later versions may add members, so name those that you give: `{.threads = 4}`.
struct LoadOptions {
  /// On an accelerator, a model takes inputs from anywhere, and its results and state lie there.
  Device device = Device::Cpu;
  /// Either gives the model, and those made from it, an executor other than the process's: a new
  /// one of this many threads, or this one.
  std::optional<int> threads;
  std::optional<Executor> executor;
  /// What float32 weights are reduced to, on the CPU only. Without one, they stay as exported.
  std::optional<Precision> precision;
  /// Shell-style patterns for the exported names of the weights that stay in float32, such as
  /// "lm_head.*". Each must match one. A tied weight stays under any of its names.
  std::vector<std::string> keep_float32;
  /// Which program of a file with several. Without a name it is the only one, or else "model".
  std::optional<std::string> program;
  /// The bytes that each call may allocate for its results and temporaries. One that needs more
  /// throws `OutOfMemoryError`.
  std::optional<int64_t> memory_limit;
};

/// Reads and compiles an archive written by `torch.export.save`. The weights are mapped, not
/// copied. Throws `UnsupportedError` with every operator that the model needs and wick lacks.
Model load(const std::filesystem::path& path, const LoadOptions& options);
Model load(const std::filesystem::path& path, Device device = Device::Cpu);

/// Every program of an archive, by name. Their buffers with the names in `shared_state` are one
/// tensor each, so what one program writes there the others read, and their calls take turns.
std::map<std::string, Model> load_programs(const std::filesystem::path& path,
                                           const std::vector<std::string>& shared_state = {},
                                           const LoadOptions& options = {});

/// As `load`, from an archive's bytes, which the model keeps, and which must not change.
Model load(const Buffer& archive, const LoadOptions& options = {});
/// Likewise from a copy of them.
Model load(std::span<const std::byte> archive, const LoadOptions& options = {});

}  // namespace wick

template <>
struct fmt::formatter<wick::TensorInfo> : wick::TextFormatter {};

#pragma GCC visibility pop
