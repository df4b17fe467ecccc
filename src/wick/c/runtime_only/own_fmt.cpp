// libwick_rt needs no library of fmt's, so it has its own copy of the one function that it calls.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace {

[[gnu::used]] std::string (*const kept)(fmt::string_view, fmt::format_args) = fmt::vformat;

}  // namespace
