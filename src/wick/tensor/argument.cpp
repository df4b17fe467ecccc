#include "wick/tensor/argument.h"

#include "wick/base/error.h"

namespace wick {

template <class T>
const T& Argument::expect(std::string_view expected) const {
  const T* value = get_if<T>();
  if (value == nullptr) fail("expected {}, but got {}", expected, *this);
  return *value;
}

Tensor Argument::convert(As<Tensor>) const {
  const auto* number = get_if<Scalar>();
  return number != nullptr ? Tensor(*number) : expect<Tensor>("a tensor");
}

Scalar Argument::convert(As<Scalar>) const {
  const auto* tensor = get_if<Tensor>();
  if (tensor != nullptr && tensor->is_number()) return tensor->storage()->number.value_or(0);
  return expect<Scalar>("a number");
}

Sym Argument::convert(As<Sym>) const {
  const auto& number = expect<Scalar>("an integer");
  check(category(number.dtype()) <= 1, "expected an integer, but got {}", number);
  return number.to_sym();
}

SymBool Argument::convert(As<SymBool>) const { return expect<Scalar>("a bool").to_sym_bool(); }
SymFloat Argument::convert(As<SymFloat>) const { return to<Scalar>().to_sym_float(); }
int64_t Argument::convert(As<int64_t>) const { return Scalar(to<Sym>()).to_int(); }
bool Argument::convert(As<bool>) const { return expect<Scalar>("a bool").to_bool(); }
double Argument::convert(As<double>) const { return to<Scalar>().to_double(); }
std::string Argument::convert(As<std::string>) const { return expect<std::string>("a string"); }
DType Argument::convert(As<DType>) const { return expect<DType>("a dtype"); }
Generator Argument::convert(As<Generator>) const { return expect<Generator>("a generator"); }

Device Argument::convert(As<Device>) const {
  const auto* name = get_if<std::string>();
  return name != nullptr ? parse_device(*name) : expect<Device>("a device");
}

std::span<const Argument> Argument::items() const {
  const auto* list = get_if<List>();
  return list != nullptr ? std::span<const Argument>(*list) : std::span(this, 1);
}

std::string to_string(const Argument& argument) {
  if (const auto* tensor = argument.get_if<Tensor>())
    return tensor->defined() ? describe(*tensor) : "an undefined tensor";
  if (const auto* number = argument.get_if<Scalar>()) return to_string(*number);
  if (const auto* text = argument.get_if<std::string>()) return '"' + *text + '"';
  if (const auto* dtype = argument.get_if<DType>()) return to_string(*dtype);
  if (const auto* device = argument.get_if<Device>()) return to_string(*device);
  if (const auto* list = argument.get_if<Argument::List>()) return "[" + join(*list) + "]";
  return argument.is_none() ? "None" : "a generator";
}

void collect_tensors(const Argument& argument, std::vector<Tensor>& tensors) {
  if (const auto* tensor = argument.get_if<Tensor>()) tensors.push_back(*tensor);
  if (const auto* list = argument.get_if<Argument::List>()) {
    for (const Argument& item : *list) collect_tensors(item, tensors);
  }
}

}  // namespace wick
