#include "python/cache_entry.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>

#include "accelbench/error.hpp"
#include "util/clock.hpp"
#include "util/launch.hpp"
#include "util/log.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace fs = std::filesystem;
namespace {

/// What a killed process left. One that is at work keeps writing to its own.
void remove_old_drafts(const fs::path& folder) {
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(24);
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with("draft-") && entry.last_write_time(ignored) < long_ago)
      fs::remove(entry.path(), ignored);
  }
}

[[noreturn]] void fail_to_cache(const fs::path& folder) {
  const std::string cause = std::strerror(errno);
  throw RunFailed(fmt::format("cannot write in {}: {}. Set XDG_CACHE_HOME to another folder",
                              in_quotes(folder.string()), cause));
}

}  // namespace

fs::path user_cache_folder() {
  const fs::path named = environment_variable("XDG_CACHE_HOME").value_or("");
  return named.empty() ? fs::path(environment_variable("HOME").value_or("/")) / ".cache" : named;
}

CacheEntry::CacheEntry(const std::string& kind, const std::string& key)
    : path_(user_cache_folder() / "accelbench" / kind / key) {}

CacheEntry::~CacheEntry() {
  std::error_code ignored;
  for (const fs::path& path : temporary_) fs::remove_all(path, ignored);
}

bool CacheEntry::exists() const {
  struct stat status{};
  return stat(path_.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid();
}

void CacheEntry::lock() {
  const fs::path folder = path_.parent_path();
  std::error_code shows_below;
  fs::create_directories(folder.parent_path(), shows_below);
  mkdir(folder.c_str(), S_IRWXU);
  const std::string lock_path = path_.string() + ".lock";
  lock_.emplace(open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR));
  if (lock_->get() >= 0) {
    temporary_.emplace_back(lock_path);
    // Only rank 0 shows its progress, so it gets a start.
    if (read_launch().rank > 0) sleep_seconds(0.5);
    // Without locks, each process makes the entry, and the last one's stays.
    bool has_told = false;
    lock_->lock([&](double waited_s) {
      if (waited_s > 2 && !std::exchange(has_told, true))
        log_info("waiting for another process to fill the cache");
      return true;
    });
    return remove_old_drafts(folder);
  }
  const std::string cause = std::strerror(errno);
  log_warning(fmt::format("cannot write in {}: {}. To keep a cache, set XDG_CACHE_HOME to another folder",
                          in_quotes(folder.string()), cause));
  std::string other = fs::path(environment_variable("TMPDIR").value_or("/tmp")) / "accelbench-XXXXXX";
  if (mkdtemp(other.data()) == nullptr) fail_to_cache(other);
  path_ = temporary_.emplace_back(other) / path_.filename();
}

fs::path CacheEntry::draft() {
  std::string name = fs::absolute(path_.parent_path()) / "draft-XXXXXX";
  if (Descriptor(mkostemp(name.data(), O_CLOEXEC)).get() < 0) fail_to_cache(path_.parent_path());
  return temporary_.emplace_back(name);
}

void CacheEntry::commit(const fs::path& draft) const {
  if (std::rename(draft.c_str(), path_.c_str()) != 0) fail_to_cache(path_.parent_path());
}

}  // namespace accelbench
