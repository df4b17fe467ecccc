#include "wick/tensor/trace.h"

#include <algorithm>

#include "wick/backends/backends.h"
#include "wick/tensor/compiled_parts.h"
#include "wick/tensor/host_target.h"
#include "wick/tensor/layout.h"
#include "wick/tensor/transfer.h"

namespace wick {
namespace {

using Source = Compiled::Parts::Source;

/// A result may be a tensor that no operator has met.
void capture(Recorder& recorder, const Argument& results) {
  std::vector<Tensor> tensors;
  collect_tensors(results, tensors);
  for (const Tensor& tensor : tensors) {
    if (tensor.defined()) recorder.contents_of(tensor);
  }
}

/// Makes each result's storage an output of the graph, unless it exists already.
void declare_results(Recorder& recorder, const Argument& results, std::vector<ir::Output>& outputs,
                     Compiled::Parts& parts) {
  // The results outlive the trace, so they must not keep its real inputs alive.
  std::unordered_map<const Storage*, std::shared_ptr<Storage>> stand_ins;
  parts.results = map_leaves(results, [&](const Argument& leaf) -> Argument {
    const auto* tensor = leaf.get_if<Tensor>();
    if (tensor == nullptr || !tensor->defined()) return tensor == nullptr ? leaf : Argument();
    std::shared_ptr<Storage>& stand_in = stand_ins[tensor->storage().get()];
    if (!stand_in) {
      stand_in = std::make_shared<Storage>(Storage{tensor->device(), tensor->storage()->bytes});
      const Recorder::Contents& contents = recorder.contents_of(*tensor);
      Source source{stand_in.get(), Source::Kind::Meta};
      if (contents.slot) {
        source = {stand_in.get(), Source::Kind::External, *contents.slot};
      } else if (tensor->device() != Device::Meta) {
        source = {stand_in.get(), Source::Kind::Output, std::ssize(outputs)};
        outputs.push_back({contents.value, contents.order});
      }
      parts.sources.push_back(source);
    }
    return Tensor(stand_in, tensor->dtype(), tensor->sizes(), tensor->strides(), tensor->offset())
        .mirrored(tensor->is_mirrored());
  });
}

std::optional<size_t> position_among(const std::vector<Tensor>& inputs, const Argument& result) {
  const auto* y = result.get_if<Tensor>();
  for (size_t i = 0; y != nullptr && y->defined() && i < inputs.size(); ++i) {
    if (is_same_view(inputs[i], *y)) return i;
  }
  return std::nullopt;
}

/// Those of the tensors' storages that the trace has met.
std::vector<int64_t> slots_of(const Recorder& recorder, const std::vector<Tensor>& tensors) {
  std::vector<int64_t> slots;
  for (const Tensor& tensor : tensors) {
    const Recorder::Contents* contents = recorder.find(tensor);
    if (contents != nullptr && contents->slot) slots.push_back(*contents->slot);
  }
  return slots;
}

/// Refuses a graph that needs the elements of a meta tensor, or that writes to a constant.
void check_inputs(const Recorder& recorder, const ir::Graph& graph,
                  const std::vector<const Recorder::Contents*>& externals) {
  const std::vector<bool> live = ir::live_nodes(graph);
  for (ir::Value value = 0; value < graph.size(); ++value) {
    const auto* input = graph[value].as<ir::Input>();
    if (input == nullptr) continue;
    check<DataDependentError>(
        !live[value] || externals[input->slot]->storage->device != Device::Meta,
        "the result depends on the elements of a meta tensor");
    check(!input->constant || !recorder.externals[input->slot].written,
          "a tensor that was declared constant is written to");
  }
}

}  // namespace

Trace::Trace(Options options)
    : recorder_(std::make_unique<Recorder>()), options_(std::move(options)) {
  recorder_->meet(recorder_->device = options_.device);
  if (options_.generator) recorder_->generator = *options_.generator;
}

Trace::~Trace() = default;

bool Trace::active() { return Recorder::active() != nullptr; }

Tensor Trace::input(DType dtype, const Shape& sizes, const Shape& strides, Device device) {
  Tensor tensor = placeholder(dtype, sizes, strides, device);
  input(tensor);
  return tensor;
}

void Trace::input(const Tensor& example) {
  recorder_->declare_input(example);
  inputs_.push_back(example);
}

void Trace::constant(const Tensor& tensor) { recorder_->declare_constant(tensor); }

bool Trace::is_written(const Tensor& tensor) const {
  const Recorder::Contents* contents = recorder_->find(tensor);
  return contents != nullptr && contents->slot && recorder_->externals[*contents->slot].written;
}

Compiled Trace::compile(const Argument& results) {
  capture(*recorder_, results);
  return Compiled(compile(std::move(recorder_->graph), results, true));
}

std::pair<Argument, Compiled> Trace::run_and_defer(const Argument& now, const Argument& later) {
  capture(*recorder_, Argument::List{now, later});
  const std::shared_ptr first = compile(recorder_->graph, now, true);
  const std::shared_ptr second = compile(recorder_->graph, later, false);
  for (const Recorder::Contents* contents : recorder_->external_contents()) {
    const auto slot = static_cast<size_t>(contents->slot.value_or(0));
    if (first->externals[slot].input) {
      first->externals[slot] = {.captured = std::make_shared<Storage>(Storage{Device::Meta})};
    } else if (!recorder_->is_constant(contents->storage)) {
      second->externals[slot] = {.captured =
                                     copy_of(*contents->storage, contents->storage->device)};
    }
  }
  for (const RandomStream& stream : recorder_->streams) stream.draw(first->fixed);
  second->fixed = first->fixed;
  first->streams.clear();
  second->streams.clear();
  return {Compiled(first).run({}), Compiled(second)};
}

std::shared_ptr<Compiled::Parts> Trace::compile(ir::Graph graph, const Argument& results,
                                                bool writes) {
  Recorder& recorder = *recorder_;
  recorder.stop();
  auto parts = std::make_shared<Compiled::Parts>();
  declare_results(recorder, results, graph.outputs, *parts);
  parts->returned_input = position_among(inputs_, results);
  for (const Tensor& input : inputs_) parts->mirrored_inputs.push_back(input.is_mirrored());

  compiler::Options options{.generic_kernels = options_.generic_kernels,
                            .precision = options_.precision,
                            .kept_in_float32 = slots_of(recorder, options_.kept_in_float32),
                            .folded = options_.folded};
  const std::vector<const Recorder::Contents*> externals = recorder.external_contents();
  for (const Recorder::Contents* contents : externals) {
    const int64_t slot = std::ssize(options.constants);
    options.constants.push_back(contents->storage->buffer.value_or(Buffer()));
    if (writes && recorder.externals[slot].written && contents->storage->device != Device::Meta)
      graph.outputs.push_back({contents->value, contents->order, slot});
  }
  check_inputs(recorder, graph, externals);
  graph.assertions = recorder.assumptions.assertions();
  parts->guards = recorder.assumptions.guards();
  parts->externals = recorder.externals;
  parts->streams = recorder.streams;
  if (options_.keep_text) {
    for (const SymBool& guard : parts->guards)
      parts->graph_text += fmt::format("guard {}\n", guard);
    parts->graph_text += to_string(graph);
    options.listing = &parts->kernels_text;
  }
  const compiler::Target host = host_target(recorder.target);
  if (options_.target != nullptr) options.builder = &host.processor;
  parts->plan =
      compile_for(std::move(graph), options_.target != nullptr ? *options_.target : host, options);
  return parts;
}

}  // namespace wick
