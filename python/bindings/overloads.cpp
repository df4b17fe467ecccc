#include "python/bindings/overloads.h"

#include <nanobind/stl/string.h>

#include <algorithm>

#include "python/bindings/convert.h"
#include "wick/base/error.h"

namespace wick::python {
namespace {

size_t positional_count(const Schema& schema) {
  return std::ranges::count(schema.parameters, false, &Parameter::keyword_only);
}

/// Whether each parameter would get one argument. Asking first spares an exception per overload.
bool can_bind(const Schema& schema, size_t positional, const Keywords& keywords) {
  if (positional > positional_count(schema)) return false;
  size_t named = 0;
  for (size_t i = positional; i < schema.parameters.size(); ++i) {
    const Parameter& parameter = schema.parameters[i];
    if (std::ranges::count(keywords, parameter.name, &Keywords::value_type::first) > 0) {
      ++named;
    } else if (!parameter.default_value) {
      return false;
    }
  }
  return named == keywords.size();
}

/// Reads `view(2, 3)` as `view([2, 3])`.
void pack_trailing_sizes(const Schema& schema, Argument::List& positional) {
  const size_t count = positional_count(schema);
  if (count == 0 || positional.size() < count) return;
  const std::string& type = schema.parameters[count - 1].type;
  if (type != "int[]" && type != "SymInt[]") return;
  if (positional[count - 1].get_if<Scalar>() == nullptr) return;
  Argument::List sizes(positional.begin() + static_cast<ptrdiff_t>(count - 1), positional.end());
  positional.resize(count);
  positional.back() = std::move(sizes);
}

void wrap_numbers(const Schema& schema, Argument::List& bound) {
  for (size_t i = 0; i < bound.size(); ++i) {
    const auto* number = bound[i].get_if<Scalar>();
    if (number != nullptr && schema.parameters[i].type == "Tensor") bound[i] = Tensor(*number);
  }
}

/// `Loose` also lets sizes stand unbracketed, and a number stand for a tensor.
enum class Matching : uint8_t { Exact, Loose };

/// The bound arguments, if the overload takes them. `self` is null except in a method's call.
std::optional<Argument::List> match(const Schema& schema, const Tensor* self,
                                    const Arguments& arguments, Matching matching) {
  Argument::List positional = arguments.positional;
  if (self != nullptr) {
    const std::optional<size_t> position = self_position(schema);
    if (!position || *position > positional.size()) return std::nullopt;
    positional.insert(positional.begin() + static_cast<ptrdiff_t>(*position), *self);
  }
  if (matching == Matching::Loose) pack_trailing_sizes(schema, positional);
  if (!can_bind(schema, positional.size(), arguments.keywords)) return std::nullopt;
  Argument::List bound = schema.bind(std::move(positional), arguments.keywords);
  if (matching == Matching::Loose) wrap_numbers(schema, bound);
  if (!schema.matches(bound)) return std::nullopt;
  return bound;
}

/// The names in "(Tensor values, Tensor indices)"; none unless each result has one.
nb::tuple result_names(std::string_view returns) {
  nb::list names;
  for (size_t begin = 1; begin < returns.size();) {
    const size_t end = std::min(returns.find(", ", begin), returns.size() - 1);
    const std::string_view result = returns.substr(begin, end - begin);
    const size_t space = result.rfind(' ');
    if (space == std::string_view::npos) return {};
    names.append(std::string(result.substr(space + 1)));
    begin = end + 2;
  }
  return nb::tuple(nb::handle(names));
}

/// In C++ a tensor's sizes never change. Where ATen changes those of an argument, as `squeeze_` or
/// a resized `out` does, the result takes its place inside the Python object.
void rebind_written(const Schema& schema, const Arguments& arguments, const Argument& result) {
  if (schema.returns.find('!') == std::string::npos) return;
  const auto results = result.to<std::vector<Tensor>>();
  auto next = results.begin();
  for (const Parameter& parameter : schema.parameters) {
    if (!parameter.is_written || next == results.end()) continue;
    nb::handle object = arguments.first;
    if (parameter.keyword_only && arguments.by_name) {
      object = PyDict_GetItemString(arguments.by_name.ptr(), parameter.name.c_str());
    } else if (&parameter != schema.parameters.data()) {
      continue;
    }
    if (object && nb::isinstance<Tensor>(object)) nb::cast<Tensor&>(object) = *next;
    ++next;
  }
}

/// Gives the tensors of `out=(a, b)` the names that an overload's parameters have.
std::optional<nb::dict> named_outs(const Schema& schema, nb::handle keywords) {
  if (!keywords) return std::nullopt;
  const nb::handle outs = PyDict_GetItemString(keywords.ptr(), "out");
  const auto is_out = [](const Parameter& each) { return each.is_written && each.keyword_only; };
  if (!outs || !PyTuple_Check(outs.ptr()) ||
      std::ranges::count_if(schema.parameters, is_out) != PyTuple_Size(outs.ptr()))
    return std::nullopt;
  auto named = nb::steal<nb::dict>(PyDict_Copy(keywords.ptr()));
  nb::del(named["out"]);
  size_t next = 0;
  for (const Parameter& parameter : schema.parameters) {
    if (is_out(parameter)) named[parameter.name.c_str()] = outs[next++];
  }
  return named;
}

void add_keywords(Arguments& arguments, const nb::dict& keywords) {
  arguments.by_name = keywords;
  for (const auto [name, object] : keywords)
    arguments.keywords.emplace_back(nb::cast<std::string>(name), to_argument(object));
}

nb::object dispatch(const Overloads& overloads, const Tensor* self, const Arguments& arguments) {
  check<UnsupportedError>(!overloads.operators.empty(), "wick has no operator {}", overloads.name);
  for (const Matching matching : {Matching::Exact, Matching::Loose}) {
    for (const Operator* overload : overloads.operators) {
      if (const std::optional<nb::dict> keywords =
              named_outs(overload->schema(), arguments.by_name)) {
        Arguments renamed{.positional = arguments.positional};
        add_keywords(renamed, *keywords);
        if (match(overload->schema(), self, renamed, matching))
          return dispatch(overloads, self, renamed);
      }
      if (auto bound = match(overload->schema(), self, arguments, matching)) {
        const bool rebinds_self = self != nullptr && overload->schema().parameters[0].is_written;
        const nb::object first = rebinds_self ? nb::find(*self) : nb::borrow(arguments.first);
        return call(*overload, {*std::move(bound), {}, first, arguments.by_name});
      }
    }
  }
  std::vector<std::string> given;
  if (self != nullptr) given.push_back(describe(*self));
  for (const Argument& argument : arguments.positional) given.push_back(to_string(argument));
  for (const auto& [name, value] : arguments.keywords) {
    given.push_back(fmt::format("{}={}", name, value));
  }
  fail("{}: got ({}), but expected one of\n{}", overloads.name, join(given), overloads.schemas());
}

}  // namespace

Arguments to_arguments(const nb::args& args, const nb::kwargs& kwargs) {
  Arguments arguments{.first = args.empty() ? nb::handle() : nb::handle(args[0])};
  arguments.positional.reserve(args.size());
  for (const nb::handle object : args) arguments.positional.push_back(to_argument(object));
  if (kwargs.size() > 0) add_keywords(arguments, kwargs);
  return arguments;
}

nb::object call(const Operator& overload, Arguments arguments) {
  Argument result;
  {
    const nb::gil_scoped_release release;
    result = overload(std::move(arguments.positional), arguments.keywords);
  }
  const Schema& schema = overload.schema();
  rebind_written(schema, arguments, result);
  const auto* several = result.get_if<Argument::List>();
  if (several == nullptr || !schema.returns.starts_with('(')) return to_python(result);
  nb::tuple items = to_tuple(*several, [](const Argument& item) { return to_python(item); });
  const nb::tuple names = result_names(schema.returns);
  if (names.empty()) return items;
  return named_tuple(schema.name, names, items);
}

nb::object Overloads::call(const Arguments& arguments) const {
  return dispatch(*this, nullptr, arguments);
}

nb::object Overloads::call_on(const Tensor& self, const Arguments& arguments) const {
  return dispatch(*this, &self, arguments);
}

std::string Overloads::schemas() const {
  std::vector<std::string> lines;
  lines.reserve(operators.size());
  for (const Operator* overload : operators) lines.push_back(to_string(overload->schema()));
  return join(lines, "\n");
}

std::optional<size_t> self_position(const Schema& schema) {
  for (size_t i = 0; i < schema.parameters.size(); ++i) {
    if (schema.parameters[i].name == "self" && schema.parameters[i].type == "Tensor") return i;
  }
  return std::nullopt;
}

}  // namespace wick::python
