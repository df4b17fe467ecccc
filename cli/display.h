// Text for a terminal.
#pragma once

#include <string>
#include <string_view>

#include "wick/tensor/tensor.h"

namespace wick::cli {

/// A line on the standard output. Control characters are escaped, since names come from files.
void print_line(std::string_view text);
/// Likewise, but it may be several lines.
void print_text(std::string_view text);
/// Likewise on the standard error, after the command's name.
void print_note(std::string_view text);

/// The elements in row-major order; of many, only the first and the last few.
std::string preview(const Tensor& tensor);

/// With a unit that suits the size: "1.25 ms", "87.3 MB".
std::string duration_text(double seconds);
std::string bytes_text(int64_t bytes);

}  // namespace wick::cli
