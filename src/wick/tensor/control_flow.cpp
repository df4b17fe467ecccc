#include "wick/tensor/control_flow.h"

#include <algorithm>
#include <optional>

#include "wick/tensor/complex.h"
#include "wick/tensor/layout.h"
#include "wick/tensor/recorder.h"

namespace wick::prim {
namespace {

using Tensors = std::vector<Tensor>;
using Body = std::function<Tensors(const Tensors&)>;
using Condition = std::function<Tensor(const Tensors&)>;

enum class Runs : uint8_t { Once, Repeatedly };
enum class Role : uint8_t { Body, Condition };

/// A graph holds a complex tensor as pairs.
Tensor as_real(const Tensor& tensor) {
  return is_complex(tensor.dtype()) ? as_pairs(tensor) : tensor;
}

bool mentions(const Sym& expression, const Sym& symbol) {
  return std::ranges::any_of(sym::symbols_of(expression),
                             [&](const Sym& each) { return same(each, symbol); });
}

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
    const auto is_used = [&](const Sym& symbol) { return mentions(size, symbol); };
    if (host != nullptr && std::ranges::any_of(host->defines, is_used)) return true;
  }
  return false;
}

void require_same_type(const Tensor& carried, const Tensor& next) {
  SymBool fits = next.dtype() == carried.dtype() && next.dim() == carried.dim();
  for (int64_t d = 0; d < std::min(next.dim(), carried.dim()); ++d)
    fits = fits && next.size(d) == carried.size(d);
  require(fits, "expected the body to keep a carried {}, but got {}", describe(carried),
          describe(next));
}

/// A step of control flow being put together. Regions are functional, so each storage from outside
/// that one writes to is `updated`: its new elements lead the results, and a loop carries them.
class Step {
 public:
  Step(Runs runs, Tensors updated, Tensors carried)
      : outer_(Recorder::current()),
        runs_(runs),
        updated_(std::move(updated)),
        carried_(std::move(carried)) {
    if (runs == Runs::Once) return;
    for (const Tensor& tensor : updated_) inputs_.push_back(outer_.read(tensor));
    for (const Tensor& tensor : carried_) inputs_.push_back(outer_.read(as_real(tensor)));
  }

  size_t parameter_count() const { return updated_.size() + carried_.size(); }
  /// Storages that a region wrote to but that are not updated. If there are any, the step is void.
  const Tensors& overlooked() const { return overlooked_; }

  /// `holds` is true wherever the region runs.
  ir::Region record(const Body& body, const SymBool& holds) {
    return record_exactly(
        [&](const Tensors& carried) {
          Tensors results = body(carried);
          check(results.size() >= carried.size(),
                "expected the body to return {} carried tensors, but got {}", carried.size(),
                results.size());
          for (size_t i = 0; i < carried.size(); ++i) require_same_type(carried[i], results[i]);
          are_complex_.clear();
          for (Tensor& result : results) {
            are_complex_.push_back(is_complex(result.dtype()));
            result = as_real(result);
          }
          results.insert(results.begin(), updated_.begin(), updated_.end());
          return results;
        },
        holds, Role::Body);
  }

  ir::Region record_condition(const Condition& more) {
    return record_exactly(
        [&](const Tensors& carried) {
          const Tensor flag = more(carried);
          check(flag.dtype() == DType::Bool && flag.numel().is(1),
                "expected the condition to give one bool, but got {}", describe(flag));
          return Tensors{flag};
        },
        true, Role::Condition);
  }

  std::vector<ir::Type> parameter_types() const {
    std::vector<ir::Type> types;
    for (const ir::Value input : std::span(inputs_).first(parameter_count()))
      types.push_back({outer_.graph[input].dtype, outer_.graph[input].sizes});
    return types;
  }

  Tensors finish(ir::Host host) {
    Tensors results = outer_.add_host(std::move(host), std::move(inputs_));
    for (size_t i = 0; i < updated_.size(); ++i) outer_.write(updated_[i], outer_.read(results[i]));
    results.erase(results.begin(), results.begin() + std::ssize(updated_));
    for (size_t i = 0; i < results.size(); ++i) {
      if (are_complex_[i]) results[i] = as_complex(results[i]);
    }
    return results;
  }

 private:
  Tensor all_of(const std::shared_ptr<Storage>& storage) const {
    const Tensor bytes(storage, DType::UInt8, {}, {});
    const DType dtype = outer_.graph[outer_.contents_of(bytes).value].dtype;
    return {storage, dtype, {storage->bytes / size_of(dtype)}, {1}};
  }

  ir::Region record_exactly(const Body& body, const SymBool& holds, Role role) {
    Recorder inner(&outer_);
    inner.repeats |= role == Role::Condition;
    inner.assumptions.assume(holds);
    if (runs_ == Runs::Repeatedly) {
      for (const Tensor& tensor : updated_) inner.declare_input(tensor);
    }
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
      check<UnsupportedError>(!external.written || external.captured || role == Role::Body,
                              "a loop's condition cannot write to a carried tensor");
      if (!external.captured) continue;
      const Tensor whole = all_of(external.captured);
      const auto lists_it = [&](const Tensors& list) {
        return std::ranges::count(list, external.captured, &Tensor::storage) > 0;
      };
      if (external.written && !lists_it(updated_) && !lists_it(overlooked_))
        overlooked_.push_back(whole);
      region.captures.push_back(inputs_.size());
      inputs_.push_back(outer_.read_storage(whole));
    }
    region.graph = std::make_shared<ir::Graph>(std::move(inner.graph));
    return region;
  }

  Recorder& outer_;
  Runs runs_;
  Tensors updated_;
  Tensors carried_;
  Tensors overlooked_;
  /// For each result that the caller gets.
  std::vector<bool> are_complex_;
  std::vector<ir::Value> inputs_;
};

/// Only a trace shows what a region writes to, so one that does is traced a second time.
Tensors add_step(Runs runs, const Tensors& carried,
                 const std::function<ir::Host(Step&)>& describe) {
  Tensors updated;
  while (true) {
    Step step(runs, updated, carried);
    ir::Host host = describe(step);
    if (step.overlooked().empty()) return step.finish(std::move(host));
    updated.insert(updated.end(), step.overlooked().begin(), step.overlooked().end());
  }
}

/// Gives each size in which the two regions' results differ a symbol.
ir::Host merge_results(ir::Branch branch) {
  ir::Host host{.results = output_types(branch.if_true)};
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
  host.action = std::move(branch);
  return host;
}

Body counted(const Sym& counter, Body body) {
  return [counter, body = std::move(body)](const Tensors& carried) {
    Recorder::current().counters.push_back(counter);
    return body(carried);
  };
}

bool writes_outside(const Condition& more, const Tensors& carried) {
  Step trial(Runs::Repeatedly, {}, carried);
  trial.record_condition(more);
  return !trial.overlooked().empty();
}

/// A condition's region gives only its flag. So one that writes runs before the loop and at the end
/// of the body instead, and the loop carries the flag.
Tensors loop_on_carried_flag(const Tensors& initial, const Condition& more, const Body& body) {
  const auto with_flag = [&](Tensors carried) {
    check(carried.size() == initial.size(), "expected the body to return {} tensors, but got {}",
          initial.size(), carried.size());
    carried.push_back(more(carried));
    return carried;
  };
  Tensors results = loop_while(
      with_flag(initial), [](const Tensors& all) { return all.back(); },
      [&](const Tensors& all) { return with_flag(body({all.begin(), all.end() - 1})); });
  results.pop_back();
  return results;
}

}  // namespace

Tensors branch(const SymBool& condition, const Branch& if_true, const Branch& if_false) {
  if (known(condition)) return if_true();
  if (known(!condition)) return if_false();
  return add_step(Runs::Once, {}, [&](Step& step) {
    return merge_results({condition,
                          step.record([&](const Tensors&) { return if_true(); }, condition),
                          step.record([&](const Tensors&) { return if_false(); }, !condition)});
  });
}

Tensors loop(const Sym& count, const Tensors& initial,
             const std::function<Tensors(const Sym&, const Tensors&)>& body) {
  require(count >= 0, "expected a number of steps that is not negative, but got {}", count);
  const Sym counter = Recorder::current().data_symbol({.min = 0});
  // With no step to run, the body is still traced for its results' types.
  const SymBool in_range = count.is(0) ? SymBool(true) : counter < count;
  return add_step(Runs::Repeatedly, initial, [&](Step& step) {
    const ir::Region region =
        step.record(counted(counter, std::bind_front(body, counter)), in_range);
    const auto changes = [&](const Sym& size) {
      return is_local(size, region) || mentions(size, counter);
    };
    std::vector<ir::Type> results = step.parameter_types();
    const std::vector<ir::Type> outputs = output_types(region);
    for (ir::Type type : std::span(outputs).subspan(step.parameter_count())) {
      check(std::ranges::none_of(type.sizes, changes),
            "cannot stack results whose sizes {} may change from step to step", type.sizes);
      type.sizes.insert(type.sizes.begin(), count);
      results.push_back(std::move(type));
    }
    return ir::Host{ir::Loop{step.parameter_count(), region, counter, count}, std::move(results)};
  });
}

Tensors loop_while(const Tensors& initial, const Condition& more, const Body& body) {
  if (writes_outside(more, initial)) return loop_on_carried_flag(initial, more, body);
  const Sym counter = Recorder::current().data_symbol({.min = 0});
  return add_step(Runs::Repeatedly, initial, [&](Step& step) {
    const ir::Region condition = step.record_condition(more);
    const ir::Region region = step.record(counted(counter, body), true);
    const size_t extra = region.graph->outputs.size() - step.parameter_count();
    check(extra == 0, "expected the body to return {} tensors, but got {}", initial.size(),
          initial.size() + extra);
    return ir::Host{ir::Loop{step.parameter_count(), region, counter, condition},
                    step.parameter_types()};
  });
}

}  // namespace wick::prim
