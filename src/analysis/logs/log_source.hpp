// What a user's path leads to: a text, TensorBoard's event files, or a run in MLflow's store.
#pragma once

#include "analysis/logs/training_log.hpp"
#include "util/input_file.hpp"

namespace accelbench {

class LogSource {
 public:
  /// A folder means the one log inside it. Throws BadInput, with the choices if there are several.
  explicit LogSource(const std::filesystem::path& given);

  /// The file; or the folder, if the log is several files.
  const std::filesystem::path& path() const { return path_; }
  /// Whether it is no log, but JSON that accelbench or the convergence script wrote.
  bool is_result() const;
  /// In UTF-8. Empty unless the source is one text.
  std::string_view text() const { return file_ && !is_events_ ? file_->bytes() : ""; }
  /// The arguments are those of read_training_log.
  TrainingLog read(const std::string& column, const std::string& pattern = "") const;

 private:
  std::filesystem::path path_;
  std::optional<InputFile> file_;
  bool is_events_ = false;
};

/// The log that a folder holds: a file, a folder of event files, or the `metrics` folder of an MLflow run.
std::filesystem::path find_log(const std::filesystem::path& folder);
/// In the order in which they were started.
std::vector<std::filesystem::path> event_files_in(const std::filesystem::path& folder);

}  // namespace accelbench
