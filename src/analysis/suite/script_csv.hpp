// A script's `multiple_results`. Only a file that the script has just written counts.
#pragma once

#include <filesystem>
#include <utility>
#include <vector>

#include "analysis/suite/locking.hpp"
#include "analysis/suite/secrets.hpp"
#include "analysis/suite/selection.hpp"

namespace accelbench::suite {

/// Where a script may leave it: in its folder, or in the one above.
std::vector<std::filesystem::path> csv_places(const Case& run);

class ScriptCsv {
 public:
  /// Before the script starts.
  ScriptCsv(const Case& run, StopSignal stop);

  /// Moves it to `kept`, with formulas as text and secrets masked. It stays where it is if it is malformed or
  /// the disk is full.
  void collect(const std::filesystem::path& kept, const Secrets& secrets);
  /// Throws BadInput.
  CsvTable figures() const;

 private:
  const Case& run_;
  Descriptor folder_;
  std::vector<std::pair<std::filesystem::path, std::filesystem::file_time_type>> written_at_;
  std::filesystem::path found_;
};

}  // namespace accelbench::suite
