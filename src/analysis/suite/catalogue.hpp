// The entries of a models.json: MAD's format, with `workload`, `sweep` and `better` added.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/suite/words.hpp"

namespace accelbench::suite {

inline constexpr int64_t kAllDevices = -1;
inline constexpr int64_t kLongestTimeoutS = 1'000'000'000;

/// An option, and the values that it takes in turn.
struct Axis {
  std::string key;
  Words values;
};

/// Text that fails a script if its log holds it, except on a line that also holds something benign.
struct LogScan {
  Words errors;
  Words benign;
};

struct Entry {
  std::string name;
  std::string description;
  Words tags;
  std::string workload;          ///< throughput or convergence; empty for a script
  std::filesystem::path script;  ///< absolute
  Words args;
  std::vector<Axis> sweep;
  int64_t devices = 1;
  int64_t timeout_s = 7200;  ///< 0 is no limit
  std::map<std::string, std::string> variables;
  std::map<std::string, std::string> better;  ///< "higher" or "lower", by metric
  Words skipped_architectures;
  LogScan log_scan;
  std::string multiple_results;
  std::string precision;
  std::string data;
  std::string url;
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
