#include "wick/tensor/eager.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "wick/tensor/trace.h"

namespace wick {
namespace {

/// All that a trace can see of the arguments, as bytes, and the tensors that it takes as inputs.
class Signature {
 public:
  Signature(const void* function, const Argument::List& arguments) {
    key.reserve(256);
    append(function);
    for (const Argument& argument : arguments) add(argument);
  }

  std::string key;
  std::vector<Tensor> inputs;

 private:
  template <class... Plain>
  void append(const Plain&... values) {
    (key.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  }

  void add(const Argument& argument) {
    if (const auto* tensor = argument.get_if<Tensor>()) return add(*tensor);
    if (const auto* number = argument.get_if<Scalar>()) return add(*number);
    if (const auto* generator = argument.get_if<Generator>())
      return append('g', generator->identity());
    if (const auto* list = argument.get_if<Argument::List>()) {
      append('l', list->size());
      for (const Argument& item : *list) add(item);
      return;
    }
    const std::string text = to_string(argument);
    append('s', text.size());
    key += text;
  }

  void add(const Scalar& number) {
    append('n', number.dtype());
    category(number.dtype()) <= 1 ? append(number.to_int()) : append(number.to_complex());
  }

  void add(const Tensor& tensor) {
    const Storage& storage = *tensor.storage();
    const auto first_alias =
        std::ranges::find(inputs, tensor.storage(), &Tensor::storage) - inputs.begin();
    append('t', tensor.dtype(), storage.device, tensor.is_number(), tensor.dim(),
           tensor.offset().value(), storage.bytes.value(), first_alias);
    for (int64_t d = 0; d < tensor.dim(); ++d)
      append(tensor.sizes()[d].value(), tensor.strides()[d].value());
    storage.number ? add(*storage.number) : inputs.push_back(tensor);
  }
};

/// Bounded by keeping two generations: what goes unused for a whole one is dropped.
class Memo {
 public:
  std::optional<Compiled> find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = young_.find(key); found != young_.end()) return found->second;
    auto entry = old_.extract(key);
    if (entry.empty()) return std::nullopt;
    return young_.insert(std::move(entry)).position->second;
  }

  void insert(std::string key, Compiled compiled) {
    const std::scoped_lock lock(mutex_);
    if (young_.size() >= generation_size) old_ = std::exchange(young_, {});
    young_.emplace(std::move(key), std::move(compiled));
  }

 private:
  static constexpr size_t generation_size = 4096;
  std::mutex mutex_;
  std::unordered_map<std::string, Compiled> young_;
  std::unordered_map<std::string, Compiled> old_;
};

}  // namespace

Argument run_eagerly(const void* function, const Argument::List& arguments,
                     const std::function<Argument()>& body) {
  // Never destroyed: unloading each kernel at exit would only take time.
  static Memo& memo = *new Memo;
  Signature signature(function, arguments);
  std::optional<Compiled> compiled = memo.find(signature.key);
  if (!compiled) {
    Trace trace({.generic_kernels = true});
    for (const Tensor& input : signature.inputs) trace.input(input);
    compiled = trace.compile(body());
    memo.insert(std::move(signature.key), *compiled);
  }
  return compiled->run(signature.inputs);
}

}  // namespace wick
