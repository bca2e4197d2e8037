#include "analysis/compare/run_file.hpp"

#include <algorithm>
#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/optional_fields.hpp"
#include "job/workload.hpp"
#include "result/fingerprint_json.hpp"
#include "util/input_file.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

Series by_step(const std::vector<double>& values) {
  Series series;
  for (size_t step = 0; step < values.size(); ++step) series.add(static_cast<int64_t>(step), values[step]);
  return series;
}

void read_held_out(const Fields& fields, RunFile& run) {
  const std::vector<double> steps = fields.numbers("steps");
  const std::vector<double> losses = fields.numbers("losses");
  if (steps.size() != losses.size()) fields.refuse("losses", "it must be as long as steps");
  for (size_t i = 0; i < steps.size(); ++i) {
    if (!(steps[i] > (i == 0 ? -1 : steps[i - 1]) && steps[i] < 1e15))
      fields.refuse("steps", "they must ascend from 0 or more");
    run.log.eval_loss.add(static_cast<int64_t>(steps[i]), losses[i]);
  }
  run.held_out_samples = {fields.json().value("samples", Json()), fields.json().value("digest", Json())};
}

MeasuredRates read_rates(const Fields& fields) {
  const std::string tokens = "tokens_per_sec_per_accelerator";
  const std::string samples = "samples_per_sec_per_accelerator";
  MeasuredRates rates{fields.required(tokens, fields.positive(tokens)),
                      fields.required(samples, fields.positive(samples))};
  rates.noise = measured_noise(fields);
  if (const std::optional<Fields> replicates = fields.object("replicates"); replicates && !rates.noise) {
    std::vector<double> seconds;
    for (const double rate : replicates->numbers(tokens)) {
      if (!(rate > 0)) replicates->refuse(tokens, "each must be greater than 0");
      seconds.push_back(1 / rate);
    }
    rates.noise = step_noise(seconds, 0);
  }
  if (rates.noise) rates.interval = rates.noise->interval_around(rates.tokens_per_s);
  return rates;
}

void read_our_fields(const Fields& fields, RunFile& run) {
  if (fields.text("schema") != kResultSchema)
    fields.refuse("schema", fmt::format("this version compares {}", kResultSchema));
  run.origin = Origin::ours;
  run.kind = fields.required("kind", fields.text("kind"));
  if (run.kind != "throughput" && run.kind != "convergence")
    fields.refuse("kind", "it must be throughput or convergence");
  run.log.format = "accelbench " + run.kind + " result";
  run.status = fields.required("status", fields.text("status"));
  run.status_reason = fields.text("status_reason").value_or("");
  const Fields workload = fields.required("workload", fields.object("workload"));
  workload.required("digest", workload.text("digest"));
  run.workload = workload.json();
  if (const auto execution = fields.object("execution")) run.execution = execution->json();
  if (const auto environment = fields.object("environment")) run.environment = environment->json();
  if (const auto held_out = fields.object("eval")) read_held_out(*held_out, run);
  if (const auto rates = fields.object("throughput")) run.rates = read_rates(*rates);
  if (const auto profile = fields.object("profile")) {
    for (const Fields& entry : profile->objects("operations"))
      run.operation_seconds[entry.required("name", entry.text("name"))] +=
          entry.required("seconds", entry.number("seconds"));
  }
  if (const auto fingerprint = fields.object("fingerprint"))
    run.fingerprint = parse_fingerprint(*fingerprint);
}

void read_result(const Fields& fields, RunFile& run) {
  run.origin = Origin::script;
  run.log.format = "convergence script's file";
  if (fields.find("schema") != nullptr) read_our_fields(fields, run);
  fields.required("loss_trajectory", fields.array("loss_trajectory"));
  run.accelerator = fields.text("accelerator").value_or("");
  run.log.first_step = 0;
  run.log.train_loss = by_step(fields.numbers("loss_trajectory"));
  run.log.grad_norm = by_step(fields.numbers("grad_norm_trajectory"));
  for (const char* key : {"final_loss", "mean_loss"}) {
    if (!fields.json().contains(key) || run.log.train_loss.empty()) continue;
    const Json& value = fields.json().at(key);
    if (!value.is_null() && !value.is_number()) fields.refuse(key, "it must be a number");
    if (value.is_null() || !std::isfinite(value.get<double>())) run.non_finite_field = key;
  }
}

}  // namespace

std::string RunFile::label() const {
  return accelerator.empty() ? log.name : fmt::format("{} ({})", log.name, accelerator);
}

Platform RunFile::platform() const {
  const Json precision = execution.value("precision", Json());
  return {lowercase(accelerator), precision.is_string() ? precision.get<std::string>() : ""};
}

std::string RunFile::injected_fault() const {
  const Json fault = execution.value("injected_fault", Json());
  return fault.is_null() ? "" : brief(fault);
}

std::string RunFile::incompleteness() const {
  return fmt::format("{}: status is {}{}, not complete", log.name, in_quotes(status),
                     status_reason.empty() ? "" : " (" + status_reason + ")");
}

bool RunFile::has_seed_of(const RunFile& other) const {
  const Json seed = workload.value("seed", Json());
  return !seed.is_null() && seed == other.workload.value("seed", Json());
}

Runs joined(Runs first, const Runs& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool is_result_json(std::string_view text) {
  const auto has = [&](std::string_view word) { return contains(text, word); };
  return trimmed(text).starts_with('{') && !has("\"log_history\"") &&
         (has("\"loss_trajectory\"") || has("\"accelbench.") || has("\"final_loss\""));
}

RunFile run_from_result(const Fields& fields, const std::filesystem::path& path) {
  RunFile run{.path = path, .log = {.name = path.string()}};
  read_result(fields, run);
  return run;
}

RunFile read_run_file(const std::filesystem::path& path, const std::string& column) {
  InputFile file(path, limits::kLogBytes);
  const std::string_view text = file.decode_text().bytes();
  const std::string name = path.string();
  if (!is_result_json(text)) return {.path = path, .log = read_training_log(text, name, column)};
  return run_from_result(Fields(parse_json(text, name), name), path);
}

}  // namespace accelbench
