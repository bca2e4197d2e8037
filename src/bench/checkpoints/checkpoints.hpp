// Saving and restoring a run, on all ranks at once. Every rank makes each call.
#pragma once

#include <optional>

#include "bench/checkpoints/folder.hpp"
#include "bench/checkpoints/manifest.hpp"
#include "bench/ranks/ranks.hpp"
#include "util/log.hpp"

namespace accelbench {

struct CheckpointSettings {
  std::filesystem::path folder;
  bool resume = false;
  double bytes = 0;
  Json identity;  ///< as in Manifest
  Json setup;
};

class Checkpoints {
 public:
  /// Refuses a folder that is too small, that some rank cannot see, or that has checkpoints which this run
  /// would not or could not continue.
  Checkpoints(CheckpointSettings settings, Ranks& ranks, Warnings& warnings);

  bool resumes() const { return settings_.resume; }

  /// The step that the first restore() will go to, or 0. Throws BadInput if too little of `plan` is left
  /// then.
  int64_t find_first_step(const RunPlan& plan);

  CheckpointSave save(Trainer& trainer, const History& history);
  /// Puts the trainer back to the newest whole checkpoint, setting damaged ones aside. Nothing if there is
  /// none.
  std::optional<History> restore(Trainer& trainer);
  /// Of the last restore, with the checking of its files.
  double restore_seconds() const { return restore_seconds_; }

 private:
  void open_folder();
  void require_shared_folder();
  std::optional<Manifest> newest_whole();
  /// Nothing if it is damaged.
  std::optional<Manifest> verified(int64_t step);
  std::filesystem::path path_of(int64_t step) const { return settings_.folder / checkpoint_name(step); }

  CheckpointSettings settings_;
  Ranks& ranks_;
  Warnings& warnings_;
  std::optional<CheckpointFolder> folder_;  ///< on rank 0
  std::optional<Manifest> found_;           ///< and not yet restored
  double restore_seconds_ = 0;
};

}  // namespace accelbench
