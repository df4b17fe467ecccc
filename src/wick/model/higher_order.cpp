#include "wick/model/higher_order.h"

#include <algorithm>
#include <array>

#include "wick/base/error.h"
#include "wick/model/flex_attention.h"
#include "wick/ops/conversion.h"
#include "wick/ops/creation.h"
#include "wick/ops/joining.h"
#include "wick/ops/sizes.h"
#include "wick/ops/slicing.h"
#include "wick/ops/views.h"
#include "wick/sym/assumptions.h"
#include "wick/tensor/control_flow.h"

namespace wick::model {
namespace {

using Call = HigherOrderCall;
using List = Argument::List;

void check_form(const Call& call, size_t subgraphs, size_t others) {
  check(call.subgraphs.size() == subgraphs && call.positional.size() >= others,
        "expected {} subgraphs and {} other arguments, but got {} and {}", subgraphs, others,
        call.subgraphs.size(), call.positional.size());
}

List concatenated(std::initializer_list<Argument> parts) { return leaves_of(List(parts)); }

/// The primitives pass only tensors, so a number travels as one and None stays behind.
class Packing {
 public:
  Tensors pack(const List& values) {
    kinds_.clear();
    Tensors tensors;
    for (const Argument& value : values) {
      const auto* number = value.get_if<Scalar>();
      kinds_.push_back(number != nullptr ? Kind::Number
                       : value.is_none() ? Kind::None
                                         : Kind::Tensor);
      if (value.is_none()) continue;
      tensors.push_back(number != nullptr ? full({}, *number, number->dtype())
                                          : value.to<Tensor>());
    }
    return tensors;
  }

  /// Values of the kinds that were packed last.
  List unpack(const Tensors& tensors) const {
    List values;
    size_t next = 0;
    for (const Kind kind : kinds_) {
      if (kind == Kind::None) {
        values.emplace_back();
      } else {
        const Tensor& tensor = tensors.at(next++);
        values.push_back(kind == Kind::Number ? Argument(item(tensor)) : tensor);
      }
    }
    return values;
  }

 private:
  enum class Kind : uint8_t { Tensor, Number, None };
  std::vector<Kind> kinds_;
};

/// The size that all the tensors have in their first dimension.
Sym common_length(const Tensors& sequences) {
  check(!sequences.empty(), "expected a tensor to loop over");
  const Sym& length = sequences[0].size(0);
  for (const Tensor& sequence : sequences) {
    require(sequence.size(0) == length, "expected tensors of one length, but got {} and {}",
            describe(sequences[0]), describe(sequence));
  }
  return length;
}

Tensors rows_at(Tensors sequences, const Sym& index) {
  for (Tensor& sequence : sequences) sequence = row_at(sequence, index);
  return sequences;
}

/// (predicate, if_true, if_false, [operands])
List cond(const Call& call) {
  check_form(call, 2, 2);
  const Argument& predicate = call.positional[0];
  const auto* flag = predicate.get_if<Tensor>();
  const SymBool holds = (flag != nullptr ? item(*flag) : predicate.to<Scalar>()).to_sym_bool();
  Packing results;
  const auto branch = [&](size_t which) {
    return [&, which] {
      return results.pack(call.subgraphs[which].play(leaves_of(call.positional[1]), 0));
    };
  };
  return results.unpack(prim::branch(holds, branch(0), branch(1)));
}

/// (condition, body, [carried], [extra])
List while_loop(const Call& call) {
  check_form(call, 2, 2);
  Packing carried;
  const auto play = [&](size_t which, const Tensors& values) {
    const List inputs = concatenated({carried.unpack(values), call.positional[1]});
    return Packing().pack(call.subgraphs[which].play(inputs, values.size()));
  };
  const auto more = [&](const Tensors& values) {
    const Tensors flags = play(0, values);
    check(flags.size() == 1, "expected one value from the condition, but got {}", flags.size());
    return flags[0];
  };
  return carried.unpack(prim::loop_while(carried.pack(leaves_of(call.positional[0])), more,
                                         [&](const Tensors& values) { return play(1, values); }));
}

List scan_rows(const Call& call, const Tensors& initial, const Tensors& sequences,
               const Argument& extra) {
  Packing results;
  return results.unpack(
      prim::loop(common_length(sequences), initial, [&](const Sym& step, const Tensors& carried) {
        const List inputs = concatenated({carried, rows_at(sequences, step), extra});
        return results.pack(call.subgraphs[0].play(inputs, carried.size() + sequences.size()));
      }));
}

/// (body, [initial], [sequences], [extra])
List scan(const Call& call) {
  check_form(call, 1, 3);
  return scan_rows(call, call.positional[0].to<Tensors>(), call.positional[1].to<Tensors>(),
                   call.positional[2]);
}

/// (body, [sequences], [extra])
List map(const Call& call) {
  check_form(call, 1, 2);
  return scan_rows(call, {}, call.positional[0].to<Tensors>(), call.positional[1]);
}

/// (combine, [sequences], [extra]). One pass in order does the least work.
List associative_scan(const Call& call) {
  check_form(call, 1, 2);
  const auto sequences = call.positional[0].to<Tensors>();
  const Sym length = common_length(sequences);
  require(length > 0, "expected tensors that are not empty along the scan");
  Tensors rest = sequences;
  for (Tensor& sequence : rest) sequence = slice(sequence, 0, 1);
  const Tensors first = rows_at(sequences, 0);
  const Tensors looped = prim::loop(length - 1, first, [&](const Sym& step, const Tensors& so_far) {
    const List inputs = concatenated({so_far, rows_at(rest, step), call.positional[1]});
    const List combined = call.subgraphs[0].play(inputs, 2 * so_far.size());
    check(combined.size() == so_far.size(), "expected {} combined tensors, but got {}",
          so_far.size(), combined.size());
    return Argument(concatenated({combined, combined})).to<Tensors>();
  });
  List results;
  for (size_t i = 0; i < first.size(); ++i)
    results.emplace_back(cat({unsqueeze(first[i], 0), looped[first.size() + i]}));
  return results;
}

/// Runs its body once, on the operands at the end of its arguments.
List region(const Call& call) {
  check_form(call, 1, 0);
  List operands = leaves_of(call.positional);
  const auto count = static_cast<int64_t>(call.subgraphs[0].input_count);
  check(std::ssize(operands) >= count, "expected {} operands, but got {}", count, operands.size());
  operands.erase(operands.begin(), operands.end() - count);
  return call.subgraphs[0].play(operands, 0);
}

/// (enabled, body, operands...)
List grad_mode_region(const Call& call) {
  check_form(call, 1, 1);
  if (call.positional[0].to<bool>()) return region(call);
  const auto detached = [](const Argument& leaf) -> Argument {
    const auto* tensor = leaf.get_if<Tensor>();
    return tensor != nullptr ? detach(*tensor) : leaf;
  };
  return map_leaves(region(call), detached).to<List>();
}

/// (operator, arguments by name). The operator writes to copies, which follow its own results.
List auto_functionalized(const Call& call) {
  check(call.wrapped != nullptr, "expected an operator among the arguments");
  Keywords arguments = call.keywords;
  List copies;
  for (const Parameter& parameter : call.wrapped->schema().parameters) {
    const auto given = std::ranges::find(arguments, parameter.name, &Keywords::value_type::first);
    if (!parameter.is_written || given == arguments.end()) continue;
    given->second = map_leaves(given->second, [](const Argument& leaf) {
      return leaf.is_none() ? leaf : Argument(clone(leaf.to<Tensor>()));
    });
    copies.push_back(given->second);
  }
  return concatenated({(*call.wrapped)({}, arguments), copies});
}

/// The keywords of `auto_functionalized_v2`, which spell each written argument as a view of a base.
class ViewsOfBases {
 public:
  explicit ViewsOfBases(const Keywords& keywords) : keywords_(keywords) {
    for (const Tensor& base : at("_all_bases").to<Tensors>()) copies.push_back(clone(base));
  }

  const Argument* find(const std::string& name) const {
    const auto found = std::ranges::find(keywords_, name, &Keywords::value_type::first);
    return found == keywords_.end() ? nullptr : &found->second;
  }

  /// `prefix` is the parameter's name after an underscore.
  Argument view(const std::string& prefix) const {
    if (const Argument* length = find(prefix + "_length")) {
      if (length->is_none()) return {};
      List views(length->to<int64_t>());
      for (size_t i = 0; i < views.size(); ++i) views[i] = view(fmt::format("{}_{}", prefix, i));
      return views;
    }
    const auto index = at(prefix + "_base_index").to<std::optional<int64_t>>();
    if (!index) return {};
    check(*index >= 0 && *index < std::ssize(copies), "there is no base {}", *index);
    const Tensor& base = copies[*index];
    if (const Argument* offset = find(prefix + "_storage_offset")) {
      return as_strided(base, at(prefix + "_size").to<Shape>(), at(prefix + "_stride").to<Shape>(),
                        offset->to<Sym>());
    }
    const Argument* dim = find(prefix + "_slice_dim");
    if (dim == nullptr) return base;
    return slice(base, dim->to<int64_t>(), at(prefix + "_slice_start").to<Sym>(),
                 at(prefix + "_slice_end").to<Sym>());
  }

  Tensors copies;

 private:
  const Argument& at(const std::string& name) const {
    const Argument* found = find(name);
    check(found != nullptr, "the argument {} is missing", name);
    return *found;
  }

  const Keywords& keywords_;
};

/// As `auto_functionalized`, but it is the bases that are copied and returned.
List auto_functionalized_v2(const Call& call) {
  check(call.wrapped != nullptr, "expected an operator among the arguments");
  const ViewsOfBases views(call.keywords);
  Keywords arguments;
  for (const Parameter& parameter : call.wrapped->schema().parameters) {
    if (parameter.is_written) {
      arguments.emplace_back(parameter.name, views.view("_" + parameter.name));
    } else if (const Argument* given = views.find(parameter.name)) {
      arguments.emplace_back(parameter.name, *given);
    }
  }
  return concatenated({(*call.wrapped)({}, arguments), views.copies});
}

/// (token, operator, arguments...). The token orders side effects, as a replay does anyway.
List with_effects(const Call& call) {
  check(call.wrapped != nullptr && !call.positional.empty(), "expected a token and an operator");
  const List arguments(call.positional.begin() + 1, call.positional.end());
  return concatenated({call.positional[0], (*call.wrapped)(arguments, call.keywords)});
}

using Entry = std::pair<std::string_view, HigherOrderOperator>;

constexpr auto control_flow = std::to_array<Entry>({
    {"higher_order.associative_scan", associative_scan},
    {"higher_order.cond", cond},
    {"higher_order.flex_attention", flex_attention},
    {"higher_order.map_impl", map},
    {"higher_order.scan", scan},
    {"higher_order.while_loop", while_loop},
});

constexpr auto wrappers = std::to_array<Entry>({
    {"higher_order.auto_functionalized", auto_functionalized},
    {"higher_order.auto_functionalized_v2", auto_functionalized_v2},
    {"higher_order.hints_wrapper", region},
    {"higher_order.invoke_subgraph", region},
    {"higher_order.strict_mode", region},
    {"higher_order.tag_activation_checkpoint", region},
    {"higher_order.with_effects", with_effects},
    {"higher_order.wrap", region},
    {"higher_order.wrap_with_autocast", region},
    {"higher_order.wrap_with_set_grad_enabled", grad_mode_region},
});

HigherOrderOperator find_in(std::span<const Entry> entries, std::string_view target) {
  const auto found = std::ranges::find(entries, target, &Entry::first);
  return found == entries.end() ? nullptr : found->second;
}

void collect_leaves(const Argument& argument, List& leaves) {
  if (const auto* list = argument.get_if<List>()) {
    for (const Argument& item : *list) collect_leaves(item, leaves);
  } else {
    leaves.push_back(argument);
  }
}

}  // namespace

HigherOrderOperator find_higher_order(std::string_view target) {
  return is_control_flow(target) ? find_in(control_flow, target) : find_in(wrappers, target);
}

bool is_control_flow(std::string_view target) { return find_in(control_flow, target) != nullptr; }

List leaves_of(const Argument& argument) {
  List leaves;
  collect_leaves(argument, leaves);
  return leaves;
}

Tensor row_at(const Tensor& rows, const Sym& index) {
  if (!rows.size(0).is(0)) return select(rows, 0, index);
  return zeros({rows.sizes().begin() + 1, rows.sizes().end()}, rows.dtype());
}

}  // namespace wick::model
