#include "wick/tensor/control_flow.h"

#include <algorithm>

#include "wick/tensor/layout.h"
#include "wick/tensor/recorder.h"

namespace wick::prim {
namespace {

using Tensors = std::vector<Tensor>;
using Body = std::function<Tensors(const Tensors&)>;

/// A step of control flow being put together: its inputs grow as its regions capture tensors.
class Step {
 public:
  explicit Step(const Tensors& carried) : outer_(Recorder::current()), carried_(carried) {
    for (const Tensor& tensor : carried) inputs_.push_back(outer_.read(tensor));
  }

  /// `holds` is true wherever the region runs.
  ir::Region record(const Body& body, const SymBool& holds, bool repeats) {
    Recorder inner(&outer_);
    inner.repeats |= repeats;
    inner.assumptions.assume(holds);
    Tensors parameters;
    for (const Tensor& like : carried_) {
      const auto storage =
          std::make_shared<Storage>(Storage{like.device(), like.numel() * size_of(like.dtype())});
      inner.declare_input(parameters.emplace_back(storage, like.dtype(), like.sizes(),
                                                  contiguous_strides(like.sizes())));
    }
    for (const Tensor& result : body(parameters))
      inner.graph.outputs.push_back({inner.read(result), ir::row_major(result.dim())});
    inner.graph.assertions = inner.assumptions.assertions();

    ir::Region region;
    for (const External& external : inner.externals) {
      check<UnsupportedError>(!external.written,
                              "a branch or a loop's body cannot write to a tensor from outside it");
      if (!external.captured) continue;
      region.captures.push_back(inputs_.size());
      inputs_.push_back(outer_.read_storage(Tensor(external.captured, DType::UInt8, {}, {})));
    }
    region.graph = std::make_shared<ir::Graph>(std::move(inner.graph));
    return region;
  }

  /// Records a loop's body, whose first results must be fit to be carried.
  ir::Region record_body(const Body& body, const SymBool& holds) {
    return record(
        [&](const Tensors& carried) {
          Tensors next = body(carried);
          check(next.size() >= carried.size(),
                "expected the body to return {} carried tensors, but got {}", carried.size(),
                next.size());
          for (size_t i = 0; i < carried.size(); ++i) {
            SymBool fits =
                next[i].dtype() == carried[i].dtype() && next[i].dim() == carried[i].dim();
            for (int64_t d = 0; d < std::min(next[i].dim(), carried[i].dim()); ++d)
              fits = fits && next[i].size(d) == carried[i].size(d);
            require(fits, "expected the body to keep a carried {}, but got {}",
                    describe(carried[i]), describe(next[i]));
          }
          return next;
        },
        holds, true);
  }

  std::vector<ir::Type> carried_types() const {
    std::vector<ir::Type> types;
    for (const Tensor& tensor : carried_) types.push_back({tensor.dtype(), tensor.sizes()});
    return types;
  }

  Tensors finish(ir::Host host) { return outer_.add_host(std::move(host), std::move(inputs_)); }

 private:
  Recorder& outer_;
  Tensors carried_;
  std::vector<ir::Value> inputs_;
};

std::vector<ir::Type> output_types(const ir::Region& region) {
  std::vector<ir::Type> types;
  for (const ir::Output& output : region.graph->outputs)
    types.push_back({(*region.graph)[output.value].dtype, (*region.graph)[output.value].sizes});
  return types;
}

/// Whether a size uses a symbol that only exists while the region runs.
bool is_local(const Sym& size, const ir::Region& region) {
  for (ir::Value value = 0; value < region.graph->size(); ++value) {
    const auto* host = (*region.graph)[value].as<ir::Host>();
    for (const Sym& symbol : host != nullptr ? sym::symbols_of(size) : Shape()) {
      if (std::ranges::any_of(host->defines,
                              [&](const Sym& defined) { return same(defined, symbol); }))
        return true;
    }
  }
  return false;
}

}  // namespace

Tensors branch(const SymBool& condition, const Branch& if_true, const Branch& if_false) {
  if (known(condition)) return if_true();
  if (known(!condition)) return if_false();
  Step step({});
  ir::Branch branch{condition,
                    step.record([&](const Tensors&) { return if_true(); }, condition, false),
                    step.record([&](const Tensors&) { return if_false(); }, !condition, false)};
  ir::Host host{.name = "branch", .results = output_types(branch.if_true)};
  const std::vector<ir::Type> others = output_types(branch.if_false);
  check(others.size() == host.results.size(),
        "expected as many results from each branch, but got {} and {}", host.results.size(),
        others.size());
  for (size_t i = 0; i < others.size(); ++i) {
    ir::Type& type = host.results[i];
    check(type.dtype == others[i].dtype && type.sizes.size() == others[i].sizes.size(),
          "expected the same dtype and rank from each branch, but got {}{} and {}{}", type.dtype,
          type.sizes, others[i].dtype, others[i].sizes);
    for (size_t d = 0; d < type.sizes.size(); ++d) {
      if (same(type.sizes[d], others[i].sizes[d])) continue;
      host.defines.push_back(Recorder::current().data_symbol({.min = 0}));
      branch.sizes.push_back({host.defines.back(), type.sizes[d], others[i].sizes[d]});
      type.sizes[d] = host.defines.back();
    }
  }
  host.control = std::move(branch);
  return step.finish(std::move(host));
}

Tensors loop(const Sym& count, const Tensors& initial,
             const std::function<Tensors(const Sym&, const Tensors&)>& body) {
  require(count >= 0, "expected a number of steps that is not negative, but got {}", count);
  const Sym counter = Recorder::current().data_symbol({.min = 0});
  Step step(initial);
  // With no step to run, the body is still traced for its results' types.
  const SymBool in_range = count.is(0) ? SymBool(true) : counter < count;
  const ir::Region region =
      step.record_body([&](const Tensors& carried) { return body(counter, carried); }, in_range);
  std::vector<ir::Type> results = step.carried_types();
  const std::vector<ir::Type> outputs = output_types(region);
  for (ir::Type type : std::span(outputs).subspan(initial.size())) {
    const auto changes = [&](const Sym& size) {
      return is_local(size, region) ||
             std::ranges::any_of(sym::symbols_of(size),
                                 [&](const Sym& symbol) { return same(symbol, counter); });
    };
    check(std::ranges::none_of(type.sizes, changes),
          "cannot stack results whose sizes {} may change from step to step", type.sizes);
    type.sizes.insert(type.sizes.begin(), count);
    results.push_back(std::move(type));
  }
  return step.finish({.name = "loop",
                      .results = std::move(results),
                      .control = ir::Loop{initial.size(), region, counter, count}});
}

Tensors loop_while(const Tensors& initial, const std::function<Tensor(const Tensors&)>& more,
                   const Body& body) {
  Step step(initial);
  const ir::Region condition = step.record(
      [&](const Tensors& carried) {
        const Tensor flag = more(carried);
        check(flag.dtype() == DType::Bool && flag.numel().is(1),
              "expected the condition to give one bool, but got {}", describe(flag));
        return Tensors{flag};
      },
      true, true);
  const ir::Region region = step.record_body(body, true);
  check(region.graph->outputs.size() == initial.size(),
        "expected the body to return {} tensors, but got {}", initial.size(),
        region.graph->outputs.size());
  return step.finish({.name = "loop",
                      .results = step.carried_types(),
                      .control = ir::Loop{initial.size(), region,
                                          Recorder::current().data_symbol({.min = 0}), condition}});
}

}  // namespace wick::prim
