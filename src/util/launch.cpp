#include "util/launch.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

constexpr int64_t kMostRanks = 1 << 20;

struct LauncherVariables {
  const char* launcher;
  const char* rank;
  const char* ranks;
  const char* local_rank;
  const char* local_ranks;
};

/// Slurm is last, since the others run inside it.
constexpr std::array<LauncherVariables, 4> kLaunchers{{
    {"torchrun", "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"},
    {"Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"MPICH", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    {"Slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", ""},
}};

std::optional<int64_t> count_in(const Environment& environment, const char* name, int64_t least,
                                int64_t most) {
  const std::optional<std::string> text = environment(name);
  if (!text) return std::nullopt;
  const std::optional<int64_t> value = parse_integer(*text);
  if (value && *value >= least && *value <= most) return value;
  throw BadInput(
      fmt::format("{} is {}: it must be a whole number from {} to {}", name, in_quotes(*text), least, most));
}

/// From a list such as "8(x3),4": three nodes of eight tasks, then one of four.
int64_t slurm_tasks_on_this_node(const Environment& environment) {
  const std::string list = environment("SLURM_STEP_TASKS_PER_NODE").value_or("");
  int64_t node = count_in(environment, "SLURM_NODEID", 0, kMostRanks).value_or(0);
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ',');) {
    const size_t repeat = item.find("(x");
    const std::optional<int64_t> tasks = parse_integer(item.substr(0, repeat));
    const std::optional<int64_t> nodes =
        repeat == std::string::npos ? 1 : parse_integer(item.substr(repeat + 2, item.size() - repeat - 3));
    if (tasks.value_or(0) < 1 || nodes.value_or(0) < 1) break;
    node -= *nodes;
    if (node < 0) return *tasks;
  }
  throw BadInput(
      fmt::format("SLURM_STEP_TASKS_PER_NODE is {}, which has no count for this node", in_quotes(list)));
}

/// The same for every rank of one job on this node, and different for any other job that runs there.
std::string job_id_of(const Launch& launch, const Environment& environment) {
  const auto text = [&](const char* name) { return environment(name).value_or(""); };
  if (environment("ACCELBENCH_JOB_ID")) return text("ACCELBENCH_JOB_ID");
  if (launch.launcher == "Slurm")
    return fmt::format("slurm {} {}", text("SLURM_JOB_ID"), text("SLURM_STEP_ID"));
  if (environment("PMIX_NAMESPACE") && launch.launcher == "Open MPI")
    return fmt::format("pmix {} {}", text("PMIX_NAMESPACE"), text("PMIX_SERVER_TMPDIR"));
  // MPICH names no job, but gives each rank a socket to one process, whatever wrappers lie between them.
  ucred starter{.pid = getppid()};
  socklen_t size = sizeof starter;
  if (const auto socket = parse_integer(text("PMI_FD")); socket && launch.launcher == "MPICH")
    getsockopt(static_cast<int>(*socket), SOL_SOCKET, SO_PEERCRED, &starter, &size);
  return fmt::format("started by {}", starter.pid);
}

/// Whether a launcher's variables were set by something else, around the one that started this process.
bool is_not_in_charge(const LauncherVariables& names, const Environment& environment) {
  const std::string_view launcher = names.launcher;
  // Slurm's PMI-2 sets MPICH's first two.
  if (launcher == "MPICH") return !environment(names.local_ranks) && environment("SLURM_STEP_NUM_TASKS");
  if (launcher != "torchrun" || environment("TORCHELASTIC_RUN_ID")) return false;
  // Kubeflow and some container hooks give each node a RANK, and mpirun or srun then starts there.
  const bool is_under_mpirun = environment("OMPI_COMM_WORLD_RANK") || environment("MPI_LOCALNRANKS");
  if (is_under_mpirun && !environment(names.local_rank)) return true;
  return environment(names.ranks) == "1" && !environment("ACCELBENCH_JOB_ID");
}

void find_meeting_place(Launch& launch, const Environment& environment) {
  const bool is_torchrun = launch.launcher == "torchrun";
  // On one node the address is passed over unless torchrun chose it: two jobs may have inherited the same
  // one.
  if (launch.local_ranks == launch.ranks &&
      (!is_torchrun || !environment("MASTER_ADDR") || environment("ACCELBENCH_JOB_ID"))) {
    launch.job_id = job_id_of(launch, environment);
    return;
  }
  const std::optional<int64_t> port = count_in(environment, "MASTER_PORT", 1, 65535);
  if (!environment("MASTER_ADDR") || !port) {
    throw BadInput(fmt::format(
        "{} not set, and only {} of the {} ranks are on this node. Give every rank the address of rank 0's "
        "node and a free port{}",
        environment("MASTER_ADDR") ? "MASTER_PORT is"
        : port                     ? "MASTER_ADDR is"
                                   : "MASTER_ADDR and MASTER_PORT are",
        launch.local_ranks, launch.ranks,
        launch.launcher == "Open MPI" ? ": mpirun -x MASTER_ADDR=HOST -x MASTER_PORT=29500" : ""));
  }
  launch.address = *environment("MASTER_ADDR");
  launch.port = static_cast<uint16_t>(*port);
  launch.launcher_serves = is_torchrun && environment("TORCHELASTIC_USE_AGENT_STORE") == "True";
}

}  // namespace

std::optional<std::string> environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>(value);
}

Launch read_launch(const Environment& environment) {
  for (const LauncherVariables& names : kLaunchers) {
    if (!environment(names.rank) || !environment(names.ranks) || is_not_in_charge(names, environment))
      continue;
    const std::string_view launcher = names.launcher;
    Launch launch{.launcher = names.launcher, .ranks = *count_in(environment, names.ranks, 1, kMostRanks)};
    if (launch.ranks == 1) return launch;
    launch.rank = *count_in(environment, names.rank, 0, launch.ranks - 1);
    launch.local_rank = count_in(environment, names.local_rank, 0, launch.ranks - 1).value_or(0);
    launch.local_ranks = launcher == "Slurm"
                             ? slurm_tasks_on_this_node(environment)
                             : count_in(environment, names.local_ranks, 1, launch.ranks).value_or(1);
    launch.ends_with_parent = launcher != "torchrun" || environment("TORCHELASTIC_RUN_ID");
    find_meeting_place(launch, environment);
    return launch;
  }
  if (environment("PMI_PORT") && environment("PMI_ID"))
    throw BadInput("under mpirun -pmi-port a rank is not told how many there are; leave that option out");
  return {};
}

}  // namespace accelbench
