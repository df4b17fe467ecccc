// The parts of a nested tensor, and what the rules for operators on them share. Not public.
#pragma once

#include <functional>
#include <string_view>

#include "wick/ops/types.h"
#include "wick/tensor/eager.h"
#include "wick/tensor/trace.h"
#include "wick/transforms/nested.h"

namespace wick {

/// The size that a nested tensor reports for its ragged dimension.
const Sym& ragged_size();

struct Jagged {
  Tensor values;
  /// int64.
  Tensor offsets;
  /// The ragged dimension of `values`. That of the nested tensor is one more.
  int64_t dim = 0;

  /// A view of a dense [batch, ...] if it can be, with members of equal lengths.
  static Jagged from_dense(const Tensor& x, int64_t dim);

  Tensor tensor() const;
  /// A nested tensor of the same lengths.
  Tensor with(Tensor other) const { return with(std::move(other), dim); }
  Tensor with(Tensor other, int64_t its_dim) const {
    return Jagged{std::move(other), offsets, its_dim}.tensor();
  }

  Sym batch() const { return offsets.size(0) - 1; }
  const Sym& rows() const { return values.size(dim); }
  /// The values with the ragged dimension first.
  Tensor by_row() const;
  Tensor starts() const;
  Tensor lengths() const;
  /// Where a member begins, or for `batch()` where the last one ends.
  Sym offset(const Sym& member) const;

  bool shares_offsets(const Jagged& other) const;
  void require_same_lengths(const Jagged& other) const;

  /// An operand that broadcasts against the nested tensor, as one that does against its values.
  Tensor aligned(const Tensor& operand) const;
};

/// Refuses a dense tensor.
const Jagged& jagged(const Tensor& x);

/// A trace can return only dense tensors. This gives the results with values in the place of nested
/// tensors, and then a list with None or the offsets and ragged dimension for each leaf.
Argument taken_apart(const Argument& results);
Argument put_together(const Argument& parts);

/// Calls a definition as an operator would be: as one eager step, or as a part of the open trace.
template <class Definition, class... Arguments>
auto fused(Definition definition, const Arguments&... arguments) {
  static_assert(std::is_empty_v<Definition>, "its type alone must identify it");
  if (Trace::active()) return definition(arguments...);
  static char identity = 0;
  const auto body = [&](const Argument::List&) { return Argument(definition(arguments...)); };
  return run_eagerly(&identity, Argument::List{Argument(arguments)...}, body)
      .template to<decltype(definition(arguments...))>();
}

/// A call of an operator, of which at least one argument is nested.
struct NestedCall {
  const Operator& overload;
  Argument::List arguments;

  /// By the parameter's name; null if there is no such parameter.
  Argument* find(std::string_view name);
  template <class T>
  T get(std::string_view name) {
    const Argument* argument = find(name);
    return argument != nullptr ? argument->to<T>() : T();
  }
  Tensor tensor(size_t position) const { return arguments.at(position).to<Tensor>(); }

  /// The first argument, which must be the only nested one. Its values take its place.
  Jagged unwrap();
  /// The operator on the arguments as they now are.
  Argument operator()() const { return overload(arguments); }
};

/// Makes each tensor among the results the values of a nested one, with this ragged dimension.
Argument wrap_results(const Argument& results, const Jagged& like, int64_t dim);

/// The dimension of the values for one of the nested tensor, which is neither batch nor ragged.
int64_t regular_dim(const Jagged& x, int64_t dim);

/// How the operators of these names treat nested tensors. It registers itself, as an `Op` does.
struct NestedRule {
  using Function = Argument (*)(NestedCall& call);
  NestedRule(std::initializer_list<std::string_view> names, Function function);
};

Argument call_nested(const Operator& overload, const Argument::List& arguments);

/// The rule for an operator whose parameters `dim` or `dims` name what it works along, if those are
/// regular dimensions: it is called on the values.
Argument along_regular_dims(NestedCall& call);

}  // namespace wick
