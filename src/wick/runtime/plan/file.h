// The outside of a compiled file: a header, and blocks of bytes. docs/format.md specifies it.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "wick/runtime/buffer.h"

namespace wick::runtime {

inline constexpr int64_t format_version = 1;

bool is_compiled_file(const Buffer& file);

/// The block that leads to all others. Refuses a file that is newer, cut short or damaged.
Buffer checked_root(const Buffer& file);

class FileWriter {
 public:
  /// Where the block will lie. One that an earlier one begins with is not added again.
  int64_t add(const Buffer& block);

  /// The file, as parts that last as long as this does.
  std::vector<std::string_view> finish(const Buffer& root);

 private:
  struct Block {
    Buffer bytes;
    int64_t offset;
  };

  std::vector<Block> blocks_;
  /// The positions of the blocks that begin with these bytes.
  std::unordered_map<std::string_view, std::vector<size_t>> by_beginning_;
  std::string header_;
};

}  // namespace wick::runtime
