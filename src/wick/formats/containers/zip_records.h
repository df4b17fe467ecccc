// The constants of the zip format that its reader and its writer share.
#pragma once

#include <cstdint>
#include <string_view>

namespace wick::formats::zip {

inline constexpr std::string_view local_signature = "PK\3\4";
inline constexpr std::string_view central_signature = "PK\1\2";
inline constexpr std::string_view end_signature = "PK\5\6";
inline constexpr std::string_view end64_signature = "PK\6\6";
inline constexpr std::string_view locator64_signature = "PK\6\7";

inline constexpr uint16_t encrypted_flag = 1;
inline constexpr uint16_t utf8_flag = 1 << 11;
inline constexpr uint16_t stored_method = 0;
inline constexpr uint16_t deflate_method = 8;

/// A field of 32 bits that holds `widened` has its value in this extension.
inline constexpr uint16_t zip64_extension = 1;
inline constexpr uint32_t widened = UINT32_MAX;

}  // namespace wick::formats::zip
