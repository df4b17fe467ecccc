#include "wick/tensor/recorder.h"

#include <algorithm>
#include <utility>

#include "wick/tensor/layout.h"
#include "wick/tensor/regrouping.h"

namespace wick {
namespace {

/// Each view operator checks its arguments. This keeps a slip in one from reaching a kernel.
void check_inside_storage(const Tensor& x) {
  const auto are_constant = [](const Shape& shape) {
    return std::ranges::all_of(shape, &Sym::is_constant);
  };
  const Sym& bytes = x.storage()->bytes;
  if (!are_constant(x.sizes()) || !are_constant(x.strides()) || !x.offset().is_constant() ||
      !bytes.is_constant() || x.numel().is(0))
    return;
  const auto is_negative = [](const Sym& number) { return number.value() < 0; };
  check(!is_negative(x.offset()) && std::ranges::none_of(x.strides(), is_negative) &&
            bytes_needed(x.dtype(), x.sizes(), x.strides(), x.offset()).value() <= bytes.value(),
        "{} with strides {} at offset {} lies outside its storage of {} bytes", describe(x),
        x.strides(), x.offset(), bytes);
}

/// Takes a value from a view's storage to the view, or back.
ir::Value with_sign_of(const Tensor& view, ir::Graph& graph, ir::Value value) {
  if (!view.is_mirrored()) return value;
  const ir::Value wide = graph.map(ir::ScalarOp::Cast, {value}, compute_type(view.dtype()));
  return graph.map(ir::ScalarOp::Cast, {graph.map(ir::ScalarOp::Neg, {wide})}, view.dtype());
}

}  // namespace

Recorder::Recorder(Recorder* parent) : parent_(parent), previous_(std::exchange(innermost_, this)) {
  if (parent == nullptr) return;
  device = parent->device;
  generator = parent->generator;
  repeats = parent->repeats;
  counters = parent->counters;
  graph.origin = parent->graph.origin;
}

bool Recorder::is_constant(const std::shared_ptr<Storage>& storage) const {
  return parent_ != nullptr ? parent_->is_constant(storage) : constants_.contains(storage);
}

void Recorder::stop() {
  if (innermost_ == this) innermost_ = previous_;
}

Recorder& Recorder::current() {
  if (innermost_ == nullptr) fail("a primitive can be called only inside an operator's definition");
  return *innermost_;
}

void Recorder::declare_input(const Tensor& tensor) {
  const size_t position = input_count_++;
  if (find(tensor) == nullptr)
    add_external(tensor, {position, tensor.offset().value() * size_of(tensor.dtype())});
}

Recorder::Contents& Recorder::add_external(const Tensor& tensor, External external) {
  const std::shared_ptr<Storage>& storage = tensor.storage();
  meet(storage->device);
  const auto slot = std::ssize(externals);
  // A region takes a storage of its parent's with the dtype that it is held in there.
  const bool inherited = parent_ != nullptr && external.captured;
  const DType dtype = inherited ? parent_->graph[parent_->contents_of(tensor).value].dtype
                                : real_type(tensor.dtype());
  const ir::Input input{slot, is_constant(storage)};
  const ir::Value value = graph.add({input, {}, dtype, {storage->bytes / size_of(dtype)}});
  externals.push_back(std::move(external));
  return contents_[storage.get()] = {storage, value, {0}, slot};
}

const Recorder::Contents* Recorder::find(const Tensor& tensor) const {
  const auto found = contents_.find(tensor.storage().get());
  return found == contents_.end() ? nullptr : &found->second;
}

Recorder::Contents& Recorder::contents_of(const Tensor& tensor) {
  check<UnsupportedError>(tensor.structure() == nullptr,
                          "does not support nested tensors, or sparse ones");
  const std::shared_ptr<Storage>& storage = tensor.storage();
  if (const auto found = contents_.find(storage.get()); found != contents_.end())
    return found->second;
  if (const std::optional<Scalar>& number = storage->number) {
    if (!is_complex(number->dtype()))
      return contents_[storage.get()] = {storage, number_value(graph, *number)};
    const auto part = [&](const Scalar& x) { return graph.view(number_value(graph, x), {1}, {}); };
    const ir::Value pair = graph.add(
        {ir::Concat{0}, {part(number->real()), part(number->imag())}, DType::Float64, {2}});
    return contents_[storage.get()] = {storage, pair, {0}};
  }
  check(parent_ != nullptr || storage->buffer || storage->device == Device::Meta,
        "this {} belongs to a trace that has ended", describe(tensor));
  return add_external(tensor, {.captured = storage});
}

std::vector<const Recorder::Contents*> Recorder::external_contents() const {
  std::vector<const Contents*> by_slot(externals.size());
  for (const auto& [storage, contents] : contents_) {
    if (contents.slot) by_slot[*contents.slot] = &contents;
  }
  return by_slot;
}

// A view's map is recovered from its strides alone: the simplifier undoes the flattening.
sym::Index Recorder::locate(const Tensor& tensor, const Contents& contents) const {
  check_inside_storage(tensor);
  const Shape& sizes = graph[contents.value].sizes;
  const sym::Index axes = sym::axes_of(tensor.sizes());
  if (tensor.offset().is(0) && same(tensor.sizes(), sizes) &&
      same(tensor.strides(), dense_strides(sizes, contents.order)))
    return axes;
  Shape in_memory;
  for (const int64_t d : contents.order) in_memory.push_back(sizes[d]);
  const sym::Index by_memory =
      sym::unflatten(tensor.offset() + sym::linearize(axes, tensor.strides()), in_memory);
  sym::Index index(sizes.size());
  for (size_t i = 0; i < index.size(); ++i) index[contents.order[i]] = by_memory[i];
  return index;
}

ir::Value Recorder::reinterpret(ir::Value value, DType dtype) {
  check<UnsupportedError>(!is_complex(dtype), "does not support {} tensors", dtype);
  return graph.map(ir::ScalarOp::Bitcast, {value}, dtype);
}

Recorder::Contents Recorder::in_width_of(const Tensor& tensor) {
  const Contents& contents = contents_of(tensor);
  if (size_of(graph[contents.value].dtype) == size_of(real_type(tensor.dtype()))) return contents;
  const ir::Expr all{&graph, read_storage(tensor)};
  const ir::Expr flat = all.reshape({product(all.sizes())});
  return {contents.storage, regrouped(flat, real_type(tensor.dtype())).value, {0}, contents.slot};
}

ir::Value Recorder::read(const Tensor& tensor) {
  const Contents contents = in_width_of(tensor);
  const ir::Value held = graph.view(contents.value, tensor.sizes(), locate(tensor, contents));
  return with_sign_of(tensor, graph, reinterpret(held, tensor.dtype()));
}

ir::Value Recorder::read_storage(const Tensor& tensor) {
  const Contents& contents = contents_of(tensor);
  Shape sizes;
  for (const int64_t d : contents.order) sizes.push_back(graph[contents.value].sizes[d]);
  const sym::Index axes = sym::axes_of(sizes);
  sym::Index source(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) source[contents.order[i]] = axes[i];
  return graph.view(contents.value, std::move(sizes), std::move(source));
}

void Recorder::write(const Tensor& destination, ir::Value value) {
  for (int64_t d = 0; d < destination.dim(); ++d) {
    if (!destination.stride(d).is(0)) continue;
    require(destination.size(d) <= 1 || destination.numel() == 0,
            "cannot write to a tensor whose elements share memory: sizes {}, strides {}",
            destination.sizes(), destination.strides());
  }
  Contents& contents = contents_of(destination);
  if (destination.numel().is(0)) return;
  if (contents.slot) externals[*contents.slot].written = true;
  const DType held = graph[contents.value].dtype;
  const Sym count = product(graph[contents.value].sizes);
  contents = in_width_of(destination);
  const ir::Node& old = graph[contents.value];
  value = reinterpret(with_sign_of(destination, graph, value), old.dtype);
  DimOrder order = memory_order(destination);
  if (destination.offset().is(0) && known(destination.numel() == product(old.sizes)) &&
      is_dense(destination, order)) {
    contents.value = value;
    contents.order = std::move(order);
  } else {
    contents.value = graph.add({ir::Scatter{{locate(destination, contents)}},
                                {contents.value, value},
                                old.dtype,
                                old.sizes});
  }
  if (size_of(held) == size_of(destination.dtype())) return;
  const ir::Expr all{&graph, read_storage(destination)};
  contents.value = regrouped(all.reshape({product(all.sizes())}), held).with_length(0, count).value;
  contents.order = {0};
}

Tensor Recorder::wrap(ir::Value value, const ir::DimOrder& order) {
  meet(device);
  const ir::Node& node = graph[value];
  const auto storage =
      std::make_shared<Storage>(Storage{device, product(node.sizes) * size_of(node.dtype)});
  contents_[storage.get()] = {storage, value, order};
  return {storage, node.dtype, node.sizes, dense_strides(node.sizes, order)};
}

std::vector<Tensor> Recorder::add_host(ir::Host step, std::vector<ir::Value> inputs) {
  const ir::Value call = graph.add({std::move(step), std::move(inputs)});
  std::vector<Tensor> results;
  for (const ir::Type& type : graph[call].as<ir::Host>()->results) {
    results.push_back(
        wrap(graph.add({ir::Result{std::ssize(results)}, {call}, type.dtype, type.sizes})));
  }
  return results;
}

void Recorder::meet(Device place) {
  if (!is_accelerator(place)) return;
  if (parent_ != nullptr) return parent_->meet(place);
  check(target == Device::Cpu || target == place,
        "expected tensors on one accelerator, but got some on {} and some on {}", target, place);
  target = place;
}

Sym Recorder::data_symbol(sym::Range range) {
  if (parent_ != nullptr) return parent_->data_symbol(range);
  return Sym::symbol(fmt::format("u{}", symbol_count_++), range);
}

RandomStream& Recorder::stream_of(const Generator& generator) {
  check<UnsupportedError>(!repeats, "cannot draw random numbers in a loop's condition");
  if (parent_ != nullptr) return parent_->stream_of(generator);
  const auto found = std::ranges::find(streams, generator, &RandomStream::generator);
  if (found != streams.end()) return *found;
  const auto symbol = [&](std::string_view name) {
    return Sym::symbol(fmt::format("{}{}", name, streams.size()));
  };
  streams.push_back({generator, symbol("seed"), symbol("draw")});
  return streams.back();
}

Tensor placeholder(DType dtype, const Shape& sizes, const Shape& strides, Device device) {
  return {std::make_shared<Storage>(Storage{device, bytes_needed(dtype, sizes, strides)}), dtype,
          sizes, strides};
}

ir::Value number_value(ir::Graph& graph, const Scalar& number) {
  const DType dtype = number.dtype();
  if (!is_floating(dtype) && !is_complex(dtype))
    return graph.add({ir::Iota{number.to_sym()}, {}, dtype, {}});
  const ir::Value bits = graph.add({ir::Iota{number.to_sym_float().bits()}, {}, DType::Int64, {}});
  return graph.map(ir::ScalarOp::Bitcast, {bits}, DType::Float64);
}

}  // namespace wick
