// One run as `compare` sees it: from our result file, the old script's, or another tool's log.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/logs/training_log.hpp"
#include "analysis/platform.hpp"
#include "job/fingerprint.hpp"
#include "result/rate_noise.hpp"
#include "util/fields.hpp"

namespace accelbench {

enum class Origin { ours, script, log };

struct MeasuredRates {
  double tokens_per_s;  ///< for one accelerator, as the next two are
  double samples_per_s;
  std::optional<RateNoise> noise;
  std::optional<Interval> interval;  ///< of `tokens_per_s`
};

struct RunFile {
  Origin origin = Origin::log;
  std::filesystem::path path;
  TrainingLog log;
  std::string accelerator;
  std::string kind = "convergence";
  std::string status = "complete";
  std::string status_reason;
  /// A loss outside the trajectory that is not finite, such as the script's `final_loss`.
  std::string non_finite_field;

  // Only our own files have these.
  Json workload = Json::object();
  Json execution = Json::object();
  Json environment = Json::object();
  Json held_out_samples;  ///< what an evaluation loss is of
  Fingerprint fingerprint;
  std::optional<MeasuredRates> rates;
  std::map<std::string, double> operation_seconds;  ///< in one step, from a profile

  /// The file, and the accelerator where it is known.
  std::string label() const;
  Platform platform() const;
  /// The name given to --inject-fault, or nothing.
  std::string injected_fault() const;
  /// A sentence that gives the status, for a run that is not complete.
  std::string incompleteness() const;
  /// False if either seed is unknown.
  bool has_seed_of(const RunFile& other) const;
};

using Runs = std::vector<const RunFile*>;
Runs joined(Runs first, const Runs& second);

/// Whether `text` is JSON that accelbench or the old script wrote, rather than another tool's log.
bool is_result_json(std::string_view text);
/// Throws BadInput.
RunFile run_from_result(const Fields& fields, const std::filesystem::path& path);

/// `column` chooses among a table's losses. Throws BadInput.
RunFile read_run_file(const std::filesystem::path& path, const std::string& column);

}  // namespace accelbench
