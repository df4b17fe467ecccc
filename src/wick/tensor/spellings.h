// What ATen's names follow no rule in: synonyms, and the names of `out` forms.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "wick/tensor/schema.h"

namespace wick {

/// The other names of an operator, such as "absolute" for "abs".
std::vector<std::string_view> synonyms_of(std::string_view name);

struct OutSpelling {
  std::string overload;
  /// One for each result.
  std::vector<std::string> parameters;
};

OutSpelling out_spelling(const Schema& functional);

}  // namespace wick
