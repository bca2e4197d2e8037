// Judging figures against the history in a perf.csv: a script by its figure, and a workload as `compare`
// does.
#pragma once

#include <set>

#include "analysis/compare/comparison.hpp"
#include "analysis/suite/csv_table.hpp"
#include "analysis/suite/selection.hpp"

namespace accelbench::suite {

struct Judgement {
  Verdict verdict = Verdict::not_comparable;  ///< `fail` is a regression
  std::string note;
  std::filesystem::path baseline_result;  ///< the newest file that a workload was compared with
  std::optional<double> baseline;
  std::optional<double> change;
  bool is_past_limit = false;          ///< its figure is, though the noise may leave the verdict open
  bool has_learned_otherwise = false;  ///< it fails for that, and not for its speed
};

/// The rows like one that is being judged, the newest first.
using History = std::vector<const Row*>;

/// So many runs count, beside one that is being resumed.
inline constexpr size_t kLongestHistory = 20;

/// In the order of Verdict.
inline constexpr std::array kGateNames{"pass", "regression", "inconclusive", "not_comparable"};
/// In the `gate` of a run whose figure was past the limit, though within the noise.
inline constexpr const char* kSuspectGate = "suspect";

struct Judgements {
  std::vector<std::optional<Judgement>> rows;  ///< nothing for a row that was not judged
  Strings lost_figures;  ///< "MODEL (METRIC)" of each row that has vanished from a script's CSV
};

/// "Tokens/s" as "tokens per s".
std::string metric_words(const std::string& metric);
/// Which way a metric improves, by its name.
Better better_way(const std::string& metric);
/// (figure - before) / |before|, and NaN if `row` has no figure.
double relative_change(double before, const Row& row);
double median_figure(const History& history);

class Baseline {
 public:
  /// Throws BadInput, also if the file has no figure to judge by.
  Baseline(const std::filesystem::path& path, double max_regression);

  /// Judges each row that a script or a serving tool gave against the history of those like it.
  Judgements judge_script(const Case& run, const CsvTable& measured) const;
  /// Compares `result` with the results of the rows like this one, injected fault aside.
  Judgement judge_workload(const Case& run, Row row, const std::filesystem::path& result) const;

 private:
  /// Each gives the verdict and the note. The history is of rows of `table_`.
  Judgement judge_figure(const Case& run, const History& history, const Row& row) const;
  Judgement judge_result(const Case& run, const History& history, const std::filesystem::path& result) const;
  /// The results that gave those rows, as far as they are there.
  std::vector<RunFile> find_results(const Case& run, const History& history,
                                    const std::filesystem::path& own) const;

  CsvTable table_;
  std::filesystem::path folder_;
  double max_regression_;
};

/// Equal for cells that mean the same. Other programs write 8 as 8.0, and space and quote arguments in their
/// own way.
std::string meaning_of(const Row& row, const std::string& column);

/// Finds the baseline's row for each row of one run.
class Counterparts {
 public:
  Counterparts(const CsvTable& baseline, const CsvTable& measured);

  /// `row` is one of those measured. It goes back to the last run that no gate had judged, which starts a
  /// history.
  History of(const Row& row, std::string& why_not);

 private:
  /// Some rows of a table. They are split by a column only once, however many rows look for their like.
  struct RowGroup {
    std::vector<const Row*> rows;
    std::map<std::string, std::map<std::string, RowGroup>> parts;  ///< by column, then by meaning

    RowGroup* alike(const Row& model, const std::string& column);
  };

  std::set<std::string> known_columns_;
  Strings own_columns_;
  RowGroup baseline_;
  RowGroup measured_;
};

}  // namespace accelbench::suite
