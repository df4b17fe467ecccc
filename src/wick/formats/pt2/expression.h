// The expressions on sizes that an archive holds as text.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "wick/tensor/scalar.h"

namespace wick::formats {

/// A name with the attributes and subscripts that follow it; empty parentheses are dropped. So
/// `s0` is {"s0"}, and `L['x'].size()[1]` is {"L", "x", "size", 1}. A key that is neither a
/// string nor an integer becomes the text that Python's `str` gives for it.
using Variable = std::vector<std::variant<std::string, int64_t>>;

/// Reads Python's syntax, as in "4*s6 + 1" or "L['x'].size()[0] % 2 == 0". That includes SymPy's
/// `srepr`, as in "Add(Symbol('s6', integer=True), Integer(1))". Throws `SyntaxError` or
/// `UnsupportedError` for what it does not understand.
Scalar parse_expression(std::string_view text, const std::function<Sym(const Variable&)>& value_of);

}  // namespace wick::formats
