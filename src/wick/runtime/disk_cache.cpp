#include "wick/runtime/disk_cache.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <tuple>
#include <utility>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "wick/base/settings.h"
#include "wick/platform/files.h"
#include "wick/platform/fork.h"
#include "wick/platform/library.h"
#include "wick/platform/thread.h"

namespace wick::runtime {
namespace {

namespace fs = std::filesystem;

constexpr int64_t digest_length = 32;
constexpr int default_megabytes = 512;

/// Two builds of one version can generate different code, so the library's file is part of the key.
uint64_t build_identity() {
  const fs::path library = platform::own_library();
  std::error_code ignored;
  const std::string identity =
      fmt::format("{} {} {}", WICK_VERSION, fs::file_size(library, ignored),
                  fs::last_write_time(library, ignored).time_since_epoch().count());
  return XXH3_64bits(identity.data(), identity.size());
}

/// Empty if the environment names no place.
fs::path users_folder() {
  if (const auto chosen = setting("WICK_CACHE_DIR")) return fs::path(*chosen) / "kernels";
  if (const auto caches = setting("XDG_CACHE_HOME")) return fs::path(*caches) / "wick/kernels";
  if (const auto home = setting("HOME")) return fs::path(*home) / ".cache/wick/kernels";
  return {};
}

bool make_private(const fs::path& folder) {
  const auto [is_private, objection] = platform::make_private_folder(folder);
  if (objection.empty()) return is_private;
  // A user would otherwise never learn why each process compiles anew.
  const std::string note = fmt::format(
      "wick: ignoring the cache {}, since {}; set WICK_CACHE_DIR to a folder of your own, or "
      "WICK_CACHE_MB=0\n",
      folder.string(), objection);
  std::fputs(note.c_str(), stderr);
  return false;
}

int64_t bytes_on_disk(int64_t size) { return (size + 4095) / 4096 * 4096; }

}  // namespace

std::string digest(std::string_view bytes, uint64_t seed) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string cache_key(std::string_view content) {
  static Lazy<uint64_t> identity;
  return digest(content, identity.get(build_identity));
}

DiskCache::DiskCache(const fs::path& folder, int64_t most_bytes) : most_bytes_(most_bytes) {
  std::error_code ignored;
  // Absolute, since the process may later move to where that path is someone else's.
  if (most_bytes > 0 && make_private(folder)) folder_ = fs::absolute(folder, ignored);
}

const DiskCache& DiskCache::of_user() {
  static Lazy<DiskCache> cache;
  return cache.get([] {
    const int64_t megabytes = number_setting("WICK_CACHE_MB").value_or(default_megabytes);
    return DiskCache(users_folder(), megabytes * 1'000'000);
  });
}

std::optional<std::string> DiskCache::read(const std::string& name) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path path = folder_ / name;
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error || size < digest_length || std::cmp_greater(size, most_bytes_)) return std::nullopt;
  std::string content(size, '\0');
  std::ifstream(path, std::ios::binary).read(content.data(), std::ssize(content));
  std::string bytes = content.substr(digest_length);
  if (!content.starts_with(digest(name + bytes))) return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return bytes;
}

void DiskCache::write(const std::string& name, std::string_view bytes) const {
  if (folder_.empty()) return;
  // Renaming is atomic, so another process sees all of an entry or none.
  const fs::path partial = folder_ / fmt::format("{}.{}", name, platform::thread_number());
  std::ofstream file(partial, std::ios::binary);
  file << digest(name + std::string(bytes)) << bytes;
  file.close();
  std::error_code ignored;
  if (file) fs::rename(partial, folder_ / name, ignored);
  fs::remove(partial, ignored);
  // The name decides, so that processes need share no count: on average the folder is walked once
  // for each 32nd of the bound that is written.
  const uint64_t lot = XXH3_64bits(name.data(), name.size()) % (most_bytes_ / 32 + 1);
  if (std::cmp_less(lot, bytes_on_disk(std::ssize(bytes) + digest_length))) trim();
}

void DiskCache::trim() const {
  std::vector<std::tuple<fs::file_time_type, int64_t, fs::path>> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::error_code gone;
    const auto size = static_cast<int64_t>(entry->file_size(gone));
    if (!gone) entries.emplace_back(entry->last_write_time(gone), bytes_on_disk(size), *entry);
  }
  std::ranges::sort(entries, std::greater());
  int64_t kept = 0;
  for (const auto& [used, size, path] : entries) {
    kept += size;
    if (kept > most_bytes_ / 2) fs::remove(path, error);
  }
}

}  // namespace wick::runtime
