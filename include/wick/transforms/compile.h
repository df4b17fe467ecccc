// Compiles a function of tensors as a whole, so that its operators fuse.
#pragma once

#include <functional>
#include <memory>

#include "wick/tensor/argument.h"

#pragma GCC visibility push(default)

namespace wick {

struct CompileOptions {
  /// One compilation serves all sizes and all numbers, for as long as they lead the function to the
  /// same decisions. The batch and the lengths of a nested tensor always vary so.
  bool dynamic = false;
};

namespace detail {

/// The compilations of one function. Copies share them, and threads may.
class Compilations {
 public:
  using Function = std::function<Argument(const Argument::List&)>;

  explicit Compilations(CompileOptions options);
  /// Traces `function` unless an earlier trace serves these arguments.
  Argument call(const Argument::List& arguments, const Function& function) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

template <class Result, class... Parameters>
std::function<Result(Parameters...)> compile(std::function<Result(Parameters...)> function,
                                             CompileOptions options) {
  const auto boxed = [function = std::move(function)](const Argument::List& arguments) {
    return call_unboxed<Parameters...>(function, arguments);
  };
  return [body = Compilations::Function(boxed),
          compilations = Compilations(options)](Parameters... arguments) {
    return compilations.call(Argument::List{Argument(arguments)...}, body).template to<Result>();
  };
}

}  // namespace detail

/// A function with the same signature, whose parameters and results are of the types that
/// operators take: tensors, numbers, and vectors, tuples, optionals and maps of them. `function`
/// itself runs only to be traced. Tensors that it captures are read and written in place at each
/// call.
template <class Function>
auto compile(Function function, CompileOptions options = {}) {
  return detail::compile(std::function(std::move(function)), options);
}

}  // namespace wick

#pragma GCC visibility pop
