#include "wick/autodiff/gradient.h"

#include <algorithm>

#include "wick/autodiff/reverse_pass.h"
#include "wick/base/override.h"
#include "wick/tensor/complex.h"
#include "wick/tensor/primitives.h"

namespace wick::autodiff {
namespace {

thread_local int open_tapes = 0;

Expr read(const Tensor& x) {
  return {Recorder::current().read(is_complex(x.dtype()) ? as_pairs(x) : x)};
}

Tensor wrap(Expr x, DType dtype) {
  const Tensor real = Recorder::current().wrap(cast(x, real_type(dtype)).value);
  return is_complex(dtype) ? as_complex(real) : real;
}

/// In a new storage, with the device and the memory order of `model`.
Tensor placed_like(const Tensor& model, const Tensor& x) {
  const Override device(Recorder::current().device, model.device());
  return prim::with_order(x, memory_order(model));
}

Tensor marked(const Tensor& x, const std::vector<Expr>& operands = {},
              std::shared_ptr<const ir::GradientRule> rule = {}) {
  return placed_like(x, wrap(mark(read(x), operands, std::move(rule)), x.dtype()));
}

/// Sums a rule's answer over the dimensions along which the operand was broadcast.
Expr fitted(const Tensor& answer, const Tensor& operand) {
  const Shape sizes = broadcast_sizes(answer.sizes(), operand.sizes());
  const int64_t extra = std::ssize(sizes) - operand.dim();
  std::vector<int64_t> summed;
  for (int64_t dim = 0; dim < std::ssize(sizes); ++dim) {
    if (dim < extra || !known(operand.size(dim - extra) == sizes[dim])) summed.push_back(dim);
  }
  const Tensor wide = prim::cast(broadcast_view(answer, sizes), compute_type(operand.dtype()));
  return reshape(reduce(Op::Add, read(wide), summed), read(operand).sizes());
}

}  // namespace

bool is_recording() { return open_tapes > 0 && Recorder::active() != nullptr; }

Tensor with_gradient(const Tensor& result, const Tensors& operands, Rule rule) {
  if (!is_recording() || result.dtype() <= DType::Int64) return result;
  std::vector<Expr> values;
  std::vector<DType> dtypes;
  for (const Tensor& operand : operands) {
    values.push_back(read(operand));
    dtypes.push_back(operand.dtype());
  }
  const auto on_values = [rule = std::move(rule), dtypes, dtype = result.dtype()](
                             Expr y, Expr gradient, size_t which) -> std::optional<Expr> {
    Backward backward{wrap(gradient, dtype), wrap(y, dtype), {}, which};
    for (size_t i = 0; i < dtypes.size(); ++i)
      backward.operands.push_back(wrap(y.input(i + 1), dtypes[i]));
    const Tensor answer = rule(backward);
    if (!answer.defined()) return std::nullopt;
    return fitted(answer, backward[which]);
  };
  return marked(result, values, std::make_shared<ir::GradientRule>(ir::GradientRule{on_values}));
}

Tensor without_gradient(const Tensor& x) {
  return is_recording() && x.dtype() > DType::Int64 ? marked(x) : x;
}

Tape::Tape(const Tensors& arguments, const std::function<Tensors(const Tensors&)>& function) {
  const auto copies = [](Tensors tensors) {
    for (Tensor& x : tensors) x = placed_like(x, x);
    return tensors;
  };
  for (const Tensor& x : arguments) {
    check(x.dtype() > DType::Int64,
          "expected floating or complex tensors to differentiate by, but got {}", describe(x));
    // A gradient taken further out passes through.
    sources_.push_back(marked(x, {read(x)}, identity_rule()));
  }
  const Override open(open_tapes, open_tapes + 1);
  results_ = function(copies(sources_));
  sinks_ = copies(results_);
}

Tensors Tape::pull_back(const Tensors& gradients) const {
  check(gradients.size() == sinks_.size(), "expected a gradient for each of {} results, but got {}",
        sinks_.size(), gradients.size());
  std::vector<Seed> seeds;
  for (size_t i = 0; i < sinks_.size(); ++i) {
    const Tensor& y = sinks_[i];
    const Tensor& gradient = gradients[i];
    if (!gradient.defined() || y.dtype() <= DType::Int64) continue;
    SymBool fits = gradient.dim() == y.dim();
    for (int64_t dim = 0; dim < std::min(y.dim(), gradient.dim()); ++dim)
      fits = fits && gradient.size(dim) == y.size(dim);
    require(fits, "expected a gradient with the sizes of the result {}, but got {}", describe(y),
            describe(gradient));
    const Tensor alike = gradient.restride(y.sizes(), gradient.strides(), gradient.offset());
    seeds.push_back({read(y), read(prim::cast(alike, compute_type(y.dtype())))});
  }
  std::vector<Expr> sources;
  std::ranges::transform(sources_, std::back_inserter(sources), read);
  Tensors results;
  for (const Expr total : reverse_pass(seeds, sources)) {
    const Tensor& x = sources_[results.size()];
    results.push_back(placed_like(x, wrap(total, x.dtype())));
  }
  return results;
}

Tensor pull_back(const Tensor& gradient, const Tensor& x,
                 const std::function<Tensor(const Tensor&)>& function) {
  const Tape tape({x}, [&](const Tensors& copy) { return Tensors{function(copy[0])}; });
  return tape.pull_back({gradient})[0];
}

}  // namespace wick::autodiff
