// A suite's perf.csv, as runs.
#pragma once

#include "analysis/logs/log_source.hpp"
#include "analysis/report/section.hpp"
#include "analysis/suite/csv_table.hpp"

namespace accelbench::report {

enum class Hosts { hidden, shown };

/// One run of one entry, which may give several figures.
struct SuiteRun {
  std::string entry;  ///< equal for the runs of one entry with the same arguments and devices
  std::string stem;   ///< how its files' names start, if they lie beside the table
  std::vector<suite::Row> rows;
  bool is_newest = false;

  bool has_failed() const { return !std::ranges::all_of(rows, suite::is_success); }
  /// In lower case. Empty if no baseline judged it.
  std::string gate() const;
  /// Neutral if there is no gate.
  Tone gate_tone() const;
  Tone tone() const { return has_failed() ? Tone::bad : std::max(Tone::good, gate_tone()); }
};

struct SuiteFile {
  /// Masks its secrets, and hides its paths and hosts. Only the logs in `folder` can tell which entry gave
  /// the rows of a script with several figures.
  SuiteFile(suite::CsvTable table, const std::filesystem::path& folder, Hosts hosts);

  std::string name = "perf.csv";
  suite::Strings columns;
  std::vector<SuiteRun> runs;  ///< the oldest first

  /// The last run of each entry.
  std::vector<const SuiteRun*> newest() const;
};

/// A stem that two runs would share ends in a digest.
std::string without_digest(const std::string& stem);
/// Whether it has the header of a perf.csv, with its status.
bool is_suite_table(const LogSource& source);

/// Paths and URLs become base names. Unless they are shown, hosts are numbered, or left out if there is one.
void anonymise(suite::CsvTable& table, Hosts hosts);
/// The same for one setting's value.
std::string with_base_names(std::string_view text);

}  // namespace accelbench::report
