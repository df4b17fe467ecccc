#include "wick/model/argument_attributes.h"

#include <complex>

namespace wick::model {
namespace {

using runtime::Attribute;

/// An argument is a list that starts with one of these.
enum class Tag : uint8_t {
  None,
  Tensor,
  Bool,
  Int,
  Float,
  Complex,
  Text,
  DType,
  Device,
  Generator,
  List
};

Attribute number(auto enumerator) { return {Sym(static_cast<int64_t>(enumerator))}; }

template <class Enum>
Enum enumerator_in(const Attribute& attribute) {
  return static_cast<Enum>(attribute.number().value());
}

Attribute tagged(Tag tag, Attribute::List parts = {}) {
  parts.insert(parts.begin(), number(tag));
  return {std::move(parts)};
}

Attribute attribute_of_number(const Scalar& x) {
  const auto bits = [](const Scalar& real) { return Attribute{real.to_sym_float().bits()}; };
  if (is_complex(x.dtype())) return tagged(Tag::Complex, {bits(x.real()), bits(x.imag())});
  if (is_floating(x.dtype())) return tagged(Tag::Float, {bits(x)});
  return tagged(x.dtype() == DType::Bool ? Tag::Bool : Tag::Int, {{x.to_sym()}});
}

struct Decoder {
  const runtime::HostCall& call;
  size_t next_input = 0;

  Argument decode(const Attribute& attribute) {
    const Attribute::List& parts = attribute.list();
    const auto integer = [&](size_t i) { return call.bindings.evaluate(parts[i].number()); };
    const auto real = [&](size_t i) { return std::bit_cast<double>(integer(i)); };
    switch (enumerator_in<Tag>(parts[0])) {
      case Tag::None: return {};
      case Tag::Tensor: {
        const auto [dtype, sizes] = type_in(parts[1]);
        return Tensor::copy_of(call.inputs[next_input++].data, dtype,
                               call.bindings.evaluate(sizes));
      }
      case Tag::Bool: return integer(1) != 0;
      case Tag::Int: return integer(1);
      case Tag::Float: return real(1);
      case Tag::Complex: return std::complex(real(1), real(2));
      case Tag::Text: return parts[1].text();
      case Tag::DType: return enumerator_in<DType>(parts[1]);
      case Tag::Device: return enumerator_in<Device>(parts[1]);
      case Tag::Generator:
        return *static_cast<const Generator*>(std::get<Attribute::Handle>(parts[1].value).get());
      case Tag::List: break;
    }
    Argument::List items;
    for (const Attribute& item : std::span(parts).subspan(1)) items.push_back(decode(item));
    return items;
  }
};

}  // namespace

Attribute attribute_of(const prim::TensorType& type) {
  Attribute::List parts{number(type.dtype)};
  for (const Sym& size : type.sizes) parts.push_back({size});
  return {std::move(parts)};
}

prim::TensorType type_in(const Attribute& attribute) {
  prim::TensorType type{enumerator_in<DType>(attribute.list()[0])};
  for (const Attribute& size : std::span(attribute.list()).subspan(1))
    type.sizes.push_back(size.number());
  return type;
}

Attribute attribute_of(const Argument& argument) {
  if (const auto* x = argument.get_if<Tensor>())
    return tagged(Tag::Tensor, {attribute_of(prim::TensorType{x->dtype(), x->sizes()})});
  if (const auto* x = argument.get_if<Scalar>()) return attribute_of_number(*x);
  if (const auto* x = argument.get_if<std::string>()) return tagged(Tag::Text, {{*x}});
  if (const auto* x = argument.get_if<DType>()) return tagged(Tag::DType, {number(*x)});
  if (const auto* x = argument.get_if<Device>()) return tagged(Tag::Device, {number(*x)});
  if (const auto* x = argument.get_if<Generator>())
    return tagged(Tag::Generator, {{Attribute::Handle(std::make_shared<Generator>(*x))}});
  if (argument.is_none()) return tagged(Tag::None);
  Attribute::List items;
  for (const Argument& item : *argument.get_if<Argument::List>())
    items.push_back(attribute_of(item));
  return tagged(Tag::List, std::move(items));
}

Argument argument_in(const Attribute& attribute, const runtime::HostCall& call) {
  return Decoder{call}.decode(attribute);
}

}  // namespace wick::model
