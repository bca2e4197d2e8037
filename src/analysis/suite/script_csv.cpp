#include <fcntl.h>

#include "accelbench/error.hpp"
#include "analysis/suite/script_output.hpp"
#include "util/log.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace fs = std::filesystem;
namespace {

fs::file_time_type write_time(const fs::path& path) {
  std::error_code absent;
  return fs::last_write_time(path, absent);
}

}  // namespace

std::vector<fs::path> csv_places(const Case& run) {
  if (run.multiple_results.empty()) return {};
  const fs::path own = run.script.parent_path();
  return {own / run.multiple_results, own.parent_path() / run.multiple_results};
}

CsvTable read_multiple_results(const std::filesystem::path& path) {
  CsvTable table = read_csv_table(path);
  if (table.rows.empty()) throw BadInput(path.string() + " has no rows");
  for (Row& row : table.rows) {
    const std::string& written = cell(row, "performance");
    const std::optional<double> value = number_in(row);
    if (!value && !written.empty()) {
      log_warning(fmt::format("{}: the performance of {}, {}, is not a plain finite number", path.string(),
                              in_quotes(cell(row, "model")), in_quotes(written)));
    }
    const bool is_marked_failed = lowercase(cell(row, "status")).starts_with("fail");
    row["performance"] = value && !is_marked_failed ? fmt::format("{}", *value) : "";
  }
  return table;
}

ScriptCsv::ScriptCsv(const Case& run, StopSignal stop)
    : run_(run), folder_lock_(locked(run.script.parent_path(), O_RDONLY, stop)) {
  if (stop() != 0) throw RunFailed("interrupted");
  move_aside(csv_places(run).front());
  for (const fs::path& place : csv_places(run)) written_at_.emplace_back(place, write_time(place));
}

void ScriptCsv::collect(const fs::path& kept, const Secrets& secrets) {
  const auto written = std::ranges::find_if(written_at_, [](const auto& place) {
    return fs::exists(place.first) && write_time(place.first) != place.second;
  });
  if (written == written_at_.end()) return;
  found_ = written->first;
  const bool is_in_place = same_file(found_, kept);
  try {
    const auto hide = [&](const std::string& text) { return masked(secrets.hide(text)); };
    write_file(kept, rewritten_csv(found_, hide), is_in_place ? Earlier::replaced : Earlier::kept);
  } catch (const BadInput&) {
    return;  // figures() says what is wrong with it
  } catch (const RunFailed& failure) {
    return log_warning(fmt::format("{}; it stays in {}", failure.what(), found_.string()));
  }
  if (!is_in_place) fs::remove(std::exchange(found_, kept));
}

CsvTable ScriptCsv::figures() const {
  if (found_.empty()) throw BadInput("it did not write " + written_at_.front().first.string());
  CsvTable table = read_multiple_results(found_);
  std::erase(table.columns, "");
  for (Row& row : table.rows) {
    row["model"] = fmt::format("{}_{}", run_.name, cell(row, "model"));
    for (const char* ours : {"", "relative_change", "test_duration"}) row.erase(ours);
  }
  return table;
}

}  // namespace accelbench::suite
