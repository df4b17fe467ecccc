// Arrays that were computed ahead, kept so that other plans over the same constants can share them.
#pragma once

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "wick/runtime/buffer.h"

namespace wick::compiler {

/// For one compilation at a time.
class FoldedConstants {
 public:
  /// Equal recipes stand for equal elements.
  using Recipe = int64_t;

  /// The recipe that `origin`, a constant's memory or a kernel's code, gives with these details.
  /// `owner` keeps that address from being reused.
  Recipe recipe(const void* origin, std::shared_ptr<const void> owner,
                std::vector<int64_t> details) {
    details.push_back(reinterpret_cast<intptr_t>(origin));
    const auto [entry, is_new] = recipes_.try_emplace(std::move(details), std::ssize(recipes_));
    if (is_new) owners_.push_back(std::move(owner));
    return entry->second;
  }

  std::unordered_map<Recipe, Buffer> results;

 private:
  std::map<std::vector<int64_t>, Recipe> recipes_;
  std::vector<std::shared_ptr<const void>> owners_;
};

}  // namespace wick::compiler
