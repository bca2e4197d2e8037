#include "analysis/suite/results_folder.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "accelbench/error.hpp"
#include "util/input_file.hpp"
#include "util/json.hpp"
#include "util/log.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace fs = std::filesystem;
namespace {

using StampList = std::vector<std::pair<std::string, std::string>>;

/// Whether the file starts with this header and ends with a whole line, so that rows can simply follow.
bool takes_rows(const fs::path& path, const std::string& header) {
  if (!fs::exists(path)) return false;
  const InputFile file(path);
  return file.bytes().starts_with(header) && file.bytes().ends_with('\n');
}

void append_whole(const fs::path& path, const std::string& text) {
  const Descriptor file(path, O_WRONLY | O_APPEND);
  const uintmax_t size = fs::file_size(path);
  if (file.write(text) && fsync(file.get()) == 0) return;
  const std::string cause = std::strerror(errno);
  std::error_code ignored;
  fs::resize_file(path, size, ignored);
  throw RunFailed(fmt::format("cannot write {}: {}", in_quotes(path.string()), cause));
}

}  // namespace

Descriptor locked(const fs::path& path, int flags, StopSignal stop) {
  Descriptor file(path, flags);
  bool has_said = false;
  const auto keeps_waiting = [&](double waited_s) {
    if (waited_s >= 1 && !std::exchange(has_said, true))
      log_info("waiting for another suite that uses the same files");
    return stop == nullptr || stop() == 0;
  };
  if (file.lock(keeps_waiting) == Locking::unsupported)
    log_warning(fmt::format("no lock can be taken here ({}); run one suite at a time", std::strerror(errno)));
  return file;
}

CsvTable ResultsFolder::read_perf() const {
  return fs::exists(perf_csv()) && !fs::is_empty(perf_csv()) ? read_csv_table(perf_csv()) : CsvTable();
}

Descriptor ResultsFolder::lock_perf() const {
  return locked(state_file("perf-lock"), O_RDWR | O_CREAT, nullptr);
}

Descriptor ResultsFolder::lock(const Case& run, StopSignal stop) const {
  return locked(state_file(run.stem + ".lock"), O_RDWR | O_CREAT, stop);
}

void ResultsFolder::prepare() const {
  std::error_code error;
  fs::create_directories(state_file("").parent_path(), error);
  if (error)
    throw BadInput(
        fmt::format("cannot write in the folder {}: {}", in_quotes(path_.string()), error.message()));
  check_writable(perf_csv());
  check_writable(perf_html());
  const Descriptor held = lock_perf();
  if (!read_perf().columns.empty() && access(perf_csv().c_str(), W_OK) != 0)
    throw BadInput(fmt::format("cannot write {}: it is read-only", in_quotes(perf_csv().string())));
}

void ResultsFolder::append(const CsvTable& measured) const {
  const Descriptor held = lock_perf();
  CsvTable whole;
  try {
    whole = read_perf();
    const bool held_secrets = mask_rows(whole);
    if (held_secrets)
      log_warning(perf_csv().string() +
                  " held secrets. They are masked now, but not in the copy that is moved aside");
    whole.add_columns(measured.columns);
    whole.rows.insert(whole.rows.end(), measured.rows.begin(), measured.rows.end());
    if (!held_secrets && takes_rows(perf_csv(), csv::line(whole.columns))) {
      append_whole(perf_csv(), whole.lines(whole.rows.size() - measured.rows.size()));
    } else {
      write_file(perf_csv(), whole.text());
    }
  } catch (const std::runtime_error& failure) {
    std::fputs(measured.text().c_str(), stderr);
    throw RunFailed(fmt::format("{}. The new rows are printed above instead", failure.what()));
  }
  write_file(perf_html(), page_(whole, false), Earlier::replaced);
}

void ResultsFolder::finish_page() const {
  try {
    const Descriptor held = lock_perf();
    const CsvTable whole = read_perf();
    if (!whole.rows.empty()) write_file(perf_html(), page_(whole, true), Earlier::replaced);
  } catch (const std::exception& failure) {
    log_warning(fmt::format("perf.html lacks the results: {}", failure.what()));
  }
}

serving::Results ResultsFolder::read_serving(const Case& run) const {
  const std::optional<serving::Results> results = serving::read_serving(LogSource(result(run)));
  if (!results || results->points.size() != 1)
    throw BadInput(result(run).string() + " is not that run's result");
  return *results;
}

void ResultsFolder::remember(const Case& run, const Setup& setup, const CsvTable& measured) const {
  // A list, since an object that is read may have only so many keys.
  const StampList inputs(setup.inputs.begin(), setup.inputs.end());
  write_file(state_file(run.stem + ".json"),
             dump_json({{"setup", setup.digest},
                        {"inputs", inputs},
                        {"columns", measured.columns},
                        {"rows", measured.rows}}),
             Earlier::replaced);
}

std::optional<CsvTable> ResultsFolder::recall(const Case& run, const Setup& setup) const {
  const fs::path path = state_file(run.stem + ".json");
  if (!fs::exists(path) || (!run.is_script() && !fs::exists(result(run)))) return std::nullopt;
  try {
    const Json record = read_json(path);
    if (run.is_serving()) read_serving(run);
    std::string change = "its entry, the machine or accelbench has changed";
    if (record.at("setup") == setup.digest) {
      const auto inputs = record.at("inputs").get<StampList>();
      change = changed_input({inputs.begin(), inputs.end()}, setup.inputs);
    }
    if (change.empty())
      return CsvTable{record.at("columns").get<Strings>(), record.at("rows").get<std::vector<Row>>()};
    log_info(fmt::format("{} runs again: {}", run.label, masked(change)));
  } catch (const std::exception& damage) {
    log_warning(fmt::format("{} runs again: its record is damaged: {}", run.label, damage.what()));
  }
  return std::nullopt;
}

void ResultsFolder::forget(const Case& run) const { fs::remove(state_file(run.stem + ".json")); }

}  // namespace accelbench::suite
