#include "wick/tensor/eager.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <utility>

#include "wick/base/error.h"
#include "wick/tensor/recorder.h"
#include "wick/tensor/trace.h"
#include "wick/tensor/trace_cache.h"

namespace wick {
namespace {

constexpr size_t most_signatures = 8192;

const Sym& number_symbol(size_t position) {
  thread_local std::deque<Sym> symbols;
  while (symbols.size() <= position)
    symbols.push_back(Sym::symbol(fmt::format("n{}", symbols.size())));
  return symbols[position];
}

/// The number that an argument is or stands for, if it is an integer or a float.
const Scalar* real_number(const Argument& argument) {
  const auto* number = argument.get_if<Scalar>();
  if (const auto* tensor = argument.get_if<Tensor>(); tensor != nullptr && tensor->is_number()) {
    if (const std::optional<Scalar>& held = tensor->storage()->number) number = &*held;
  }
  if (number == nullptr) return nullptr;
  const DType dtype = number->dtype();
  return dtype == DType::Int64 || dtype == DType::Float64 ? number : nullptr;
}

/// All that a trace can see of the arguments, and the tensors and numbers that it takes as inputs.
class Signature {
 public:
  Signature(const void* function, const Argument::List& arguments, const Invariances& invariances)
      : arguments_(arguments), invariances_(invariances) {
    key.words.reserve(48);
    inputs.reserve(4);
    key.add(std::bit_cast<intptr_t>(function));
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (const Scalar* number = open_number(i)) {
        key.add('v', number->dtype());
        bindings.bind(number_symbol(i), bits_of(*number));
      } else {
        add(arguments[i]);
      }
    }
    relocates_ = invariances.offsets && (invariances.aliasing || !shares_storage());
    if (relocates_) return;
    for (const Tensor& input : inputs) {
      key.add(input.offset().value(), input.storage()->bytes.value(),
              std::ranges::find(inputs, input.storage(), &Tensor::storage) - inputs.begin());
    }
  }

  /// Declares the inputs, and returns the arguments to trace on, which hide what the key leaves
  /// out.
  Argument::List declare(Trace& trace) const {
    Argument::List traced;
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (const Scalar* number = open_number(i)) {
        const Sym& symbol = number_symbol(i);
        traced.emplace_back(is_floating(number->dtype()) ? Scalar(SymFloat::from_bits(symbol))
                                                         : symbol);
        continue;
      }
      traced.push_back(map_leaves(arguments_[i], [&](const Argument& leaf) -> Argument {
        const auto* tensor = leaf.get_if<Tensor>();
        if (tensor == nullptr || tensor->storage()->number) return leaf;
        return declare(trace, *tensor);
      }));
    }
    return traced;
  }

  TraceKey key;
  std::vector<Tensor> inputs;
  sym::Bindings bindings;

 private:
  static int64_t bits_of(const Scalar& number) {
    return is_floating(number.dtype()) ? std::bit_cast<int64_t>(number.to_double())
                                       : number.to_int();
  }

  /// Where it may lie anywhere, a stand-in takes its place.
  Tensor declare(Trace& trace, const Tensor& x) const {
    if (!relocates_) {
      trace.input(x);
      return x;
    }
    check(x.storage()->buffer || x.device() == Device::Meta,
          "this {} belongs to a trace that has ended", describe(x));
    Tensor input =
        placeholder(x.dtype(), x.sizes(), x.strides(), x.device()).mirrored(x.is_mirrored());
    trace.input(input);
    return input;
  }

  const Scalar* open_number(size_t position) const {
    const std::vector<bool>* open = invariances_.numbers;
    return open != nullptr && (*open)[position] ? real_number(arguments_[position]) : nullptr;
  }

  bool shares_storage() const {
    return std::ranges::any_of(inputs, [&](const Tensor& input) {
      return std::ranges::count(inputs, input.storage(), &Tensor::storage) > 1;
    });
  }

  void add(const Argument& argument) {
    if (const auto* tensor = argument.get_if<Tensor>()) return add(*tensor);
    if (const auto* number = argument.get_if<Scalar>()) return add(*number);
    const auto* list = argument.get_if<Argument::List>();
    if (list == nullptr) return key.add_plain(argument);
    key.add('l', list->size());
    for (const Argument& item : *list) add(item);
  }

  void add(const Scalar& number) {
    const DType dtype = number.dtype();
    key.add('n', dtype);
    is_complex(dtype) ? key.add(bits_of(number.real()), bits_of(number.imag()))
                      : key.add(bits_of(number));
  }

  void add(const Tensor& tensor) {
    const Storage& storage = *tensor.storage();
    key.add(tensor.is_mirrored() ? 'm' : 't', tensor.dtype(), storage.device, tensor.is_number(),
            tensor.dim());
    for (int64_t d = 0; d < tensor.dim(); ++d)
      key.add(tensor.sizes()[d].value(), tensor.strides()[d].value());
    if (!storage.number) return inputs.push_back(tensor);
    add(*storage.number);
  }

  const Argument::List& arguments_;
  const Invariances& invariances_;
  bool relocates_ = false;
};

}  // namespace

Argument run_eagerly(const void* function, const Argument::List& arguments,
                     const std::function<Argument(const Argument::List&)>& body,
                     const Invariances& invariances) {
  static Lazy<TraceCache<Traced>> shared;
  TraceCache<Traced>& traces = shared.get([] { return TraceCache<Traced>(most_signatures); });
  Signature signature(function, arguments, invariances);
  std::shared_ptr traced = traces.find(signature.key);
  if (!traced) {
    Trace trace({.generic_kernels = true});
    traced = traces.add(signature.key, {trace.compile(body(signature.declare(trace)))});
  }
  return traced->compiled.run(signature.inputs, std::move(signature.bindings));
}

}  // namespace wick
