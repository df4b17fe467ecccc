#include "wick/model/input_checker.h"

#include <algorithm>
#include <optional>

#include "wick/base/error.h"
#include "wick/sym/assumptions.h"
#include "wick/sym/index.h"
#include "wick/tensor/transfer.h"

namespace wick::model {
namespace {

bool mentions(const Sym& expression, const Sym& symbol) {
  return std::ranges::any_of(sym::symbols_of(expression),
                             [&](const Sym& each) { return same(each, symbol); });
}

int64_t evaluate_at(const Sym& expression, const Sym& symbol, int64_t value) {
  sym::Bindings bindings;
  bindings.bind(symbol, value);
  return bindings.evaluate(expression);
}

int64_t integer_value(const Tensor& tensor) {
  if (const auto& number = tensor.storage()->number) return number->to_int();
  return on_host(tensor).elements<const int64_t>()[0];
}

}  // namespace

InputChecker::InputChecker(std::vector<ExportedInput> exported, SymbolicInputs symbolic,
                           Device device)
    : device_(device), exported_(std::move(exported)), symbolic_(std::move(symbolic)) {
  const auto fits = [](const ExportedInput& input, const Shape& sizes) {
    return input.example.size() == sizes.size();
  };
  check(std::ranges::equal(exported_, symbolic_.sizes, fits) &&
            symbolic_.ranges.size() == symbolic_.symbols.size(),
        "the inputs do not fit their sizes");
  for (const ExportedInput& input : exported_) inputs_.push_back(input.info);
  for (size_t i = 0; i < symbolic_.symbols.size(); ++i) {
    const Source& source = sources_.emplace_back(find_source(symbolic_.symbols[i]));
    const std::optional<int64_t> size = exported_[source.input].example[source.dim];
    const int64_t example = size ? ((Sym(*size) - source.offset) / source.scale).value() : 2;
    const sym::Range range = symbolic_.ranges[i];
    check(range.min <= range.max, "the range of {} is empty", symbolic_.symbols[i]);
    examples_.push_back(std::clamp(example, range.min, range.max));
  }
}

InputChecker::Source InputChecker::find_source(const Sym& symbol) const {
  std::optional<Source> derived;
  for (size_t input = 0; input < inputs_.size(); ++input) {
    for (size_t dim = 0; dim < sizes(input).size(); ++dim) {
      const Sym& size = sizes(input)[dim];
      if (same(size, symbol)) return {input, dim, 1, 0};
      if (derived || sym::symbols_of(size).size() != 1 || !mentions(size, symbol)) continue;
      const int64_t at_one = evaluate_at(size, symbol, 1);
      const Sym scale = Sym(evaluate_at(size, symbol, 2)) - at_one;
      const Sym offset = at_one - scale;
      if (scale.value() > 0 && same(size, scale * symbol + offset)) {
        derived = Source{input, dim, scale.value(), offset.value()};
      }
    }
  }
  if (!derived) fail<UnsupportedError>("the inputs' sizes do not determine the symbol {}", symbol);
  return *derived;
}

std::vector<int64_t> InputChecker::solve(std::span<const Tensor> given) const {
  check_types(given);
  std::vector<int64_t> values(sources_.size());
  sym::Bindings bindings;
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = solve_symbol(i, given);
    bindings.bind(symbolic_.symbols[i], values[i]);
  }
  for (size_t i = 0; i < given.size(); ++i) check_sizes(i, given[i], bindings);
  for (const Condition& condition : symbolic_.conditions) {
    if (!bindings.holds(condition.holds)) refuse(condition, given);
  }
  return values;
}

bool InputChecker::allows(std::span<const int64_t> values) const {
  sym::Bindings bindings;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] < symbolic_.ranges[i].min || values[i] > symbolic_.ranges[i].max) return false;
    bindings.bind(symbolic_.symbols[i], values[i]);
  }
  const auto is_negative = [&](const Sym& size) { return bindings.evaluate(size) < 0; };
  return std::ranges::none_of(inputs_,
                              [&](const TensorInfo& input) {
                                return std::ranges::any_of(input.sizes, is_negative);
                              }) &&
         std::ranges::all_of(symbolic_.conditions,
                             [&](const Condition& each) { return bindings.holds(each.holds); });
}

void InputChecker::require_valid(std::span<const Tensor> given,
                                 const std::function<Sym(const Tensor&)>& integer_in) const {
  check_types(given);
  const auto size_of_input = [&](size_t input, size_t dim) {
    return is_integer(input) ? integer_in(given[input]) : given[input].sizes()[dim];
  };
  const auto as_given = [&](const Sym& expression) {
    return sym::replace_symbols(expression, [&](const Sym& symbol) -> std::optional<Sym> {
      for (size_t i = 0; i < sources_.size(); ++i) {
        const auto [input, dim, scale, offset] = sources_[i];
        if (same(symbol, symbolic_.symbols[i])) return (size_of_input(input, dim) - offset) / scale;
      }
      return std::nullopt;
    });
  };
  for (size_t input = 0; input < given.size(); ++input) {
    for (size_t dim = 0; dim < sizes(input).size(); ++dim) {
      require(size_of_input(input, dim) == as_given(sizes(input)[dim]),
              "input '{}': expected the sizes {}, but got {}", inputs_[input].name, sizes(input),
              describe(given[input]));
    }
  }
  for (size_t i = 0; i < sources_.size(); ++i) {
    const Sym value = as_given(symbolic_.symbols[i]);
    const auto [min, max] = symbolic_.ranges[i];
    const std::string& name = inputs_[sources_[i].input].name;
    if (min > sym::Range().min)
      require(value >= min, "input '{}': {} must be at least {}", name, symbolic_.symbols[i], min);
    if (max < sym::Range().max)
      require(value <= max, "input '{}': {} must be at most {}", name, symbolic_.symbols[i], max);
  }
  for (const Condition& condition : symbolic_.conditions) {
    require(SymBool(as_given(condition.holds.as_int())),
            "the model was exported on the condition {}", condition.text);
  }
}

void InputChecker::check_types(std::span<const Tensor> given) const {
  if (given.size() != inputs_.size()) {
    fail("expected {} inputs ({}), but got {}", inputs_.size(), join(inputs_, "; "), given.size());
  }
  for (size_t i = 0; i < given.size(); ++i) check_type(i, given[i]);
}

void InputChecker::check_type(size_t input, const Tensor& given) const {
  const TensorInfo& info = inputs_[input];
  check(given.defined(), "input '{}': the tensor is undefined", info.name);
  if (given.dtype() != info.dtype || given.sizes().size() != info.sizes.size()) {
    fail("input '{}': expected {}{}, but got {}", info.name, info.dtype, info.sizes,
         describe(given));
  }
  check(given.device() == Device::Cpu || given.device() == device_,
        "input '{}': expected a tensor on {}, but got one on {}", info.name, device_,
        given.device());
  check(!given.is_number() || is_integer(input), "input '{}': expected a tensor, but got a number",
        info.name);
}

int64_t InputChecker::size_at(size_t input, size_t dim, const Tensor& given) const {
  return is_integer(input) ? integer_value(given) : given.sizes()[dim].value();
}

int64_t InputChecker::solve_symbol(size_t symbol, std::span<const Tensor> given) const {
  const auto [input, dim, scale, offset] = sources_[symbol];
  const int64_t scaled = (Sym(size_at(input, dim, given[input])) - offset).value();
  const int64_t value = scaled / scale;
  const sym::Range range = symbolic_.ranges[symbol];
  const Sym& name = symbolic_.symbols[symbol];
  if (scaled % scale != 0) {
    refuse(input, dim, given[input], fmt::format("{} for a whole {}", sizes(input)[dim], name));
  }
  if (value < range.min || value > range.max) {
    const bool low = value < range.min;
    const Sym bound = Sym(low ? range.min : range.max) * scale + offset;
    refuse(input, dim, given[input], fmt::format("at {} {}", low ? "least" : "most", bound));
  }
  return value;
}

void InputChecker::check_sizes(size_t input, const Tensor& given,
                               const sym::Bindings& bindings) const {
  for (size_t dim = 0; dim < sizes(input).size(); ++dim) {
    const Sym& size = sizes(input)[dim];
    const int64_t expected = bindings.evaluate(size);
    if (size_at(input, dim, given) == expected) continue;
    refuse(input, dim, given,
           size.is_constant() ? to_string(size)
                              : fmt::format("{}, since {}", expected, bindings.describe(size)));
  }
}

void InputChecker::refuse(size_t input, size_t dim, const Tensor& given,
                          std::string_view rule) const {
  const TensorInfo& info = inputs_[input];
  if (is_integer(input)) {
    fail("input '{}': must be {}, but got {}", info.name, rule, integer_value(given));
  }
  fail("input '{}': expected {}{}, but got {}: dimension {} must be {}", info.name, info.dtype,
       info.sizes, describe(given), dim, rule);
}

void InputChecker::refuse(const Condition& condition, std::span<const Tensor> given) const {
  std::vector<std::string> culprits;
  for (size_t symbol = 0; symbol < sources_.size(); ++symbol) {
    if (!mentions(condition.holds.as_int(), symbolic_.symbols[symbol])) continue;
    const Source& source = sources_[symbol];
    culprits.push_back(fmt::format(
        "{}input '{}' is {}",
        is_integer(source.input) ? "" : fmt::format("dimension {} of ", source.dim),
        inputs_[source.input].name, size_at(source.input, source.dim, given[source.input])));
  }
  fail("the model was exported on the condition {}, but {}", condition.text,
       culprits.empty() ? "no input meets it" : join(culprits, " and "));
}

}  // namespace wick::model
