// Writing files so that a reader sees all of one or none of it, and nothing earlier is lost.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string_view>

namespace accelbench {

/// Throws BadInput unless a file can be written at `path` and its disk has `bytes` free.
void check_writable(const std::filesystem::path& path, double bytes = 0);

/// Whether two paths lead to one file, whether or not it exists yet.
bool same_file(const std::filesystem::path& a, const std::filesystem::path& b);

/// NAME.bak1, or the next free number.
std::filesystem::path free_backup_name(const std::filesystem::path& path);

/// Renames an existing file to its free_backup_name(), so that it cannot pass as new.
void move_aside(const std::filesystem::path& path);

enum class Earlier { kept, replaced };

/// A file that appears under its name on commit(), with the mode of the last file of that name. Devices and
/// pipes are written directly. Throws RunFailed.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  /// An earlier file of that name is moved aside, unless this one only renews it.
  void commit(Earlier earlier = Earlier::kept);

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  std::FILE* file_ = nullptr;
  size_t unsynced_bytes_ = 0;
};

void write_file(const std::filesystem::path& path, std::string_view contents,
                Earlier earlier = Earlier::kept);

}  // namespace accelbench
