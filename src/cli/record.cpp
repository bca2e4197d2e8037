// `record`: the user's own training command, measured from inside its interpreter.
#include <unistd.h>

#include <fstream>

#include "analysis/suite/secrets.hpp"
#include "bench/run_record.hpp"
#include "cli/commands.hpp"
#include "cli/outputs.hpp"
#include "python/package.hpp"
#include "record/recording.hpp"
#include "result/result_file.hpp"
#include "util/host.hpp"

namespace accelbench {
namespace {

struct RecordOptions : Options {
  RecordOptions() {
    output = "record_results.json";
    add("command", command, text({"COMMAND"}),
        "The training command, such as python train.py, torchrun or accelerate launch, after --",
        {.takes = Takes::positional, .placeholder = "-- COMMAND..."});
    add_json_output();
    add("steps", steps, whole_number(1, kMostSteps), "End the job after this many optimiser steps",
        {.by_default = "let it run to its end"});
    add("warmup", warmup, whole_number(1, kMostSteps), "Untimed steps at the start");
    add_flag("no-audit", no_audit,
             "Do not rehearse the first step, which gives the audit and the isolated fingerprint");
    add("label", label, text({"NAME"}), "A name for this run or its node, which the result keeps");
    add_hardware();
  }

  std::vector<std::string> command;
  std::optional<int64_t> steps;
  int64_t warmup = 2;
  bool no_audit = false;
  std::string label;
};

/// Without its secrets, or any argument with a space, which may be a sample's text or a whole program.
std::string recorded_command(const RecordOptions& options) {
  suite::Strings words{"accelbench", "record"};
  if (options.steps) words.insert(words.end(), {"--steps", std::to_string(*options.steps)});
  words.emplace_back("--");
  for (const std::string& word : suite::masked_argv(options.command))
    words.emplace_back(word.find_first_of(" \t\r\n") == std::string::npos ? word : std::string(suite::kMask));
  return suite::Secrets({.args = options.command}).hide(suite::quote_argv(words));
}

ChildSetup job_of(const RecordOptions& options, const PythonPackage& package) {
  const Json settings{
      {"folder", package.folder()}, {"audit", !options.no_audit}, {"steps", or_null(options.steps)}};
  ChildSetup job{options.command,
                 {{"PYTHONPATH", package.search_path()}, {"ACCELBENCH_RECORD", settings.dump()}}};
  if (options.output == "-") job.streams[STDOUT_FILENO] = STDERR_FILENO;
  return job;
}

/// Starts once rank 0 has said which device it trains on.
void watch_device(const std::filesystem::path& folder, std::optional<TelemetrySampler>& sampler) {
  if (sampler) return;
  const Json device = Json::parse(std::ifstream(folder / "rank-0"), nullptr, /*allow_exceptions=*/false);
  if (device.is_object()) sampler.emplace(open_sensor(recorded_device(device))).set_running(true);
}

int report_no_training(const Journals& journals, const JobEnding& ending) {
  if (ending.wait_status != 0) {
    log_error(fmt::format("the command {} before it had trained a step, so there is no result",
                          ending_text(ending.wait_status)));
    return ending.exit_code();
  }
  if (!journals.failures.empty()) throw RunFailed(journals.failures.front() + ", so there is no result");
  throw BadInput(
      "the command trained nothing that the recorder could see. It needs backward() and the step() of a "
      "torch.optim optimiser, in a Python on this machine that reads PYTHONPATH, so without -I, -E or -S");
}

int run_record(const RecordOptions& options) {
  if (options.command.empty())
    throw BadInput("record needs a command, as in `accelbench record -- python train.py`");
  const HardwareTable hardware(options.hardware);
  Outputs outputs(options, {options.command.begin(), options.command.end()});
  try {
    outputs.move_earlier_aside();
  } catch (const RunFailed&) {
    // Another node of the job may just have done so.
    if (std::filesystem::exists(options.output)) throw;
  }
  recorded::Result result{
      .label = options.label, .started_at = utc_timestamp(), .command = recorded_command(options)};

  const PythonPackage package;
  std::optional<TelemetrySampler> sampler;
  const JobEnding ending =
      run_job(job_of(options, package), [&] { watch_device(package.folder(), sampler); });
  Journals journals = read_journals(package.folder());
  if (journals.ranks.empty()) return report_no_training(journals, ending);
  if (journals.ranks.front().rank() > 0) {
    log_info("the result is written where rank 0 ran");
    return ending.exit_code();
  }

  const Recording recording(std::move(journals));
  Warnings warnings;
  result.accelerator = hardware.short_name(recording.device);
  describe_job(recording, result);
  Json& name = result.workload.json["model"]["name"];
  name = suite::Secrets({.args = options.command}).hide(suite::masked(name.get<std::string>()));
  judge_recording(recording, ending, result);
  if (!sampler) sampler.emplace(nullptr);
  measure_speed(recording, options.warmup, hardware.identify(recording.device), *sampler, result, warnings);
  result.warnings = warnings.all();
  outputs.write("output", dump_json(recorded::result_json(result)));
  // The job's stdout stays its own.
  std::fputs(recording_table(result).c_str(), stderr);
  if (result.status != recorded::Status::complete) log_warning(result.status_reason);
  if (result.failed_audit()) log_error(result.audit->text());
  if (ending.wait_status != 0) return ending.exit_code();
  outputs.finish("");
  return result.failed_audit() ? kExitCheckFailed : kExitOk;
}

}  // namespace

Command record_command() {
  return {{"record",
           "Run your own PyTorch training command, and record its speed, losses and numerics",
           {"--output h100.json -- python train.py",
            "--steps 50 --output mi300x.json -- torchrun --nproc-per-node 8 train.py --config sft.yaml"}},
          run_record};
}

}  // namespace accelbench
