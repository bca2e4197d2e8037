#include "analysis/compare/run_file.hpp"

#include "analysis/compare/recordings.hpp"
#include "analysis/serving/serving.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

Series by_step(const std::vector<double>& values) {
  Series series;
  for (size_t step = 0; step < values.size(); ++step) series.add(static_cast<int64_t>(step), values[step]);
  return series;
}

}  // namespace

std::string RunFile::label() const {
  return result.accelerator.empty() ? log.name : fmt::format("{} ({})", log.name, result.accelerator);
}

Platform RunFile::platform() const { return {lowercase(result.accelerator), result.precision()}; }

std::string RunFile::speed_refusal() const {
  if (is_ours()) return result.speed_refusal();
  if (log.speeds.empty()) return "it holds no speed whose meaning is known";
  return log.is_finished == false ? log.early_end + ", and only a complete run has a speed" : "";
}

bool RunFile::has_seed_of(const RunFile& other) const {
  // A job's seeds show only in what they gave.
  if (result.is_recording() && other.result.is_recording()) return have_same_start(result, other.result);
  const Json& seed = result.workload.at("seed");
  return !seed.is_null() && seed == other.result.workload.at("seed");
}

Runs joined(Runs first, const Runs& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Runs runs_of(const std::vector<RunFile>& files) {
  Runs runs(files.size());
  std::ranges::transform(files, runs.begin(), [](const RunFile& file) { return &file; });
  return runs;
}

RunFile run_from_result(const Json& json, const std::filesystem::path& path) {
  return run_of(recorded::read_result(json, path.string()), path);
}

RunFile run_of(recorded::Result given, const std::filesystem::path& path) {
  RunFile run{.path = path, .result = std::move(given)};
  const recorded::Result& result = run.result;
  run.log = {.name = path.string(),
             .format = run.is_ours() ? fmt::format("accelbench {} result", name_of(result.kind))
                                     : "convergence script's file",
             .first_step = 0,
             .train_loss = by_step(result.losses),
             .grad_norm = by_step(result.grad_norms)};
  if (result.held_out) run.log.eval_loss = {result.held_out->steps, result.held_out->losses};
  return run;
}

RunFile read_run(const LogSource& source, const std::string& column, const std::string& pattern) {
  const std::filesystem::path& path = source.path();
  serving::refuse_serving(source.text(), path.string());
  if (source.is_result()) return run_from_result(parse_json(source.text(), path.string()), path);
  return {.path = path, .log = source.read(column, pattern)};
}

RunFile read_run_file(const std::filesystem::path& path, const std::string& column,
                      const std::string& pattern) {
  return read_run(LogSource(path), column, pattern);
}

}  // namespace accelbench
