// The wrapper that turns one definition into an operator: eager, meta, traced and in place.
#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

#include "wick/tensor/schema.h"

#pragma GCC visibility push(default)

namespace wick {

/// What the wrapper does around a definition. With `Plain`, each result is new and contiguous.
enum Traits : uint32_t {
  Plain = 0,
  /// Each result is new and dense, in the memory order that the definition gave it.
  KeepOrder = 1 << 0,
  /// Each result is new and takes its memory order from the tensor arguments.
  InheritOrder = 1 << 1,
  /// The `Tensor` parameters arrive in their common dtype, with half types widened to float32.
  /// A result of that dtype is rounded back.
  Promote = 1 << 2,
  /// With `Promote`: a common dtype that is bool or integer becomes float32.
  ToFloat = 1 << 3,
  /// With `Promote`: numbers are rounded to the common dtype before widening, as comparisons do.
  RoundNumbers = 1 << 4,
  /// The definition calls no primitive, only other operators and `restride`. It runs with no trace
  /// of its own, and its results stand as they are: views, and operators that may return a view.
  View = 1 << 5,
  /// The definition writes to an argument, and its results stand as they are.
  Mutates = 1 << 6,
  /// The registry also offers `name_`, which stores the result in the first argument. With `View`
  /// it returns the view, for the caller to use in that argument's place.
  InPlace = 1 << 7,
  /// `out` may have any dtype that can hold the result's category. `InheritOrder` implies this.
  CastOut = 1 << 8,
  /// `out` must have the result's dtype, even with `InheritOrder`.
  ExactOut = 1 << 9,
  /// The in-place and `out` forms refuse to write where any other argument lies.
  Disjoint = 1 << 10,
  /// An element of a result depends only on that element of each broadcast argument. Such an
  /// operator takes nested tensors, and so do its other forms.
  PerElement = 1 << 11,
  /// It depends on more of a storage than the elements of its arguments, or on where those begin.
  SeesStorage = 1 << 12,
  /// It cannot tell a number from a tensor of no dimensions, so one trace serves all numbers.
  /// `Promote` implies this.
  OpaqueNumbers = 1 << 13,
  /// Its `int64_t` parameters take any value. Without this they are held to 32 bits, so that a
  /// definition's own sums and products of two cannot overflow.
  WideIntegers = 1 << 14,
  /// The registry also offers this view as `name_copy`, whose result has memory of its own.
  CopyForm = 1 << 15,
  /// Its `dtype` parameter is the one that it computes in, so `out` does not choose that.
  ComputesInDType = 1 << 16,

  // Inside an autocast region. With both of the first two, it runs in float32 and its result is
  // narrowed.

  /// It runs in the half type, where the export has recorded such a result.
  AutocastNarrow = 1 << 17,
  /// On the CPU it runs in float32.
  AutocastWide = 1 << 18,
  /// It runs in the half type, but its second argument is a state that may stay wide.
  AutocastRecurrent = 1 << 19,

  Elementwise = InheritOrder | PerElement,
  Pointwise = Elementwise | Promote | InPlace,
  FloatPointwise = Pointwise | ToFloat,
  Comparison = Pointwise | RoundNumbers,
};

constexpr Traits operator|(Traits a, Traits b) {
  return static_cast<Traits>(static_cast<uint32_t>(a) | static_cast<uint32_t>(b));
}

/// One overload, called with boxed arguments. A `Device` argument sets the results' device.
class Operator {
 public:
  using Definition = std::function<Argument(const Argument::List&)>;

  /// `takes_tensor` marks the parameters that the definition receives as a single tensor.
  Operator(Schema schema, Traits traits, Definition definition, std::vector<bool> takes_tensor);

  const Schema& schema() const { return schema_; }
  bool has(Traits traits) const { return (traits_ & traits) == traits; }
  const std::vector<bool>& takes_tensor() const { return takes_tensor_; }

  Argument operator()(Argument::List positional, const Keywords& keywords = {}) const;

  /// The same definition under another name.
  Operator renamed(std::string name) const;

 private:
  Argument trace(Argument::List arguments) const;
  /// Converts the tensor arguments, and returns their common dtype.
  DType promote(Argument::List& arguments) const;

  Schema schema_;
  Traits traits_;
  Definition definition_;
  std::vector<bool> takes_tensor_;
};

/// Adds an overload to the registry, with its in-place and `out` forms and ATen's other names for
/// it. It lives for ever.
const Operator& register_operator(Operator overload);

/// By qualified name, such as "aten.add.Tensor"; null if there is none.
const Operator* find_operator(std::string_view qualified_name);

/// Every overload, sorted by qualified name.
std::vector<const Operator*> all_operators();

namespace detail {

/// Gives `Op` a call operator for the first `Taken...` parameters and for each longer prefix.
template <class Result, class Taken, class... Rest>
struct Calls;

template <class Result, class... Taken>
struct Calls<Result, std::tuple<Taken...>> {
  Result operator()(Taken... arguments) const {
    return (*first_overload)(Argument::List{Argument(arguments)...}).template to<Result>();
  }
  const Operator* first_overload = nullptr;
};

template <class Result, class... Taken, class Next, class... Rest>
struct Calls<Result, std::tuple<Taken...>, Next, Rest...>
    : Calls<Result, std::tuple<Taken..., Next>, Rest...> {
  using Calls<Result, std::tuple<Taken..., Next>, Rest...>::operator();
  Result operator()(Taken... arguments) const {
    return (*this->first_overload)(Argument::List{Argument(arguments)...}).template to<Result>();
  }
};

template <class T>
inline constexpr bool holds_integers = std::same_as<T, int64_t>;
template <class T>
inline constexpr bool holds_integers<std::optional<T>> = holds_integers<T>;
template <class T>
inline constexpr bool holds_integers<std::vector<T>> = holds_integers<T>;

const Operator& register_overloads(std::initializer_list<std::string_view> schemas, Traits traits,
                                   const Operator::Definition& definition,
                                   const std::vector<bool>& takes_tensor,
                                   const std::vector<bool>& takes_integers);

}  // namespace detail

template <class Signature>
class Op;

/// A typed operator. Its definition's parameters follow the schema's, and a call may leave out
/// trailing arguments that have defaults there. Several schemas can share one definition; calls
/// from C++ use the first.
template <class Result, class... Parameters>
class Op<Result(Parameters...)> : public detail::Calls<Result, std::tuple<>, Parameters...> {
 public:
  using Definition = Result (*)(Parameters...);

  Op(std::initializer_list<std::string_view> schemas, Traits traits, Definition definition) {
    const auto boxed = [definition](const Argument::List& arguments) {
      return call_unboxed<Parameters...>(definition, arguments);
    };
    this->first_overload =
        &detail::register_overloads(schemas, traits, boxed, {is_tensor<Parameters>...},
                                    {detail::holds_integers<std::decay_t<Parameters>>...});
  }
  Op(const char* schema, Traits traits, Definition definition)
      : Op({std::string_view(schema)}, traits, definition) {}

 private:
  template <class T>
  static constexpr bool is_tensor =
      std::same_as<std::decay_t<T>, Tensor> || std::same_as<std::decay_t<T>, std::optional<Tensor>>;
};

namespace detail {

template <class Method>
struct SignatureOf;
template <class Lambda, class Result, class... Parameters>
struct SignatureOf<Result (Lambda::*)(Parameters...) const> {
  using Type = Result(Parameters...);
};

}  // namespace detail

// An overload that only the registry needs takes its signature from its lambda.
template <class Lambda>
Op(const char*, Traits, Lambda)
    -> Op<typename detail::SignatureOf<decltype(&Lambda::operator())>::Type>;
template <class Lambda>
Op(std::initializer_list<std::string_view>, Traits, Lambda)
    -> Op<typename detail::SignatureOf<decltype(&Lambda::operator())>::Type>;

}  // namespace wick

#pragma GCC visibility pop
