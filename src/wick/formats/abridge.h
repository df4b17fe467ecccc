// Keeps a file's text, which may be of any length, from swamping a message.
#pragma once

#include <string>
#include <string_view>

#include "wick/base/error.h"

namespace wick::formats {

/// The text, or its two ends if it is longer than `most` bytes.
std::string abridged(std::string_view text, size_t most = 200);

/// Runs `work`, and abridges any error's message. Its ends keep the place and the reason.
template <class Work>
auto with_brief_errors(const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    error = Error(abridged(error.what(), 700));
    throw;
  }
}

}  // namespace wick::formats
