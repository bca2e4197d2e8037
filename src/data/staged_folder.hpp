// Replacing some of a folder's files all at once, or not at all.
#pragma once

#include <filesystem>
#include <set>

namespace accelbench {

/// A hidden, private folder for the new files. It goes, with all in it, unless they are committed. Throws
/// RunFailed.
class StagedFolder {
 public:
  /// `folder` exists.
  explicit StagedFolder(const std::filesystem::path& folder);
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;
  ~StagedFolder();

  const std::filesystem::path& path() const { return staged_; }

  /// Puts the new files in the folder, with the modes of the `earlier` ones, which move to a folder of their
  /// own. Links are moved, never followed, and all else stays. `last` is the file by which readers know that
  /// the others are there.
  void commit(const std::set<std::filesystem::path>& earlier, const std::filesystem::path& last);

 private:
  void keep_modes(const std::set<std::filesystem::path>& earlier) const;
  bool swap_whole(const std::set<std::filesystem::path>& earlier) const;
  void replace_in_place(const std::set<std::filesystem::path>& earlier,
                        const std::filesystem::path& last) const;

  std::filesystem::path folder_;
  std::filesystem::path staged_;
  bool is_kept_ = false;
};

/// Throws std::filesystem::filesystem_error.
std::set<std::filesystem::path> names_in(const std::filesystem::path& folder);

}  // namespace accelbench
