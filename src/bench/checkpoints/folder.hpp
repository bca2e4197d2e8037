// The folder of a run's checkpoints, as rank 0 keeps it. One is whole if its name is step-N and nothing more:
// it gets that name by a rename, and loses it by one before it is deleted.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "util/descriptor.hpp"

namespace accelbench {

std::string checkpoint_name(int64_t step);
std::string unfinished_checkpoint_name(int64_t step);

/// Its methods throw RunFailed.
class CheckpointFolder {
 public:
  /// Makes and locks the folder, and clears what cut-off saves left. Throws BadInput if another run has it.
  CheckpointFolder(const std::filesystem::path& path, double checkpoint_bytes);

  /// Newest first.
  std::vector<int64_t> steps() const;
  /// Of room for two checkpoints, since one is kept until the next is whole.
  void require_room() const;

  /// Makes the unfinished checkpoint's folder. If the disk is short, all but the newest checkpoint go first.
  void begin(int64_t step) const;
  /// Makes it whole, and keeps only the one before it.
  void commit(int64_t step) const;
  void clear_unfinished() const;
  /// Renames a checkpoint so that it no longer counts, and returns its new name.
  std::string set_aside(int64_t step) const;

 private:
  double free_bytes() const;
  void keep_newest(size_t count) const;
  void rename(const std::string& from, const std::string& to) const;

  std::filesystem::path path_;
  double checkpoint_bytes_;
  Descriptor lock_;
};

}  // namespace accelbench
