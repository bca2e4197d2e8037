// The entries of a models.json: MAD's format, with `workload`, `sweep` and `better` added.
#pragma once

#include <filesystem>
#include <map>

#include "analysis/suite/argv.hpp"

namespace accelbench::suite {

inline constexpr int64_t kAllDevices = -1;
inline constexpr int64_t kLongestTimeoutS = 1'000'000'000;
inline constexpr std::string_view kDevicesRule = "it must be a whole number from 1 to 1024, or -1 for all";

using Variables = std::map<std::string, std::string>;

/// Which way a metric improves. One that is `neither` regresses by moving either way.
enum class Better { higher, lower, neither };

/// An option, and the values that it takes in turn.
struct SweepAxis {
  std::string key;
  Strings values;
};

/// Text that fails a script if its log holds it, except on a line that also holds something benign.
struct LogScan {
  Strings errors;
  Strings benign;
};

struct Entry {
  std::string name;
  std::string description;
  Strings tags;
  std::string workload;          ///< a command of ours, vllm or llama-bench; empty for a script
  std::filesystem::path script;  ///< absolute
  Strings args;
  std::vector<SweepAxis> sweep;
  int64_t devices = 1;
  int64_t timeout_s = 7200;  ///< 0 is no limit
  Variables variables;
  std::map<std::string, Better> better;  ///< by metric
  Strings skipped_architectures;
  LogScan log_scan;
  std::string multiple_results;
  std::string precision;
  std::string data;
  std::string url;
  bool is_in_all = true;  ///< a built-in entry that needs another's tool runs only if it is asked for

  bool is_script() const { return workload.empty(); }
  bool is_serving() const { return workload == "vllm" || workload == "llama-bench"; }
  /// Whether accelbench itself runs it, and leaves a result that `compare` judges.
  bool is_training() const { return !is_script() && !is_serving(); }
  /// Whether the suite starts a process for each device. Any other program starts its own.
  bool has_own_ranks() const { return is_training() && workload != "record"; }
};

struct Catalogue {
  std::vector<std::filesystem::path> files;  ///< none for the built-in set
  std::vector<Entry> entries;

  std::string source() const { return files.empty() ? "the built-in set" : files.front().string(); }
};

/// Reads `path` and each scripts/*/models.json beside it. Throws BadInput.
Catalogue read_catalogue(const std::filesystem::path& path);
Catalogue builtin_catalogue();

/// A number of devices from 1 up, or kAllDevices.
std::optional<int64_t> parse_devices(std::string_view text);

}  // namespace accelbench::suite
