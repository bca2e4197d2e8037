#include "analysis/report/suite_file.hpp"

#include "analysis/suite/baseline.hpp"
#include "analysis/suite/secrets.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

using suite::cell;

/// The stems of the runs whose logs lie there.
std::set<std::string> logged_stems(const std::filesystem::path& folder) {
  std::set<std::string> stems;
  std::error_code unreadable;
  for (const auto& file : std::filesystem::directory_iterator(folder, unreadable)) {
    if (file.path().extension() == ".log") stems.insert(without_digest(file.path().stem()));
  }
  return stems;
}

/// A script's several rows are called ENTRY_ROW. The longest name that has a log is the entry's.
std::string logged_stem(const std::string& model, const std::set<std::string>& stems) {
  std::string stem = suite::plain_stem(model);
  while (!stem.empty() && !stems.contains(stem)) stem.resize(contains(stem, "_") ? stem.rfind('_') : 0);
  return stem;
}

std::string entry_of(const suite::Row& row, const std::string& stem) {
  const std::string& model = cell(row, "model");
  std::string entry = stem.empty() ? model : stem;
  const char* devices = cell(row, "gpus_per_node").empty() ? "n_gpus" : "gpus_per_node";
  for (const char* column : {"args", devices, "nnodes"}) entry += "\n" + suite::meaning_of(row, column);
  // With no duration, nothing shows which rows came from one run.
  if (cell(row, "test_duration").empty()) entry += fmt::format("\n{}\n{}", model, cell(row, "metric"));
  return entry;
}

}  // namespace

std::string without_digest(const std::string& stem) {
  constexpr size_t kDigestBytes = 8;
  const size_t cut = stem.find_last_not_of("0123456789abcdef");
  return cut != std::string::npos && stem[cut] == '_' && stem.size() == cut + 1 + kDigestBytes
             ? stem.substr(0, cut)
             : stem;
}

std::string SuiteRun::gate() const { return lowercase(cell(rows.front(), "gate")); }

Tone SuiteRun::gate_tone() const {
  const std::string word = gate();
  if (word.empty()) return Tone::neutral;
  return word == "pass" ? Tone::good : word == "regression" ? Tone::bad : Tone::caution;
}

SuiteFile::SuiteFile(suite::CsvTable table, const std::filesystem::path& folder, Hosts hosts)
    : columns(table.columns) {
  suite::mask_rows(table);
  const std::set<std::string> stems = logged_stems(folder.empty() ? "." : folder);
  // Runs are told apart before their paths are shortened.
  std::vector<size_t> run_of_row;
  std::map<std::string, size_t> newest_of_entry;
  std::map<std::pair<std::string, std::string>, size_t> newest_of_host;
  std::string last_moment;
  for (const suite::Row& row : table.rows) {
    const std::string stem = logged_stem(cell(row, "model"), stems);
    const std::string entry = entry_of(row, stem);
    const std::string& duration = cell(row, "test_duration");
    const std::string moment = fmt::format("{}\n{}\n{}", entry, cell(row, "started_at"), duration);
    if (std::exchange(last_moment, moment) != moment || duration.empty()) runs.push_back({entry, stem});
    run_of_row.push_back(newest_of_entry[entry] = runs.size() - 1);
    newest_of_host[{entry, cell(row, "machine_name")}] = runs.size() - 1;
  }
  anonymise(table, hosts);
  for (size_t i = 0; i < table.rows.size(); ++i) {
    suite::Row& row = table.rows[i];
    // A row from before the table had a status has none.
    if (cell(row, "status").empty()) row["status"] = cell(row, "performance").empty() ? "FAILURE" : "SUCCESS";
    runs[run_of_row[i]].rows.push_back(std::move(row));
  }
  // One machine's success does not undo another's failure that day. Rented machines have new names each
  // night.
  const auto day_of = [&](size_t run) { return cell(runs[run].rows.front(), "started_at").substr(0, 10); };
  for (const auto& [key, index] : newest_of_host) {
    const size_t newest = newest_of_entry.at(key.first);
    runs[index].is_newest = index == newest || (runs[index].tone() == Tone::bad && !day_of(index).empty() &&
                                                day_of(index) == day_of(newest));
  }
}

std::vector<const SuiteRun*> SuiteFile::newest() const {
  std::vector<const SuiteRun*> found;
  for (const SuiteRun& run : runs) {
    if (run.is_newest) found.push_back(&run);
  }
  return found;
}

bool is_suite_table(const LogSource& source) {
  constexpr size_t kHeadBytes = 4096;
  const std::string head = lowercase(source.text().substr(0, kHeadBytes));
  return csv::find_row(head,
                       [](const csv::Reader& row) {
                         return row.delimiter() != ' ' &&
                                std::ranges::all_of(std::array{"model", "performance", "metric", "status"},
                                                    [&](const char* column) {
                                                      return std::ranges::count(row.cells(), column) > 0;
                                                    });
                       })
      .has_value();
}

}  // namespace accelbench::report
