#include "util/output_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <random>
#include <utility>

#include "accelbench/error.hpp"
#include "util/log.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace fs = std::filesystem;
namespace {

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  // /dev/stdout may lead to a regular file, but one that the shell owns.
  return fs::is_other(fs::status(path, ignored)) || path == "/dev/stdout" || path == "/dev/stderr" ||
         path.parent_path() == "/dev/fd";
}

/// Follows links, dangling ones too, so that a link keeps pointing at the newest result.
fs::path resolved(fs::path path) {
  std::error_code error;
  for (int hops = 0; hops < 40 && fs::is_symlink(path, error); ++hops) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

fs::path backup_name(const fs::path& path, int number) {
  return fmt::format("{}.bak{}", path.string(), number);
}

int count_backups(const fs::path& path) {
  int count = 0;
  std::error_code ignored;
  while (fs::exists(fs::symlink_status(backup_name(path, count + 1), ignored))) ++count;
  return count;
}

/// So that a private file's successor is private too. The earlier file may have been moved aside already.
void inherit_mode(int descriptor, const fs::path& path) {
  struct stat earlier{};
  const bool is_found = stat(path.c_str(), &earlier) == 0 ||
                        stat(backup_name(path, count_backups(path)).c_str(), &earlier) == 0;
  if (is_found && S_ISREG(earlier.st_mode)) fchmod(descriptor, (earlier.st_mode & 0666) | S_IRUSR | S_IWUSR);
}

}  // namespace

fs::path free_backup_name(const fs::path& path) { return backup_name(path, count_backups(path) + 1); }

void check_writable(const fs::path& path, double bytes) {
  const auto refuse = [&](std::string_view cause) {
    throw BadInput(fmt::format("cannot write {}: {}", in_quotes(path.string()), cause));
  };
  std::error_code error;
  if (!path.has_filename() || fs::is_directory(path, error)) refuse("it names a folder, not a file");
  if (error == std::errc::filename_too_long) refuse(error.message());
  if (is_stream(path)) {
    if (access(path.c_str(), W_OK) != 0) refuse(std::strerror(errno));
    return;
  }
  const fs::path folder = fs::absolute(resolved(path)).parent_path();
  if (!fs::is_directory(folder, error)) refuse("there is no folder " + in_quotes(folder.string()));
  try {
    const AtomicFile trial(path);
  } catch (const RunFailed& failure) {
    throw BadInput(failure.what());
  }
  const auto available = static_cast<double>(fs::space(folder, error).available);
  if (!error && available <= bytes) {
    throw RunFailed(fmt::format("cannot write {}: the disk has only {} free{}", in_quotes(path.string()),
                                human_bytes(available),
                                bytes > 0 ? ", and it needs " + human_bytes(bytes) : ""));
  }
}

bool same_file(const fs::path& a, const fs::path& b) {
  if (a.empty() || b.empty() || is_stream(a) || is_stream(b)) return false;
  std::error_code error;
  if (fs::equivalent(a, b, error)) return true;
  const fs::path first = fs::weakly_canonical(fs::absolute(a), error);
  return !error && first == fs::weakly_canonical(fs::absolute(b), error);
}

void move_aside(const fs::path& path) {
  const fs::path earlier = resolved(path);
  std::error_code error;
  if (is_stream(path) || !fs::is_regular_file(earlier, error)) return;
  const fs::path backup = free_backup_name(earlier);
  fs::rename(earlier, backup, error);
  if (error)
    throw RunFailed(fmt::format("cannot move {} aside: {}", in_quotes(earlier.string()), error.message()));
  log_info(fmt::format("moved the earlier {} to {}", earlier.string(), backup.string()));
}

AtomicFile::AtomicFile(const fs::path& path) : target_(path) {
  if (is_stream(path)) {
    file_ = std::fopen(path.c_str(), "abe");
  } else {
    target_ = resolved(path);
    temporary_ = target_.parent_path() / fmt::format(".accelbench-{}.part", std::random_device()());
    file_ = std::fopen(temporary_.c_str(), "wbxe");
    if (file_ != nullptr) inherit_mode(fileno(file_), target_);
  }
  if (file_ == nullptr) fail();
}

AtomicFile::~AtomicFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (!temporary_.empty()) std::remove(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size()) fail();
  // So that commit() never has minutes of writing to wait for, while other ranks wait for it.
  constexpr size_t kMostUnsyncedBytes = size_t{1} << 30;
  unsynced_bytes_ += bytes.size();
  if (temporary_.empty() || unsynced_bytes_ < kMostUnsyncedBytes) return;
  unsynced_bytes_ = 0;
  if (fdatasync(fileno(file_)) != 0) fail();
}

void AtomicFile::commit(Earlier earlier) {
  if (std::fflush(file_) != 0 || (!temporary_.empty() && fsync(fileno(file_)) != 0)) fail();
  if (std::fclose(std::exchange(file_, nullptr)) != 0) fail();
  if (temporary_.empty()) return;
  if (earlier == Earlier::kept) move_aside(target_);
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void AtomicFile::fail() const {
  const std::string cause = std::strerror(errno);
  throw RunFailed(fmt::format("cannot write {}: {}", in_quotes(target_.string()), cause));
}

void write_file(const fs::path& path, std::string_view contents, Earlier earlier) {
  AtomicFile file(path);
  file.write(contents);
  file.commit(earlier);
}

}  // namespace accelbench
