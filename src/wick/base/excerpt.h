// Keeps a message short, however large the input that it quotes.
#pragma once

#include <string>
#include <string_view>

#include "wick/base/error.h"

namespace wick {

/// The text itself if it has at most `most` bytes, and else its start and its end.
std::string excerpt(std::string_view text, size_t most = 200);

/// Likewise for a whole message. A list of many short lines, such as missing operators, is kept.
std::string excerpt_lines(std::string_view message);

/// Runs `work`, and shortens any error's message. Its ends keep the place and the reason.
template <class Work>
auto with_brief_errors(const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    error = Error(excerpt(error.what(), 700));
    throw;
  }
}

}  // namespace wick
