// A file in the user's cache folder, which only they can read. It appears whole or not at all.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "util/descriptor.hpp"

namespace accelbench {

/// $XDG_CACHE_HOME, or else ~/.cache.
std::filesystem::path user_cache_folder();

class CacheEntry {
 public:
  /// Nothing is written until lock().
  CacheEntry(const std::string& kind, const std::string& key);
  CacheEntry(const CacheEntry&) = delete;
  CacheEntry& operator=(const CacheEntry&) = delete;
  ~CacheEntry();

  const std::filesystem::path& path() const { return path_; }
  /// Whether the file is there, and no other user's.
  bool exists() const;

  /// Waits for any other process that is making it. If the cache cannot be written, this warns, and the entry
  /// is a temporary file from here on.
  void lock();
  /// After lock(), a new empty file, which goes unless it is committed. Throws RunFailed.
  std::filesystem::path draft();
  void commit(const std::filesystem::path& draft) const;

 private:
  std::filesystem::path path_;
  std::optional<Descriptor> lock_;
  std::vector<std::filesystem::path> temporary_;
};

}  // namespace accelbench
