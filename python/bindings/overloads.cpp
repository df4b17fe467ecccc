#include "python/bindings/overloads.h"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <span>

#include "python/bindings/convert.h"
#include "python/bindings/wide_integers.h"
#include "wick/base/error.h"
#include "wick/base/excerpt.h"

namespace wick::python {
namespace {

/// `Loose` also lets sizes stand unbracketed, as in `view(2, 3)`, and a number stand for a tensor.
enum class Matching : uint8_t { Exact, Loose };

bool fits(const Parameter& parameter, const Argument& argument, Matching matching) {
  if (parameter.takes(argument)) return true;
  const auto* number = argument.get_if<Scalar>();
  if (number == nullptr) return false;
  if (parameter.accepted.length > 0) return parameter.takes(Argument::List{argument});
  return matching == Matching::Loose && parameter.type == "Tensor";
}

/// Whether the parameter is the last positional one, and a list of integers.
bool takes_unbracketed(const Schema& schema, size_t position) {
  const std::vector<Parameter>& parameters = schema.parameters;
  return (position + 1 == parameters.size() || parameters[position + 1].keyword_only) &&
         (parameters[position].type == "int[]" || parameters[position].type == "SymInt[]");
}

bool fits_by_name(std::span<const Parameter> parameters, const Keywords& keywords,
                  Matching matching) {
  size_t used = 0;
  for (const Parameter& parameter : parameters) {
    const auto given = std::ranges::find(keywords, parameter.name, &Keywords::value_type::first);
    if (given == keywords.end() ? !parameter.default_value
                                : !fits(parameter, given->second, matching))
      return false;
    used += given == keywords.end() ? 0 : 1;
  }
  return used == keywords.size();
}

/// Whether the overload takes the arguments. If so, they are put in the form that it binds. In a
/// method's call the first is `self`, wherever the overload has that parameter.
bool match(const Schema& schema, bool is_method, Argument::List& positional,
           const Keywords& keywords, Matching matching) {
  const std::optional<size_t> self = is_method ? self_position(schema) : 0;
  if (!self || (is_method && *self >= positional.size())) return false;
  size_t count = 0;
  std::optional<Argument> sizes;
  for (; count < positional.size() && !sizes; ++count) {
    if (count == schema.parameters.size() || schema.parameters[count].keyword_only) return false;
    const Parameter& parameter = schema.parameters[count];
    const Argument& argument = positional[count > *self ? count : (count + 1) % (*self + 1)];
    if (fits(parameter, argument, matching)) continue;
    if (matching == Matching::Exact || count < *self || !takes_unbracketed(schema, count))
      return false;
    sizes = Argument::List(positional.begin() + static_cast<ptrdiff_t>(count), positional.end());
    if (!parameter.takes(*sizes)) return false;
  }
  if (!fits_by_name(std::span(schema.parameters).subspan(count), keywords, matching)) return false;

  if (*self > 0)
    std::ranges::rotate(std::span(positional).first(*self + 1), std::span(positional).begin() + 1);
  positional.resize(count);
  if (sizes) positional.back() = *std::move(sizes);
  return true;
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

/// Another library's array cannot be resized, so the result would not arrive in it.
void check_arrived(const Schema& schema, const Parameter& out, const Keywords& keywords,
                   const Tensor& result) {
  const auto given = std::ranges::find(keywords, out.name, &Keywords::value_type::first);
  const auto* array = given == keywords.end() ? nullptr : given->second.get_if<Tensor>();
  if (array == nullptr || same(array->sizes(), result.sizes())) return;
  fail("{}: expected {} as {}, but got {}; only a wick.Tensor can be resized", schema.name,
       describe(result), out.name, describe(*array));
}

/// In C++ a tensor's sizes never change. Where ATen changes those of an argument, as `squeeze_` or
/// a resized `out` does, the result takes its place inside the Python object. Returns that object,
/// if it is the only result.
nb::object rebind_written(const Schema& schema, const Arguments& arguments,
                          const Argument& result) {
  if (schema.returns.find('!') == std::string::npos) return {};
  const auto* several = result.get_if<Argument::List>();
  const auto results = several != nullptr ? std::span(*several) : std::span(&result, 1);
  auto next = results.begin();
  for (const Parameter& parameter : schema.parameters) {
    if (!parameter.is_written || next == results.end()) continue;
    nb::handle object = arguments.first;
    if (parameter.keyword_only && arguments.by_name) {
      object = PyDict_GetItemString(arguments.by_name.ptr(), parameter.name.c_str());
    } else if (&parameter != schema.parameters.data()) {
      continue;
    }
    if (object && nb::isinstance<Tensor>(object)) {
      nb::cast<Tensor&>(object) = next->to<Tensor>();
      if (several == nullptr) return nb::borrow(object);
    } else if (const auto* tensor = next->get_if<Tensor>(); tensor && parameter.keyword_only) {
      check_arrived(schema, parameter, arguments.keywords, *tensor);
    }
    ++next;
  }
  return {};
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

Argument to_argument_of(const Arguments& call, nb::handle object) {
  const std::optional<double> wide = as_float_beside(call.first, object);
  // A dtype could ask for every bit of it.
  const bool as_float =
      wide && !(call.by_name && nb::borrow<nb::dict>(call.by_name).contains("dtype"));
  return as_float ? *wide : to_argument(object);
}

void add_keywords(Arguments& arguments, const nb::dict& keywords) {
  arguments.by_name = keywords;
  for (const auto [name, object] : keywords)
    arguments.keywords.emplace_back(nb::cast<std::string>(name), to_argument_of(arguments, object));
}

nb::object dispatch(const Overloads& overloads, bool is_method, Arguments arguments) {
  check<UnsupportedError>(!overloads.operators.empty(), "wick has no operator {}", overloads.name);
  for (const Matching matching : {Matching::Exact, Matching::Loose}) {
    for (const Operator* overload : overloads.operators) {
      const Schema& schema = overload->schema();
      if (const std::optional<nb::dict> keywords = named_outs(schema, arguments.by_name)) {
        Arguments renamed{.positional = arguments.positional, .first = arguments.first};
        add_keywords(renamed, *keywords);
        if (match(schema, is_method, renamed.positional, renamed.keywords, matching))
          return call(*overload, std::move(renamed));
      }
      if (match(schema, is_method, arguments.positional, arguments.keywords, matching))
        return call(*overload, std::move(arguments));
    }
  }
  std::vector<std::string> given;
  for (const Argument& argument : arguments.positional)
    given.push_back(excerpt(to_string(argument)));
  for (const auto& [name, value] : arguments.keywords) {
    given.push_back(excerpt(fmt::format("{}={}", name, value)));
  }
  fail("{}: got ({}), but expected one of\n{}", overloads.name, join(given), overloads.schemas());
}

}  // namespace

Arguments to_arguments(const nb::args& args, const nb::kwargs& kwargs, nb::handle self) {
  Arguments arguments{.first = self || args.empty() ? self : nb::handle(args[0])};
  if (!kwargs.empty()) arguments.by_name = kwargs;
  arguments.positional.reserve(std::max(args.size() + 1, usual_parameters));
  if (self) arguments.positional.emplace_back(nb::cast<const Tensor&>(self));
  for (const nb::handle object : args)
    arguments.positional.push_back(to_argument_of(arguments, object));
  if (!kwargs.empty()) add_keywords(arguments, kwargs);
  return arguments;
}

nb::object call(const Operator& overload, Arguments arguments) {
  Argument result;
  {
    const nb::gil_scoped_release release;
    result = overload(std::move(arguments.positional), arguments.keywords);
  }
  const Schema& schema = overload.schema();
  if (nb::object written = rebind_written(schema, arguments, result)) return written;
  const auto* several = result.get_if<Argument::List>();
  if (several == nullptr || !schema.returns.starts_with('(')) return to_python(result);
  nb::tuple items = to_tuple(*several, [](const Argument& item) { return to_python(item); });
  const nb::tuple names = result_names(schema.returns);
  if (names.empty()) return items;
  return named_tuple(schema.name, names, items);
}

nb::object Overloads::call(Arguments arguments) const {
  return dispatch(*this, false, std::move(arguments));
}

nb::object Overloads::call_as_method(Arguments arguments) const {
  return dispatch(*this, true, std::move(arguments));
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
