// The folder that a suite writes to, and what it keeps there for --resume. Several suites may share it.
#pragma once

#include <set>

#include "analysis/serving/serving.hpp"
#include "analysis/suite/processes.hpp"
#include "analysis/suite/selection.hpp"

namespace accelbench::suite {

/// Opens `path` with open(2)'s flags, and waits for its lock, which keeps two suites apart. Gives up if
/// `stop`, which may be null, reports a signal.
Descriptor locked(const std::filesystem::path& path, int flags, StopSignal stop);

/// Makes perf.html from the whole of perf.csv. Only the last page of a suite need read the results as well.
using PageMaker = std::function<std::string(const CsvTable& table, bool is_last)>;

/// For each file or folder, a text that changes when it does.
using Stamps = std::map<std::string, std::string>;

struct InputFinder {
  std::filesystem::path results_folder;
  /// The catalogues, outputs and scripts, as absolute paths. They are no input merely by lying in a folder.
  std::set<std::filesystem::path> suite_files;

  /// A workload's `input_paths`. For a script: itself, what its arguments, variables and text name, and the
  /// rest of its folder, unless the suite works there too.
  Stamps stamps(const Case& run) const;
};

/// Leaves out what a run changed itself, which is its output.
Stamps unchanged_stamps(Stamps before, const Stamps& after);
/// Why `earlier` no longer holds, or nothing.
std::string changed_input(const Stamps& earlier, const Stamps& now);

/// What a case's figures depend on.
struct Setup {
  std::string digest;  ///< of the entry and the machine
  Stamps inputs;
};

class ResultsFolder {
 public:
  ResultsFolder(std::filesystem::path path, PageMaker page)
      : path_(std::move(path)), page_(std::move(page)) {}

  std::filesystem::path perf_csv() const { return file("perf.csv"); }
  std::filesystem::path perf_html() const { return file("perf.html"); }
  std::filesystem::path log(const Case& run) const { return file(run.stem + ".log"); }
  std::filesystem::path environment(const Case& run) const { return file(run.stem + "_env.csv"); }
  /// A workload's result file, or a script's `multiple_results`.
  std::filesystem::path result(const Case& run) const {
    return file(run.stem + (run.is_script() ? "_results.csv" : "_results.json"));
  }
  /// What a serving tool wrote itself.
  std::filesystem::path tool_output(const Case& run) const { return file(run.stem + "_output.json"); }
  /// All of a serving entry's runs, as one result.
  std::filesystem::path sweep(const Case& run) const { return file(run.entry_stem + "_serving.json"); }

  /// Makes the folder, and throws BadInput unless rows can be added to its perf.csv.
  void prepare() const;
  /// Adds the rows to perf.csv, and writes perf.html from the whole of it.
  void append(const CsvTable& measured) const;
  /// Writes the last perf.html. The rows are on the page already, so a failure is only a warning.
  void finish_page() const;

  /// The result of a serving run that succeeded, which has one point. Throws BadInput.
  serving::Results read_serving(const Case& run) const;

  /// Held while a case's files are being written.
  Descriptor lock(const Case& run, StopSignal stop) const;

  /// The rows of a case that succeeded are kept for a resumed suite.
  void remember(const Case& run, const Setup& setup, const CsvTable& measured) const;
  std::optional<CsvTable> recall(const Case& run, const Setup& setup) const;
  void forget(const Case& run) const;

 private:
  std::filesystem::path file(const std::string& name) const { return (path_ / name).lexically_normal(); }
  std::filesystem::path state_file(const std::string& name) const {
    return path_ / ".accelbench-suite" / name;
  }
  Descriptor lock_perf() const;
  CsvTable read_perf() const;

  std::filesystem::path path_;
  PageMaker page_;
};

}  // namespace accelbench::suite
