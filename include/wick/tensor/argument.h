// A value of any type that an operator's schema can name, and its conversions to C++ types.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "wick/tensor/generator.h"
#include "wick/tensor/tensor.h"

#pragma GCC visibility push(default)

namespace wick {

/// Layouts and memory formats are strings. Several results are a list.
class Argument {
 public:
  using List = std::vector<Argument>;

  /// None.
  Argument() = default;
  Argument(Tensor value) : value_(std::move(value)) {}
  Argument(std::string value) : value_(std::move(value)) {}
  Argument(const char* value) : value_(std::string(value)) {}
  Argument(DType value) : value_(value) {}
  Argument(Device value) : value_(value) {}
  Argument(Generator value) : value_(std::move(value)) {}
  Argument(List values) : value_(std::move(values)) {}
  template <std::convertible_to<Scalar> T>
  Argument(const T& value) : value_(Scalar(value)) {}
  template <class T>
  Argument(const std::optional<T>& value) : Argument(value ? Argument(*value) : Argument()) {}
  template <class T>
  Argument(const std::vector<T>& values) : value_(List(values.begin(), values.end())) {}
  /// A list of pairs.
  template <class T>
  Argument(const std::map<std::string, T>& values) : value_(List(values.begin(), values.end())) {}
  template <class A, class B>
  Argument(const std::pair<A, B>& pair)
      : value_(List{Argument(pair.first), Argument(pair.second)}) {}
  template <class... T>
  Argument(const std::tuple<T...>& values)
      : value_(std::apply([](const auto&... each) { return List{Argument(each)...}; }, values)) {}

  bool is_none() const { return value_.index() == 0; }
  /// The value if it is held as exactly this type, else null.
  template <class T>
  const T* get_if() const {
    return std::get_if<T>(&value_);
  }

  /// Converts as a schema does: a number serves as a tensor, and one value as a list of one.
  template <class T>
  T to() const {
    return convert(std::type_identity<T>{});
  }

 private:
  template <class T>
  using As = std::type_identity<T>;

  Argument convert(As<Argument>) const { return *this; }
  void convert(As<void>) const {}
  Tensor convert(As<Tensor>) const;
  Scalar convert(As<Scalar>) const;
  Sym convert(As<Sym>) const;
  SymBool convert(As<SymBool>) const;
  SymFloat convert(As<SymFloat>) const;
  int64_t convert(As<int64_t>) const;
  bool convert(As<bool>) const;
  double convert(As<double>) const;
  std::string convert(As<std::string>) const;
  DType convert(As<DType>) const;
  Device convert(As<Device>) const;
  Generator convert(As<Generator>) const;

  template <class T>
  std::optional<T> convert(As<std::optional<T>>) const {
    return is_none() ? std::nullopt : std::optional<T>(to<T>());
  }
  template <class T>
  std::vector<T> convert(As<std::vector<T>>) const {
    std::vector<T> values;
    for (const Argument& item : items()) values.push_back(item.to<T>());
    return values;
  }
  template <class T>
  std::map<std::string, T> convert(As<std::map<std::string, T>>) const {
    const auto entries = to<std::vector<std::pair<std::string, T>>>();
    return {entries.begin(), entries.end()};
  }
  template <class A, class B>
  std::pair<A, B> convert(As<std::pair<A, B>>) const {
    return std::make_from_tuple<std::pair<A, B>>(to<std::tuple<A, B>>());
  }
  template <class... T>
  std::tuple<T...> convert(As<std::tuple<T...>>) const {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return std::tuple<T...>{items()[I].template to<T>()...};
    }(std::index_sequence_for<T...>{});
  }

  std::span<const Argument> items() const;
  template <class T>
  const T& expect(std::string_view expected) const;

  std::variant<std::monostate, Tensor, Scalar, std::string, DType, Device, Generator, List> value_;
};

/// A short description for messages: a tensor's dtype and sizes, or a plain value.
std::string to_string(const Argument& argument);

/// Appends the tensors that it holds, at any depth of lists.
void collect_tensors(const Argument& argument, std::vector<Tensor>& tensors);

/// The same nesting of lists, with each other value replaced.
template <class Function>
Argument map_leaves(const Argument& argument, const Function& function) {
  const auto* list = argument.get_if<Argument::List>();
  if (list == nullptr) return function(argument);
  Argument::List mapped;
  mapped.reserve(list->size());
  for (const Argument& item : *list) mapped.push_back(map_leaves(item, function));
  return mapped;
}

/// Calls a typed function on arguments converted to its parameters' types.
template <class... Parameters, class Function>
Argument call_unboxed(const Function& function, const Argument::List& arguments) {
  return [&]<size_t... I>(std::index_sequence<I...>) -> Argument {
    if constexpr (std::is_void_v<std::invoke_result_t<Function, Parameters...>>) {
      function(arguments[I].template to<std::decay_t<Parameters>>()...);
      return {};
    } else {
      return function(arguments[I].template to<std::decay_t<Parameters>>()...);
    }
  }(std::index_sequence_for<Parameters...>{});
}

}  // namespace wick

template <>
struct fmt::formatter<wick::Argument> : wick::TextFormatter {};

#pragma GCC visibility pop
