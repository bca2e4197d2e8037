// A whole suite: each case run or recalled, judged and recorded, and what that found.
#pragma once

#include "accelbench/hardware.hpp"
#include "analysis/suite/baseline.hpp"
#include "analysis/suite/results_folder.hpp"
#include "analysis/suite/serving_tools.hpp"

namespace accelbench::suite {

inline constexpr std::string_view kSuiteSchema = "accelbench.suite/1";
inline constexpr const char* kPricedRate = "tokens_per_sec_per_dollar_hour";

/// The machine that a suite runs on.
struct Node {
  std::filesystem::path executable;
  std::string libtorch_version;
  std::vector<DeviceInfo> gpus;

  /// The first GPU's, or else the CPU's.
  std::string architecture() const;
  /// The node as MAD's pipe-separated environment file.
  std::string environment_csv(const Case& run) const;
  /// Changes when a rerun would measure something else: another entry, driver, device or build.
  std::string setup_digest(const Case& run) const;
};

/// Whatever became of one case, as rows of perf.csv.
struct Attempt {
  const Case* run;
  CsvTable measured;      ///< never without a row
  std::string failure;    ///< empty if every row succeeded
  bool is_wrong = false;  ///< it failed by what it computed, and not for want of a working machine
  bool has_injected_fault = false;
  bool is_resumed = false;
  Judgements judged;
};

struct Runner {
  Node node;
  ResultsFolder folder;
  bool is_live = false;
  StopSignal stop;
  std::optional<double> hourly_cost;  ///< of one device

  Program program(const Case& run, const Endpoint& endpoint = {}) const;
  /// A failure of the case is in the attempt, and is not thrown.
  Attempt attempt(const Case& run) const;
};

/// Adds the price and kPricedRate to each row that is a rate of tokens.
void add_prices(CsvTable& measured, double hourly_cost);

struct Summary {
  std::vector<Attempt> attempts;
  size_t selected = 0;
  int stop_signal = 0;
  bool has_lost_folder = false;  ///< it stopped because its rows could not be saved

  int exit_code() const;
  std::string table() const;
  Json json(const ResultsFolder& folder) const;
  /// A test case for each figure.
  std::string junit() const;
};

Summary run_cases(const std::vector<Case>& cases, const Runner& runner, const InputFinder& inputs,
                  const std::optional<Baseline>& baseline, bool resumes);

}  // namespace accelbench::suite
