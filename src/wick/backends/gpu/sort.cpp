// A merge sort of positions, in which every element finds its own place. The first kernel orders
// short runs by counting, and each pass of the second merges two neighbouring runs by a binary
// search. Of a run, only as many as are wanted at the end are ever looked at.
#include <array>
#include <bit>

#include "wick/backends/gpu/routines.h"
#include "wick/backends/gpu/schedules.h"
#include "wick/runtime/counters.h"
#include "wick/runtime/exec/device_queue.h"

namespace wick::gpu {
namespace {

using kir::Value;

constexpr int64_t first_run = 128;

Sym size_named(const char* name) { return Sym::symbol(name, {.min = 1}); }

/// What both kernels are written in terms of.
struct Sizes {
  Sym rows = size_named("rows"), length = size_named("length"), wanted = size_named("wanted");
  /// From one row of the result to the next.
  Sym pitch = size_named("pitch");
  /// Of the runs that are merged, and the most steps of a search in one.
  Sym run = size_named("run"), steps = size_named("steps");
};

Sym as_index(kir::Builder& builder, Value value, const Sym& extent) {
  Sym variable = builder.variable(extent);
  builder.bind(variable, value);
  return variable;
}

/// Equal keys keep their order.
Value precedes(Value key, Value position, Value other_key, Value other_position) {
  return (key < other_key) | ((key == other_key) & (position < other_position));
}

/// Its arrays are the result and the keys.
kir::Kernel order_runs(const Sizes& n, DType dtype) {
  const Shape counts{n.rows, sym::ceil_div(n.length, first_run)};
  kir::Builder builder(product(counts), 0);
  const Value result = builder.argument(0, DType::Int64);
  const Value keys = builder.argument(1, dtype);
  const Sym thread = builder.thread(first_run);
  const sym::Index task = named_index(builder, builder.task(), counts);
  const Sym start = task[1] * first_run;
  const Value shown = builder.scratch(dtype, first_run);
  const Value key =
      builder.load(keys, task[0] * n.length + start + thread, start + thread < n.length);
  builder.store(shown, thread, key);
  builder.barrier();
  builder.when(start + thread < n.length, [&] {
    const Value before = builder.declare(builder.index(0));
    builder.loop(sym::min(n.length - start, first_run), first_run, [&](const Sym& other) {
      const Value counts_too =
          precedes(builder.load(shown, other), builder.index(other), key, builder.index(thread));
      builder.assign(before, builder.read(before) + cast(counts_too, DType::Int64));
    });
    const Sym rank = as_index(builder, builder.read(before), first_run);
    builder.when(rank < n.wanted, [&] {
      builder.store(result, task[0] * n.pitch + start + rank, builder.index(start + thread));
    });
  });
  return builder.finish(0);
}

/// Its arrays are the result, the keys, and the result before.
kir::Kernel merge_runs(const Sizes& n, DType dtype) {
  const Shape counts{n.rows, sym::ceil_div(n.length, first_run)};
  kir::Builder builder(product(counts), 0);
  const Value result = builder.argument(0, DType::Int64);
  const Value keys = builder.argument(1, dtype);
  const Value runs = builder.argument(2, DType::Int64);
  const Sym thread = builder.thread(first_run);
  const sym::Index task = named_index(builder, builder.task(), counts);
  const Sym i = task[1] * first_run + thread;
  const Sym row = task[0] * n.length;
  const auto key_at = [&](Value position) {
    return builder.load(keys, row + as_index(builder, position, n.length));
  };
  builder.when(i < n.length && i % n.run < n.wanted, [&] {
    const Value position = builder.load(runs, row + i);
    const Value key = key_at(position);
    const Sym pair = i - i % (2 * n.run);
    const Sym other = pair + (1 - i / n.run % 2) * n.run;
    const Value low = builder.declare(builder.index(0));
    const Value high =
        builder.declare(builder.index(sym::min(n.length - other, sym::min(n.run, n.wanted))));
    builder.loop(n.steps, [&](const Sym&) {
      builder.when(builder.read(low) < builder.read(high), [&] {
        const Value middle = (builder.read(low) + builder.read(high)) >> builder.index(1);
        const Value found = builder.load(runs, row + other + as_index(builder, middle, n.run));
        const Value is_before = precedes(key_at(found), found, key, position);
        builder.assign(low, select(is_before, middle + builder.index(1), builder.read(low)));
        builder.assign(high, select(is_before, builder.read(high), middle));
      });
    });
    const Sym rank = i % n.run + as_index(builder, builder.read(low), n.run + 1);
    builder.when(rank < n.wanted,
                 [&] { builder.store(result, task[0] * n.pitch + pair + rank, position); });
  });
  return builder.finish(0);
}

struct Sorter {
  void operator()(runtime::HostCall& call, runtime::DeviceQueue& queue) const {
    const runtime::HostArray& keys = call.inputs[0];
    const runtime::HostArray result = call.result(0);
    if (result.numel() == 0) return;
    const int64_t length = keys.shape.back();
    sym::Bindings values;
    values.bind(n.rows, keys.numel() / length);
    values.bind(n.length, length);
    values.bind(n.wanted, result.shape.back());
    std::array<void*, 2> spare{};
    void* before = nullptr;
    for (int64_t run = first_run, pass = 0; before != result.data; run *= 2, ++pass) {
      const bool is_last = run >= length;
      if (!is_last && spare[pass % 2] == nullptr)
        spare[pass % 2] = queue.allocate(8 * keys.numel());
      values.bind(n.pitch, is_last ? result.shape.back() : length);
      values.bind(n.run, run / 2);
      values.bind(n.steps, std::bit_width<uint64_t>(run / 2));
      std::vector<void*> arrays{is_last ? result.data : spare[pass % 2], keys.data};
      if (pass > 0) arrays.push_back(before);
      const kir::Kernel& kernel = kernels[pass > 0 ? 1 : 0];
      std::vector<int64_t> parameters = values.evaluate(kernel.parameters);
      ++runtime::counters().launches;
      queue.add({*code[pass > 0 ? 1 : 0], arrays, parameters,
                 values.evaluate(sym::extent_of(kernel.task)), kernel.scratch_bytes.value(), 0},
                {});
      before = arrays[0];
    }
  }

  Sizes n;
  std::vector<kir::Kernel> kernels;
  std::vector<std::shared_ptr<const runtime::Code>> code;
};

}  // namespace

ir::Graph with_device_sorts(const ir::Graph& graph, const compiler::Backend& backend,
                            const compiler::Target& target) {
  return ir::rewrite(graph, [&](ir::Graph& result, ir::Node node) {
    auto* host = std::get_if<ir::Host>(&node.primitive);
    auto* function = host != nullptr ? std::get_if<runtime::HostFunction>(&host->action) : nullptr;
    if (function != nullptr && function->name == "sort" && target.limits.group_size >= first_run) {
      const DType dtype = result[node.inputs[0]].dtype;
      Sorter sorter;
      sorter.kernels = {order_runs(sorter.n, dtype), merge_runs(sorter.n, dtype)};
      sorter.code = backend.build(sorter.kernels, target);
      *function = runtime::function_on_device(std::move(sorter));
    }
    return result.add(std::move(node));
  });
}

}  // namespace wick::gpu
