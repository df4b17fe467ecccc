// What a subcommand has found, for a reader or for a program.
#pragma once

#include <nlohmann/json.hpp>

#include "cli/display.h"

namespace wick::cli {

using Json = nlohmann::ordered_json;

/// All in ASCII, so that no name in it can steer a terminal.
inline std::string json_text(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

/// Prints either the lines as they come, or the facts at the end.
struct Report {
  void line(std::string_view text) const {
    if (!is_json) print_line(text);
  }
  void finish() const {
    if (is_json) print_text(json_text(facts));
  }

  bool is_json;
  Json facts = Json::object();
};

}  // namespace wick::cli
