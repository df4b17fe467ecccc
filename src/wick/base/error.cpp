#include "wick/base/error.h"

namespace wick {

void internal_error(std::string_view what, std::source_location where) {
  const std::string_view path = where.file_name();
  fail("internal error in wick ({}:{}): {}", path.substr(path.rfind('/') + 1), where.line(), what);
}

}  // namespace wick
