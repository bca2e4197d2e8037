#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <random>

#include "accelbench/error.hpp"
#include "analysis/suite/mad_output.hpp"
#include "analysis/suite/run_cases.hpp"
#include "analysis/suite/script_output.hpp"
#include "analysis/suite/serving_runs.hpp"
#include "result/result_file.hpp"
#include "util/embedded.hpp"
#include "util/host.hpp"
#include "util/input_file.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace fs = std::filesystem;
namespace {

std::vector<Variables> rank_variables(const Case& run, const Node& node) {
  Variables common = run.variables;
  const std::string devices = std::to_string(run.devices);
  if (run.is_script()) {
    common.insert({{"MAD_MODEL_NAME", run.name},
                   {"MAD_RUNTIME_NGPUS", devices},
                   {"MAD_SYSTEM_GPU_ARCHITECTURE", node.architecture()},
                   {"PYTHONUNBUFFERED", "1"}});
    if (!run.multiple_results.empty()) common["MAD_OUTPUT_CSV"] = run.multiple_results;
    return {common};
  }
  if (!run.has_own_ranks()) return {common};
  common["WORLD_SIZE"] = common["LOCAL_WORLD_SIZE"] = devices;
  common["ACCELBENCH_JOB_ID"] = fmt::format("suite-{}-{}", getpid(), std::random_device()());
  std::vector<Variables> ranks(run.devices, common);
  for (size_t rank = 0; rank < ranks.size(); ++rank)
    ranks[rank]["RANK"] = ranks[rank]["LOCAL_RANK"] = std::to_string(rank);
  return ranks;
}

Row common_cells(const Case& run, const Node& node) {
  const auto variable = [](const char* name) { return std::getenv(name) ? std::getenv(name) : ""; };
  return {{"model", run.name},
          {"n_gpus", std::to_string(run.devices)},
          {"nnodes", "1"},
          {"gpus_per_node", std::to_string(run.devices)},
          {"training_precision", run.precision},
          {"pipeline", variable("pipeline")},
          {"args", quote_argv(masked_argv(run.args))},
          {"tags", join(run.tags, ",")},
          {"git_commit", run.is_training() ? std::string(build_info().commit) : ""},
          {"machine_name", host_name()},
          {"deployment_type", "local"},
          {"launcher", "accelbench"},
          {"gpu_architecture", node.architecture()},
          {"dataname", run.data},
          {"build_number", variable("BUILD_NUMBER")}};
}

/// Empty if the processes ended well.
std::string ending_text(const Ending& ending, const Case& run, std::string_view log) {
  if (ending.cause == Ending::Cause::timed_out) return fmt::format("timed out after {} s", run.timeout_s);
  if (ending.cause == Ending::Cause::stopped) return "interrupted";
  const bool is_server = ending.cause == Ending::Cause::server_ended;
  if (ending.wait_status == 0 && !is_server) return "";
  std::string who = is_server ? "its server " : "";
  if (run.has_own_ranks() && run.devices > 1) who = fmt::format("rank {} ", ending.rank);
  if (WIFSIGNALED(ending.wait_status)) {
    const int number = WTERMSIG(ending.wait_status);
    return fmt::format("{}was ended by signal {} ({}){}", who, number, strsignal(number),
                       number == SIGKILL ? ", as happens when memory runs out" : "");
  }
  std::string_view line = run.is_script() ? "" : find_error_line(log, {{" error: "}});
  if (line.empty() && run.is_serving()) line = find_error_line(log, {{"Error: "}, {"Endpoint is not ready"}});
  if (line.empty()) line = trimmed(log).substr(trimmed(log).find_last_of("\r\n") + 1);
  return fmt::format("{}exited with {}{}", who, WEXITSTATUS(ending.wait_status),
                     line.empty() ? "" : ": " + in_quotes(line));
}

CsvTable workload_figures(const fs::path& path, Attempt& made) {
  const recorded::Result result = recorded::read_result(path);
  if (result.ranks() != made.run->devices)
    throw BadInput(fmt::format("it ran on {} ranks and not on {}", result.ranks(), made.run->devices));
  Row row = mad_table(result).rows.front();
  row["gpu_architecture"] = result.environment.text("architecture");
  row.erase("model");
  if (!result.injected_fault().empty()) {
    made.failure =
        fmt::format("it ran with the injected fault {}, so it has no figure", result.injected_fault());
    made.is_wrong = made.has_injected_fault = true;
  }
  return {.rows = {row}};
}

/// Whether a workload finished, and failed only the audit, of a fault that was injected to test a gate.
bool is_planted(const Case& run, const Ending& ending, const ResultsFolder& folder) {
  if (!run.is_training() || ending.wait_status != W_EXITCODE(kExitCheckFailed, 0)) return false;
  const recorded::Result result = recorded::read_result(folder.result(run));
  return result.status == recorded::Status::complete && !result.injected_fault().empty();
}

/// The figures of a run that ended well; otherwise it throws why not.
CsvTable measure(const Runner& runner, const Secrets& secrets, const std::string& started_at, Attempt& made,
                 Ending& ending) {
  const Case& run = *made.run;
  const ResultsFolder& folder = runner.folder;
  move_aside(folder.log(run));
  if (!run.is_script() || !run.multiple_results.empty()) move_aside(folder.result(run));
  write_file(folder.environment(run), runner.node.environment_csv(run));
  std::optional<ScriptCsv> csv;
  if (!run.multiple_results.empty()) csv.emplace(run, runner.stop);
  std::optional<ReservedEndpoint> endpoint;
  if (run.is_serving()) move_aside(folder.tool_output(run));
  if (run.job.benchmark == ServingBenchmark::serving) endpoint.emplace();

  Program program = runner.program(run, endpoint ? endpoint->get() : Endpoint());
  program.secrets = secrets;
  ending =
      run_processes(program, Descriptor(folder.log(run), O_WRONLY | O_CREAT), runner.is_live, runner.stop);
  if (csv) csv->collect(folder.result(run), secrets);
  const InputFile log(folder.log(run));
  if (const std::string failure = ending_text(ending, run, log.bytes());
      !failure.empty() && !is_planted(run, ending, folder))
    throw RunFailed(failure);
  if (run.is_serving()) return serving_figures(runner, run, log.bytes(), started_at);
  if (run.is_training()) return workload_figures(folder.result(run), made);
  if (const std::string_view line = find_error_line(log.bytes(), run.log_scan); !line.empty())
    throw RunFailed("its log holds an error: " + in_quotes(line));
  return csv ? csv->figures() : CsvTable{.rows = {read_performance(log.bytes())}};
}

}  // namespace

Program Runner::program(const Case& run, const Endpoint& endpoint) const {
  if (run.job.is_vllm()) return vllm_program(run, run.job, folder.tool_output(run), endpoint);
  if (run.is_serving()) return llama_program(run, run.job, folder.tool_output(run));
  Strings argv{run.script.string()};
  if (has_extension(run.script.string(), ".sh")) argv.insert(argv.begin(), "bash");
  if (has_extension(run.script.string(), ".py")) argv.insert(argv.begin(), "python3");
  if (!run.is_script())
    argv = {node.executable.string(), run.workload, "--output", folder.result(run).string()};
  argv.insert(argv.end(), run.args.begin(), run.args.end());
  return {argv, run.script.parent_path(), rank_variables(run, node), run.timeout_s};
}

Attempt Runner::attempt(const Case& run) const {
  Attempt made{&run, {perf_columns()}};
  const Secrets secrets(run);
  const std::string started_at = utc_timestamp();
  Ending ending;
  CsvTable figures{.rows = {Row()}};
  try {
    figures = measure(*this, secrets, started_at, made, ending);
  } catch (const std::exception& failure) {
    made.failure = masked(secrets.hide(failure.what()));
    made.is_wrong = run.is_training() && ending.wait_status == W_EXITCODE(kExitCheckFailed, 0);
  }
  made.measured.add_columns(figures.columns);
  Row common = common_cells(run, node);
  // To the nanosecond, since only this tells apart two runs that start in one second.
  common["test_duration"] = fixed(ending.seconds, 9);
  for (Row& row : figures.rows) {
    for (auto& given : row) given.second = secrets.hide(given.second);
    row.insert(common.begin(), common.end());
    row["started_at"] = started_at;
    row.erase("gate");
    const bool has_figure = !cell(row, "performance").empty();
    row["status"] = has_figure ? "SUCCESS" : "FAILURE";
    if (!has_figure && made.failure.empty())
      made.failure = "it gave no figure for " + in_quotes(cell(row, "model"));
  }
  made.measured.rows = std::move(figures.rows);
  mask_rows(made.measured);
  return made;
}

}  // namespace accelbench::suite
