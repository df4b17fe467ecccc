#include "wick/ir/kernel.h"

#include <algorithm>
#include <array>

#include "wick/base/error.h"
#include "wick/base/overloaded.h"
#include "wick/sym/index.h"
#include "wick/sym/node.h"

namespace wick::kir {
namespace {

std::string guard_text(const SymBool& guard) {
  return guard.as_int().is(1) ? "" : fmt::format(" if {}", guard);
}

std::string lanes_text(int64_t lanes) {
  return lanes == 0 ? "" : fmt::format(" in {} lanes", lanes);
}

std::string variable_text(const Sym& variable) {
  return fmt::format("{} < {}", variable, sym::extent_of(variable));
}

std::string head_text(const Instruction& instruction) {
  const auto value = [&](const std::string& text) {
    return fmt::format("v{}: {} = {}", instruction.id, instruction.dtype, text);
  };
  const Overloaded text{
      [&](const Argument& i) { return value(fmt::format("argument {}", i.position)); },
      [&](const Scratch& i) { return value(fmt::format("scratch at {}", i.offset)); },
      [&](const Slice& i) {
        return value(fmt::format("slice [{}]{}", i.offset, guard_text(i.inside)));
      },
      [&](const Constant& i) { return value(to_string(i.value)); },
      [&](const Index& i) { return value(fmt::format("index {}", i.value)); },
      [&](const Apply& i) { return value(to_string(i.op)); },
      [&](const Scale&) { return value("scale"); },
      [&](const Dot& i) {
        constexpr std::array names{"mixed bytes", "signed bytes", "byte pairs", "shorts",
                                   "bfloat16s"};
        return value(fmt::format("dot of {}", names.at(static_cast<size_t>(i.of))));
      },
      [&](const Pick& i) { return value(fmt::format("pick {} of {}", i.position, i.size)); },
      [&](const Fold& i) { return value(fmt::format("fold {}", i.combiner)); },
      [&](const Load& i) {
        return value(fmt::format("load [{}]{}", i.offset, guard_text(i.guard)));
      },
      [&](const Store& i) { return fmt::format("store [{}]", i.offset); },
      [&](const Transpose& i) {
        return fmt::format("transpose {} rows [{}] by {} to [{}] by {}", i.side, i.from.offset,
                           i.from.stride, i.to.offset, i.to.stride);
      },
      [&](const Prefetch& i) { return fmt::format("prefetch [{}]", i.offset); },
      [&](const Fence&) { return std::string("fence"); },
      [&](const Thread&) { return value("thread"); },
      [&](const Barrier&) { return std::string("barrier"); },
      [&](const Exchange& i) { return value(fmt::format("exchange by {}", i.bits)); },
      [&](const MoveFour& i) {
        return fmt::format("{} four [{}]", i.loads ? "load" : "store", i.offset);
      },
      [&](const MultiplyTiles& i) {
        return fmt::format("multiply tiles [{}] [{}] by {}", i.left, i.right, i.pitch);
      },
      [&](const Variable& i) { return value("variable" + lanes_text(i.lanes)); },
      [&](const Read&) { return value("read"); },
      [&](const Assign&) { return std::string("assign"); },
      [&](const Bind& i) { return "bind " + variable_text(i.variable); },
      [&](const Check& i) {
        return std::string(i.fault == Fault::DivisionByZero ? "check divisor" : "check index");
      },
      [&](const For& i) {
        const bool whole = same(i.count, sym::extent_of(i.variable));
        return fmt::format("for {}{}{}", variable_text(i.variable),
                           whole ? "" : fmt::format(" up to {}", i.count), lanes_text(i.lanes));
      },
      [&](const If& i) { return std::string(i.is_rare ? "rarely if" : "if"); }};
  return std::visit(text, instruction.op);
}

void print(const Block& block, size_t indent, std::string& text) {
  for (const Instruction& instruction : block) {
    text.append(indent, ' ').append(head_text(instruction));
    for (const Id operand : instruction.operands) text += " v" + std::to_string(operand);
    text += '\n';
    if (const Block* body = body_of(instruction)) print(*body, indent + 2, text);
  }
}

/// What is visible at one point of a kernel.
struct Scope {
  std::vector<const Instruction*> values;
  std::vector<int64_t> variables;
  bool in_vector = false;
};

bool types_agree(const Instruction& instruction, const Scope& scope) {
  const auto dtype = [&](size_t i) { return scope.values[instruction.operands.at(i)]->dtype; };
  const size_t count = instruction.operands.size();
  if (const auto* apply = std::get_if<Apply>(&instruction.op)) {
    const bool pair_agrees = count < 2 || dtype(count - 2) == dtype(count - 1);
    return std::cmp_equal(count, arity(apply->op)) && pair_agrees &&
           accepts(apply->op, dtype(count - 1));
  }
  const bool moves = std::holds_alternative<Store>(instruction.op) ||
                     std::holds_alternative<Transpose>(instruction.op) ||
                     std::holds_alternative<MoveFour>(instruction.op) ||
                     std::holds_alternative<MultiplyTiles>(instruction.op) ||
                     std::holds_alternative<Assign>(instruction.op);
  return !moves || dtype(0) == dtype(1);
}

void verify(const Block& block, Scope scope) {
  for (const Instruction& instruction : block) {
    const auto expect = [&](bool holds, std::string_view what) {
      if (!holds) internal_error(fmt::format("{} in kernel at `{}`", what, head_text(instruction)));
    };
    for (const Id operand : instruction.operands)
      expect(scope.values.at(operand) != nullptr, "value out of scope");
    for (const Sym& expression : expressions_of(instruction)) {
      for (const Sym& variable : sym::variables_of(expression)) {
        expect(std::ranges::count(scope.variables, sym::id_of(variable)) > 0, "unbound variable");
      }
    }
    expect(types_agree(instruction, scope), "mismatched types");
    scope.values.at(instruction.id) = &instruction;
    if (const auto* bind = std::get_if<Bind>(&instruction.op))
      scope.variables.push_back(sym::id_of(bind->variable));
    if (const auto* branch = std::get_if<If>(&instruction.op)) verify(branch->body, scope);
    if (const auto* loop = std::get_if<For>(&instruction.op)) {
      Scope inner = scope;
      inner.variables.push_back(sym::id_of(loop->variable));
      inner.in_vector |= loop->lanes != 0;
      expect(!scope.in_vector || loop->lanes == 0, "nested vector loop");
      verify(loop->body, std::move(inner));
    }
  }
}

}  // namespace

const Block* body_of(const Instruction& instruction) {
  if (const auto* loop = std::get_if<For>(&instruction.op)) return &loop->body;
  if (const auto* branch = std::get_if<If>(&instruction.op)) return &branch->body;
  return nullptr;
}

std::vector<Sym> expressions_of(const Instruction& instruction) {
  using List = std::vector<Sym>;
  const Overloaded list{[](const Scratch& i) { return List{i.offset}; },
                        [](const Slice& i) { return List{i.offset, i.inside.as_int()}; },
                        [](const Index& i) { return List{i.value}; },
                        [](const Load& i) { return List{i.offset, i.guard.as_int()}; },
                        [](const Store& i) { return List{i.offset}; },
                        [](const Transpose& i) {
                          return List{i.from.offset, i.from.stride, i.to.offset, i.to.stride};
                        },
                        [](const Prefetch& i) { return List{i.offset}; },
                        [](const MoveFour& i) { return List{i.offset}; },
                        [](const MultiplyTiles& i) { return List{i.left, i.right}; },
                        [](const For& i) { return List{i.count}; },
                        [](const auto&) { return List{}; }};
  return std::visit(list, instruction.op);
}

std::string to_string(const Kernel& kernel) {
  std::string text;
  for (const Sym& parameter : kernel.parameters) {
    // The code may rely on the range.
    const sym::Range range = sym::range_of(parameter);
    const auto bound = [](int64_t value, int64_t none) {
      return value == none ? "" : std::to_string(value);
    };
    text += fmt::format("parameter {} in {}..{}\n", parameter, bound(range.min, sym::Range{}.min),
                        bound(range.max, sym::Range{}.max));
  }
  text += fmt::format("parallel for {}\n", variable_text(kernel.task));
  print(kernel.body, 2, text);
  return text;
}

void verify(const Kernel& kernel) {
  verify(kernel.body,
         {std::vector<const Instruction*>(kernel.id_count), {sym::id_of(kernel.task)}});
}

}  // namespace wick::kir
