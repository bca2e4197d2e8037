#include "data/staged_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "accelbench/error.hpp"
#include "util/log.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace fs = std::filesystem;
namespace {

/// Renames that are undone unless they are kept.
class Renames {
 public:
  Renames() = default;
  Renames(const Renames&) = delete;
  Renames& operator=(const Renames&) = delete;
  ~Renames() {
    for (; !done_.empty(); done_.pop_back())
      std::rename(done_.back().second.c_str(), done_.back().first.c_str());
  }

  void move(const fs::path& from, const fs::path& to) {
    fs::rename(from, to);
    done_.emplace_back(from, to);
  }
  void keep() { done_.clear(); }

 private:
  std::vector<std::pair<fs::path, fs::path>> done_;
};

}  // namespace

std::set<fs::path> names_in(const fs::path& folder) {
  std::set<fs::path> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder))
    names.insert(entry.path().filename());
  return names;
}

StagedFolder::StagedFolder(const fs::path& folder) : folder_(folder) {
  std::string name = folder / ".accelbench-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    const std::string cause = std::strerror(errno);
    throw RunFailed(fmt::format("cannot write in {}: {}", in_quotes(folder.string()), cause));
  }
  staged_ = name;
}

StagedFolder::~StagedFolder() {
  std::error_code ignored;
  if (!is_kept_) fs::remove_all(staged_, ignored);
}

void StagedFolder::commit(const std::set<fs::path>& earlier, const fs::path& last) {
  // From here on it holds a whole model, and may hold the user's files.
  is_kept_ = true;
  try {
    keep_modes(earlier);
    if (earlier.empty() || !swap_whole(earlier)) replace_in_place(earlier, last);
  } catch (const fs::filesystem_error& error) {
    throw RunFailed(fmt::format("cannot replace the files in {}: {}. The new ones are in {}",
                                in_quotes(folder_.string()), error.code().message(),
                                in_quotes(staged_.string())));
  }
}

/// A file with no namesake is no more open than any of the earlier ones.
void StagedFolder::keep_modes(const std::set<fs::path>& earlier) const {
  std::error_code ignored;
  for (const fs::path& name : names_in(staged_)) {
    if (fs::is_directory(staged_ / name, ignored)) continue;
    const bool has_namesake = fs::is_regular_file(folder_ / name, ignored);
    fs::perms mode = fs::perms::unknown;
    for (const fs::path& model : has_namesake ? std::set{name} : earlier)
      mode &= fs::status(folder_ / model, ignored).permissions();
    if (mode != fs::perms::unknown) fs::permissions(staged_ / name, mode, ignored);
  }
}

/// False, with nothing changed, where a folder cannot be swapped: a mount point, the working folder, one in a
/// read-only parent or of another owner, or one on NFS.
bool StagedFolder::swap_whole(const std::set<fs::path>& earlier) const {
  try {
    const fs::path folder = fs::canonical(folder_);
    const fs::path other = free_backup_name(folder);
    struct stat status{};
    if (same_file(folder, ".") || stat(folder.c_str(), &status) != 0) return false;
    Renames renames;
    renames.move(fs::canonical(staged_), other);
    if (chown(other.c_str(), status.st_uid, status.st_gid) != 0 ||
        chmod(other.c_str(), status.st_mode & 07777) != 0)
      return false;
    for (const fs::path& name : names_in(folder)) {
      if (!earlier.contains(name)) renames.move(folder / name, other / name);
    }
    if (renameat2(AT_FDCWD, other.c_str(), AT_FDCWD, folder.c_str(), RENAME_EXCHANGE) != 0) return false;
    renames.keep();
    log_info("moved the earlier model to " + other.string());
    return true;
  } catch (const fs::filesystem_error&) {
    return false;
  }
}

void StagedFolder::replace_in_place(const std::set<fs::path>& earlier, const fs::path& last) const {
  Renames renames;
  const fs::path backup = free_backup_name(folder_ / "model");
  if (!earlier.empty()) fs::create_directory(backup);
  if (earlier.contains(last)) renames.move(folder_ / last, backup / last);
  for (const fs::path& name : earlier) {
    if (name != last) renames.move(folder_ / name, backup / name);
  }
  for (const fs::path& name : names_in(staged_)) {
    if (name != last) renames.move(staged_ / name, folder_ / name);
  }
  renames.move(staged_ / last, folder_ / last);
  renames.keep();
  rmdir(staged_.c_str());
  if (!earlier.empty()) log_info("moved the earlier model to " + backup.string());
}

}  // namespace accelbench
