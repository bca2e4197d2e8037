#include "bench/checkpoints/checkpoints.hpp"

#include <algorithm>
#include <random>

#include "bench/checkpoints/resumption.hpp"
#include "util/clock.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace fs = std::filesystem;

Checkpoints::Checkpoints(CheckpointSettings settings, Ranks& ranks, Warnings& warnings)
    : settings_(std::move(settings)), ranks_(ranks), warnings_(warnings) {
  ranks_.together([&] {
    if (ranks_.is_first()) open_folder();
  });
  if (ranks_.count() > 1) require_shared_folder();
}

void Checkpoints::open_folder() {
  const std::vector<int64_t> steps = folder_.emplace(settings_.folder, settings_.bytes).steps();
  if (!steps.empty() && !settings_.resume) {
    throw BadInput(fmt::format(
        "--checkpoint-dir already holds {}; add --resume to continue it, or choose another folder",
        in_quotes(path_of(steps.front()).string())));
  }
  for (const int64_t step : steps) {
    try {
      require_same_identity(path_of(step), read_manifest(path_of(step)), settings_.identity);
    } catch (const DamagedCheckpoint&) {
      continue;  // restore() reports it
    }
  }
  folder_->require_room();
}

void Checkpoints::require_shared_folder() {
  const std::string name = ranks_.on_first([&] {
    const std::string unique = fmt::format(".seen-{}", std::random_device()());
    write_file(settings_.folder / unique, "");
    return unique;
  });
  std::error_code ignored;
  const std::vector<Json> seen = ranks_.exchange(fs::exists(settings_.folder / name, ignored));
  if (ranks_.is_first()) fs::remove(settings_.folder / name, ignored);
  const auto blind = std::ranges::find(seen, Json(false));
  if (blind == seen.end()) return;
  throw SharedBadInput(fmt::format(
      "--checkpoint-dir must be one folder that all nodes share, and rank {} does not see rank 0's",
      blind - seen.begin()));
}

CheckpointSave Checkpoints::save(Trainer& trainer, const History& history) {
  const double started_s = monotonic_seconds();
  const int64_t step = std::ssize(history.steps);
  const fs::path unfinished = settings_.folder / unfinished_checkpoint_name(step);
  const auto file_of = [&](int64_t rank) {
    return fmt::format("shard-{:05}-of-{:05}.safetensors", rank, ranks_.count());
  };
  try {
    ranks_.together([&] {
      if (folder_) folder_->begin(step);
    });
    std::string checksum;
    ranks_.together([&] { checksum = trainer.save_state(unfinished / file_of(ranks_.rank())); });
    Manifest manifest{settings_.identity, setup_as_run(settings_.setup, trainer.facts()), {}, history};
    for (const Json& other : ranks_.exchange(checksum))
      manifest.files.push_back({file_of(std::ssize(manifest.files)), other});
    ranks_.together([&] {
      if (!folder_) return;
      write_file(unfinished / kManifestName, manifest_text(manifest));
      folder_->commit(step);
    });
  } catch (const RunFailed&) {
    if (folder_) folder_->clear_unfinished();
    throw;
  }
  const CheckpointSave saved{step, monotonic_seconds() - started_s, settings_.bytes};
  log_info(fmt::format("saved {}, {} in {}", path_of(step).string(), human_bytes(settings_.bytes),
                       human_duration(saved.seconds)));
  return saved;
}

std::optional<Manifest> Checkpoints::verified(int64_t step) {
  Manifest manifest;
  Json damage;
  ranks_.together([&] {
    try {
      manifest = read_manifest(path_of(step));
      require_same_identity(path_of(step), manifest, settings_.identity);
      if (std::ssize(manifest.history.steps) != step) throw DamagedCheckpoint("it holds another step");
      for (int64_t i = ranks_.rank(); i < std::ssize(manifest.files); i += ranks_.count())
        verify_shard(path_of(step), manifest.files[i]);
    } catch (const DamagedCheckpoint& error) {
      damage = error.what();
    }
  });
  const std::vector<Json> all = ranks_.exchange(damage);
  const auto found = std::ranges::find_if(all, &Json::is_string);
  if (found == all.end()) return manifest;
  const std::string name = ranks_.on_first([&] { return folder_->set_aside(step); });
  warnings_.add(fmt::format("the checkpoint of step {} is damaged, and is now {}: {}", step, name,
                            found->get<std::string>()));
  return std::nullopt;
}

std::optional<Manifest> Checkpoints::newest_whole() {
  for (const int64_t step : ranks_.on_first([&] { return folder_->steps(); }).get<std::vector<int64_t>>()) {
    const double started_s = monotonic_seconds();
    std::optional<Manifest> manifest = verified(step);
    restore_seconds_ = monotonic_seconds() - started_s;
    if (manifest) return manifest;
  }
  return std::nullopt;
}

int64_t Checkpoints::find_first_step(const RunPlan& plan) {
  found_ = newest_whole();
  if (!found_) return 0;
  const int64_t step = std::ssize(found_->history.steps);
  ranks_.on_first([&] {
    require_steps_left(path_of(step), *found_, settings_.setup, plan);
    return Json();
  });
  return step;
}

std::optional<History> Checkpoints::restore(Trainer& trainer) {
  std::optional<Manifest> manifest = found_ ? std::exchange(found_, std::nullopt) : newest_whole();
  if (!manifest) return std::nullopt;
  const double started_s = monotonic_seconds();
  const int64_t step = std::ssize(manifest->history.steps);
  std::vector<fs::path> files;
  for (const ShardFile& file : manifest->files) files.push_back(path_of(step) / file.name);
  ranks_.together([&] { trainer.load_state(files, step); });
  restore_seconds_ += monotonic_seconds() - started_s;
  log_info("continuing from " + path_of(step).string());
  const std::vector<Difference> changed =
      changes_since(*manifest, settings_.identity, setup_as_run(settings_.setup, trainer.facts()));
  // The manifest holds rank 0's set-up, and other nodes may have another processor or driver.
  if (ranks_.is_first() && !changed.empty())
    warnings_.add("the run continues within rounding, not bit for bit, as its set-up changed: " +
                  describe(changed));
  return std::move(manifest->history);
}

}  // namespace accelbench
