// libwick_rt and the wheel need no library of fmt's, since they have their own copy of this.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace {

[[gnu::used]] std::string (*const kept)(fmt::string_view, fmt::format_args) = fmt::vformat;

}  // namespace
