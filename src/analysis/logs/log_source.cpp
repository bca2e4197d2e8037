#include "analysis/logs/log_source.hpp"

#include "accelbench/error.hpp"
#include "analysis/logs/formats.hpp"
#include "result/result_file.hpp"
#include "util/limits.hpp"

namespace accelbench {
namespace fs = std::filesystem;
namespace {

/// A metric's name may have slashes, which make folders.
NamedSeries mlflow_metrics(const fs::path& folder, const TrainingLog& log) {
  NamedSeries all;
  std::error_code unreadable;
  for (fs::recursive_directory_iterator entry(folder, unreadable), end; entry != end;
       entry.increment(unreadable)) {
    if (!entry->is_regular_file(unreadable)) continue;
    const InputFile file(entry->path(), limits::kLogBytes);
    Series& series = named_series(all, entry->path().lexically_relative(folder).string(), log);
    series = mlflow_series(file.bytes());
    if (series.empty() && !file.bytes().empty())
      throw BadInput(entry->path().string() + ": not every line has a time, a value and a step");
  }
  return all;
}

}  // namespace

LogSource::LogSource(const fs::path& given) {
  std::error_code absent;
  path_ = fs::is_directory(given, absent) ? find_log(given) : given;
  if (fs::is_directory(path_, absent)) return;
  is_events_ = is_event_file(file_.emplace(path_, limits::kLogBytes).bytes());
  if (!is_events_) file_->decode_text();
}

bool LogSource::is_result() const {
  return !starts_as_json_lines(text()) && recorded::is_result_json(text());
}

TrainingLog LogSource::read(const std::string& column, const std::string& pattern) const {
  if (file_ && !is_events_) return read_training_log(text(), path_.string(), column, pattern);
  TrainingLog log{.name = path_.string(), .format = "TensorBoard events"};
  NamedSeries all;
  if (file_) {
    read_events(file_->bytes(), log.name, all, log);
  } else if (const std::vector<fs::path> files = event_files_in(path_); !files.empty()) {
    for (const fs::path& path : files)
      read_events(InputFile(path, limits::kLogBytes).bytes(), path.string(), all, log);
  } else {
    log.format = "MLflow run";
    all = mlflow_metrics(path_, log);
  }
  take_named_series(all, column, log);
  if (count_losses(log) == 0) throw BadInput(log.name + ": it holds no scalars, and so no losses");
  return finished_log(std::move(log));
}

}  // namespace accelbench
