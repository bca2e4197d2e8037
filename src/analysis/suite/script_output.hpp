// What a script reports, as it would to MAD: the lines of its log, or its `multiple_results` CSV.
#pragma once

#include "analysis/suite/results_folder.hpp"

namespace accelbench::suite {

/// The performance and metric of a script's log. Throws BadInput if it has none, or two that disagree.
Row read_performance(std::string_view log);
/// The first line of the log that the scan objects to, or nothing.
std::string_view find_error_line(std::string_view log, const LogScan& scan);

/// Where a script may leave its CSV: in its folder, or in the one above.
std::vector<std::filesystem::path> csv_places(const Case& run);
/// A row with no usable figure gets an empty performance. Throws BadInput.
CsvTable read_multiple_results(const std::filesystem::path& path);

/// Only a file that the script has just written counts, so this is made before the script starts.
class ScriptCsv {
 public:
  ScriptCsv(const Case& run, StopSignal stop);

  /// Moves it to `kept`, with formulas as text and secrets masked. It stays where it is if it is malformed or
  /// the disk is full.
  void collect(const std::filesystem::path& kept, const Secrets& secrets);
  /// Throws BadInput.
  CsvTable figures() const;

 private:
  const Case& run_;
  Descriptor folder_lock_;  ///< entries of one folder often share the file's name
  std::vector<std::pair<std::filesystem::path, std::filesystem::file_time_type>> written_at_;
  std::filesystem::path found_;
};

}  // namespace accelbench::suite
