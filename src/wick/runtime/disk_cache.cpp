#include "wick/runtime/disk_cache.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "wick/base/settings.h"

namespace wick::runtime {
namespace {

namespace fs = std::filesystem;

constexpr size_t digest_length = 32;

/// Two builds of one version can generate different code, so the library's file is part of the key.
uint64_t build_identity() {
  Dl_info library{};
  struct stat file{};
  if (dladdr(reinterpret_cast<void*>(&build_identity), &library) != 0)
    stat(library.dli_fname, &file);
  const std::string identity = fmt::format("{} {} {}", WICK_VERSION, file.st_size, file.st_mtime);
  return XXH3_64bits(identity.data(), identity.size());
}

/// The folder, if it can be had and nobody else can put code into it.
std::optional<fs::path> find_folder() {
  fs::path folder;
  if (const auto home = setting("HOME")) folder = fs::path(*home) / ".cache" / "wick";
  if (const auto caches = setting("XDG_CACHE_HOME")) folder = fs::path(*caches) / "wick";
  if (const auto chosen = setting("WICK_CACHE_DIR")) folder = *chosen;
  folder /= "kernels";
  std::error_code ignored;
  if (!folder.has_parent_path()) return std::nullopt;
  fs::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status{};
  const bool is_private = stat(folder.c_str(), &status) == 0 && status.st_uid == geteuid() &&
                          (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  return is_private ? std::optional(folder) : std::nullopt;
}

const std::optional<fs::path>& cache_folder() {
  static const std::optional<fs::path> folder = find_folder();
  return folder;
}

}  // namespace

std::string digest(std::string_view bytes, uint64_t seed) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string cache_key(std::string_view content) {
  static const uint64_t identity = build_identity();
  return digest(content, identity);
}

std::optional<std::string> read_cached(const std::string& name) {
  const std::optional<fs::path>& folder = cache_folder();
  if (!folder) return std::nullopt;
  std::ifstream file(*folder / name, std::ios::binary);
  const std::string content(std::istreambuf_iterator<char>(file), {});
  if (content.size() < digest_length) return std::nullopt;
  std::string bytes = content.substr(digest_length);
  if (!content.starts_with(digest(name + bytes))) return std::nullopt;
  return bytes;
}

void write_cached(const std::string& name, std::string_view bytes) {
  const std::optional<fs::path>& folder = cache_folder();
  if (!folder) return;
  // Renaming is atomic, so another process sees all of an entry or none.
  const fs::path partial = *folder / fmt::format("{}.{}", name, gettid());
  std::ofstream file(partial, std::ios::binary);
  file << digest(name + std::string(bytes)) << bytes;
  file.close();
  std::error_code ignored;
  if (file) fs::rename(partial, *folder / name, ignored);
  fs::remove(partial, ignored);
}

}  // namespace wick::runtime
