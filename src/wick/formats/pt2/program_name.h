// Which of a file's programs a caller means.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "wick/base/excerpt.h"
#include "wick/base/text.h"

namespace wick::formats {

/// Its position. Without a name it is the only one, or else "model".
inline size_t choose_program(const std::vector<std::string>& names,
                             const std::optional<std::string>& wanted) {
  if (!wanted && names.size() == 1) return 0;
  const auto found = std::ranges::find(names, wanted.value_or("model"));
  if (found != names.end()) return found - names.begin();
  if (wanted) fail("has no program '{}'; it holds {}", excerpt(*wanted), excerpt(join(names)));
  fail("expected one program, or one named 'model', but the archive holds {}; choose one by name",
       excerpt(join(names)));
}

}  // namespace wick::formats
