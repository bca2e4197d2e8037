#include "bench/checkpoints/folder.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace fs = std::filesystem;
namespace {

int open_lock_file(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  const int lock = open((folder / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock >= 0) return lock;
  throw BadInput(fmt::format("--checkpoint-dir: cannot write in {}: {}", in_quotes(folder.string()),
                             error ? error.message() : std::strerror(errno)));
}

/// The steps of the entries that `name_for` would have named, newest first.
std::vector<int64_t> steps_named(const fs::path& folder, std::string (*name_for)(int64_t)) {
  std::vector<int64_t> steps;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string stem = entry.path().stem().string();
    const std::optional<int64_t> step = parse_integer(stem.substr(stem.find('-') + 1));
    if (step && name_for(*step) == entry.path().filename()) steps.push_back(*step);
  }
  std::ranges::sort(steps, std::greater());
  return steps;
}

void sync_folder(const fs::path& folder) {
  fsync(Descriptor(open(folder.c_str(), O_RDONLY | O_CLOEXEC)).get());
}

}  // namespace

std::string checkpoint_name(int64_t step) { return fmt::format("step-{:09}", step); }
std::string unfinished_checkpoint_name(int64_t step) { return checkpoint_name(step) + ".partial"; }

CheckpointFolder::CheckpointFolder(const fs::path& path, double checkpoint_bytes)
    : path_(path), checkpoint_bytes_(checkpoint_bytes), lock_(open_lock_file(path)) {
  // The run before may take a moment to end. Some network file systems have no locks.
  if (lock_.lock([](double waited_s) { return waited_s < 5; }) == Locking::given_up)
    throw BadInput(fmt::format("--checkpoint-dir {} is in use by another run", in_quotes(path.string())));
  clear_unfinished();
}

std::vector<int64_t> CheckpointFolder::steps() const { return steps_named(path_, checkpoint_name); }

double CheckpointFolder::free_bytes() const {
  std::error_code unknown;  // then the size is the largest there is
  return static_cast<double>(fs::space(path_, unknown).available);
}

void CheckpointFolder::require_room() const {
  const double needed = checkpoint_bytes_ * static_cast<double>(2 - std::min<size_t>(steps().size(), 2));
  if (needed <= free_bytes()) return;
  throw RunFailed(fmt::format(
      "--checkpoint-dir {} has only {} free. A checkpoint takes {}, and one is kept until the next is whole",
      in_quotes(path_.string()), human_bytes(free_bytes()), human_bytes(checkpoint_bytes_)));
}

void CheckpointFolder::begin(int64_t step) const {
  constexpr double kHeadroom = 1.01;
  if (free_bytes() < checkpoint_bytes_ * kHeadroom) keep_newest(1);
  std::error_code error;
  if (free_bytes() < checkpoint_bytes_) error = std::make_error_code(std::errc::no_space_on_device);
  if (!error) fs::create_directory(path_ / unfinished_checkpoint_name(step), error);
  if (error) {
    throw RunFailed(fmt::format("cannot write a checkpoint of {} in {}: {}", human_bytes(checkpoint_bytes_),
                                in_quotes(path_.string()), error.message()));
  }
}

void CheckpointFolder::commit(int64_t step) const {
  sync_folder(path_ / unfinished_checkpoint_name(step));
  rename(unfinished_checkpoint_name(step), checkpoint_name(step));
  sync_folder(path_);
  keep_newest(2);
}

void CheckpointFolder::keep_newest(size_t count) const {
  const std::vector<int64_t> whole = steps();
  for (size_t i = count; i < whole.size(); ++i)
    rename(checkpoint_name(whole[i]), unfinished_checkpoint_name(whole[i]));
  clear_unfinished();
}

void CheckpointFolder::clear_unfinished() const {
  std::error_code ignored;
  for (const int64_t step : steps_named(path_, unfinished_checkpoint_name))
    fs::remove_all(path_ / unfinished_checkpoint_name(step), ignored);
}

std::string CheckpointFolder::set_aside(int64_t step) const {
  std::string name = checkpoint_name(step) + ".damaged";
  std::error_code ignored;
  for (int number = 2; fs::exists(path_ / name, ignored); ++number)
    name = fmt::format("{}.damaged{}", checkpoint_name(step), number);
  rename(checkpoint_name(step), name);
  return name;
}

void CheckpointFolder::rename(const std::string& from, const std::string& to) const {
  std::error_code error;
  fs::rename(path_ / from, path_ / to, error);
  if (error)
    throw RunFailed(fmt::format("cannot rename {}: {}", in_quotes((path_ / from).string()), error.message()));
}

}  // namespace accelbench
