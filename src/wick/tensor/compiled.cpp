#include "wick/tensor/compiled.h"

#include <algorithm>

#include "wick/runtime/devices/accelerator.h"
#include "wick/runtime/exec/run.h"
#include "wick/tensor/compiled_parts.h"
#include "wick/tensor/layout.h"
#include "wick/tensor/mirror.h"
#include "wick/tensor/transfer.h"
#include "wick/tensor/write_protection.h"

namespace wick {
namespace {

using Source = Compiled::Parts::Source;

/// A storage of this call, and how many bytes into it the traced one began.
struct Located {
  std::shared_ptr<Storage> storage;
  int64_t shift = 0;
};

Located locate(const External& external, std::span<const Tensor> inputs) {
  if (!external.input) return {external.captured};
  check(*external.input < inputs.size(), "expected more than {} inputs", inputs.size());
  const Tensor& input = inputs[*external.input];
  return {input.storage(), input.offset().value() * size_of(input.dtype()) - external.offset};
}

std::span<const std::byte> memory_of(const External& external, std::span<const Tensor> inputs) {
  if (!external.input) {
    const Buffer buffer = external.captured->buffer.value_or(Buffer());
    return {buffer.data(), static_cast<size_t>(buffer.size())};
  }
  const Tensor& input = inputs[*external.input];
  if (!input.storage()->buffer) return {};
  return {static_cast<const std::byte*>(address_of(input)),
          static_cast<size_t>(bytes_spanned(input))};
}

/// Runs a plan on its accelerator. Inputs that lie elsewhere go there, and come back if written to.
std::vector<Buffer> run_remotely(const Compiled::Parts& parts, std::span<const Tensor> inputs,
                                 const std::vector<void*>& addresses, sym::Bindings& bindings) {
  const Device device = parts.plan.device;
  std::vector<void*> there = addresses;
  std::vector<std::tuple<int64_t, Device, Buffer>> copies;
  for (const runtime::Array& array : parts.plan.arrays) {
    if (array.kind != runtime::Array::Kind::Input) continue;
    const auto [storage, shift] = locate(parts.externals[array.position], inputs);
    if (storage->device == device || !storage->buffer) continue;
    const int64_t bytes = bindings.covers(array.count) ? bindings.evaluate(array.bytes())
                                                       : storage->buffer->size() - shift;
    const Buffer copy = runtime::copy_to(device, storage->device, addresses[array.position], bytes);
    there[array.position] = copy.data();
    copies.emplace_back(array.position, storage->device, copy);
  }
  std::vector<Buffer> outputs = runtime::run(parts.plan, there, bindings);
  for (const auto& [slot, home, copy] : copies) {
    if (parts.externals[slot].written)
      runtime::copy_memory(home, addresses[slot], device, copy.data(), copy.size());
  }
  return outputs;
}

/// Runs on a copy of the input with this position, whose sign is not the one that was traced.
Argument run_on_mirrored_copy(const Compiled& code, std::span<const Tensor> inputs, size_t position,
                              sym::Bindings bindings) {
  const Tensor& given = inputs[position];
  std::vector<Tensor> copies(inputs.begin(), inputs.end());
  copies[position] = copy_mirrored(given, !given.is_mirrored());
  Argument results = code.run(copies, std::move(bindings));
  if (code.mutates(position)) copy_back(given, copies[position]);
  return results;
}

Shape evaluate(Shape expressions, const sym::Bindings& bindings) {
  for (Sym& expression : expressions) expression = bindings.evaluate(expression);
  return expressions;
}

}  // namespace

void RandomStream::draw(sym::Bindings& bindings) const {
  const Generator::Position position = generator.advance(draws);
  bindings.bind(seed, static_cast<int64_t>(position.seed));
  bindings.bind(offset, static_cast<int64_t>(position.offset));
}

bool Compiled::accepts(const sym::Bindings& bindings) const {
  return std::ranges::all_of(parts_->guards,
                             [&](const SymBool& guard) { return bindings.holds(guard); });
}

Argument Compiled::run(std::span<const Tensor> inputs, sym::Bindings bindings) const {
  const Parts& parts = *parts_;
  for (size_t i = 0; i < std::min(inputs.size(), parts.mirrored_inputs.size()); ++i) {
    if (inputs[i].defined() && inputs[i].is_mirrored() != parts.mirrored_inputs[i])
      return run_on_mirrored_copy(*this, inputs, i, std::move(bindings));
  }
  std::vector<void*> addresses;
  addresses.reserve(parts.externals.size());
  for (const External& external : parts.externals) {
    const auto [storage, shift] = locate(external, inputs);
    check(!storage || storage->buffer || storage->device == Device::Meta,
          "an input belongs to a trace");
    if (storage && is_accelerator(storage->device) && !is_accelerator(parts.plan.device))
      fail("expected tensors on the cpu, but got one on {}", storage->device);
    if (storage && external.written) check_writable(*storage);
    addresses.push_back(storage && storage->buffer ? storage->buffer->data() + shift : nullptr);
  }
  for (const RandomStream& stream : parts.streams) stream.draw(bindings);
  bindings.add(parts.fixed);
  std::vector<Buffer> outputs = is_accelerator(parts.plan.device)
                                    ? run_remotely(parts, inputs, addresses, bindings)
                                    : runtime::run(parts.plan, addresses, bindings);

  if (parts.returned_input) return inputs[*parts.returned_input];

  std::vector<Located> storages;
  storages.reserve(parts.sources.size());
  for (const Source& source : parts.sources) {
    if (source.kind == Source::Kind::External) {
      storages.push_back(locate(parts.externals[source.position], inputs));
      continue;
    }
    Storage storage{source.traced->device, bindings.evaluate(source.traced->bytes)};
    if (source.kind == Source::Kind::Output) {
      Buffer& output = outputs[source.position];
      storage.buffer =
          storage.device == parts.plan.device
              ? std::move(output)
              : runtime::copy_to(storage.device, parts.plan.device, output.data(), output.size());
    }
    storages.push_back({std::make_shared<Storage>(std::move(storage))});
  }
  return map_leaves(parts.results, [&](const Argument& leaf) -> Argument {
    if (const auto* scalar = leaf.get_if<Scalar>()) return scalar->evaluate(bindings);
    const auto* traced = leaf.get_if<Tensor>();
    if (traced == nullptr) return leaf;
    const auto source = std::ranges::find(parts.sources, traced->storage().get(), &Source::traced);
    const auto& [storage, shift] = storages[source - parts.sources.begin()];
    return Tensor(storage, traced->dtype(), evaluate(traced->sizes(), bindings),
                  evaluate(traced->strides(), bindings),
                  bindings.evaluate(traced->offset()) + shift / size_of(traced->dtype()))
        .mirrored(traced->is_mirrored());
  });
}

bool Compiled::mutates(size_t input) const {
  return std::ranges::any_of(parts_->externals, [&](const External& external) {
    return external.input == input && external.written;
  });
}

bool Compiled::writes_shared_memory(std::span<const Tensor> inputs) const {
  const std::vector<External>& externals = parts_->externals;
  for (const External& written : externals) {
    if (!written.written) continue;
    const std::span<const std::byte> target = memory_of(written, inputs);
    for (const External& other : externals) {
      const std::span<const std::byte> source = memory_of(other, inputs);
      if (&other != &written &&
          std::max(target.data(), source.data()) <
              std::min(std::to_address(target.end()), std::to_address(source.end())))
        return true;
    }
  }
  return false;
}

const std::string& Compiled::graph_text() const { return parts_->graph_text; }
const std::string& Compiled::kernels_text() const { return parts_->kernels_text; }

}  // namespace wick
