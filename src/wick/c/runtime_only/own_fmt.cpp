// libwick_rt and the wheel need no library of fmt's, since they have their own copies of these.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace {

[[gnu::used]] std::string (*const formats)(fmt::string_view, fmt::format_args) = fmt::vformat;
[[gnu::used]] void (*const prints)(std::FILE*, fmt::string_view, fmt::format_args) = fmt::vprint;

}  // namespace
