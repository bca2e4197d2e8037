// One run as `compare` sees it: from a result file, the convergence script's file, or another tool's log.
#pragma once

#include "analysis/logs/log_source.hpp"
#include "analysis/platform.hpp"
#include "result/result_file.hpp"

namespace accelbench {

struct RunFile {
  std::filesystem::path path;
  TrainingLog log;  ///< the curves, whatever the format
  recorded::Result result{.origin = recorded::Origin::log};

  /// Whether accelbench wrote it, so that it has a workload.
  bool is_ours() const { return result.origin == recorded::Origin::accelbench; }
  /// Whether it has a speed, or was meant to.
  bool is_timed() const { return recorded::is_timed(result) || !log.speeds.empty(); }
  /// The file, and the accelerator where it is known.
  std::string label() const;
  Platform platform() const;
  /// Why no speed can be taken from it, to follow "FILE: ". Empty if one can.
  std::string speed_refusal() const;
  /// False if either seed is unknown.
  bool has_seed_of(const RunFile& other) const;
};

using Runs = std::vector<const RunFile*>;
Runs joined(Runs first, const Runs& second);
Runs runs_of(const std::vector<RunFile>& files);

RunFile run_of(recorded::Result given, const std::filesystem::path& path);
/// Each throws BadInput. `path` may be a log's folder. `column` and `pattern` are read_training_log's.
RunFile run_from_result(const Json& json, const std::filesystem::path& path);
RunFile read_run(const LogSource& source, const std::string& column, const std::string& pattern = "");
RunFile read_run_file(const std::filesystem::path& path, const std::string& column,
                      const std::string& pattern = "");

}  // namespace accelbench
