// Starts the ranks, waits for them, and ends whatever they leave behind.
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "accelbench/error.hpp"
#include "analysis/suite/processes.hpp"
#include "util/clock.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

[[noreturn]] void become_rank(const Program& program, const Variables& variables, int output) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setpgid(0, 0);  // so that a script's `kill 0` reaches only its own
  for (const int number : {SIGINT, SIGTERM, SIGPIPE, SIGXFSZ}) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> argv(program.argv.size() + 1);
  std::ranges::transform(program.argv, argv.begin(),
                         [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  if (program.folder.empty() || chdir(program.folder.c_str()) == 0) execvp(argv[0], argv.data());
  dprintf(STDERR_FILENO, "cannot start %s: %s\n", argv[0], std::strerror(errno));
  _exit(127);
}

void signal_descendants(int number) {
  std::multimap<int64_t, int64_t> children;
  std::error_code ignored;
  for (const auto& folder : std::filesystem::directory_iterator("/proc", ignored)) {
    const std::optional<int64_t> process = parse_integer(folder.path().filename().string());
    if (!process) continue;
    // "ID (NAME) STATE PARENT ...", where the name may hold anything.
    std::ifstream file(folder.path() / "stat");
    std::string status;
    std::getline(file, status, '\0');
    std::istringstream fields(status.substr(status.rfind(')') + 1));
    char state = 0;
    int64_t parent = 0;
    if (fields >> state >> parent) children.emplace(parent, *process);
  }
  std::vector<int64_t> family{getpid()};
  for (size_t i = 0; i < family.size(); ++i) {
    if (i > 0) kill(static_cast<pid_t>(family[i]), number);
    while (const auto child = children.extract(family[i])) family.push_back(child.mapped());
  }
}

/// Whether no child is left after at most that long.
bool wait_for_children(double seconds) {
  const double start_s = monotonic_seconds();
  for (pid_t ended = 0; ended >= 0; ended = waitpid(-1, nullptr, WNOHANG)) {
    if (monotonic_seconds() - start_s > seconds) return false;
    if (ended == 0) poll(nullptr, 0, 2);
  }
  return true;
}

void end_descendants() {
  constexpr double kGraceS = 5;
  constexpr int kMostRounds = 300;  // a process that is stuck in a driver cannot be killed
  signal_descendants(SIGTERM);
  if (wait_for_children(kGraceS)) return;
  for (int round = 0; round < kMostRounds; ++round) {
    signal_descendants(SIGKILL);
    if (wait_for_children(0.1)) return;
  }
}

Ending wait_for_ranks(const std::vector<pid_t>& ranks, int64_t timeout_s, double start_s) {
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  sigaddset(&awaited, SIGTERM);
  const timespec pause{.tv_nsec = 100'000'000};
  for (size_t running = ranks.size(); running > 0;) {
    int status = 0;
    const pid_t ended = waitpid(-1, &status, WNOHANG);
    if (const auto rank = std::ranges::find(ranks, ended); rank != ranks.end()) {
      if (status != 0) return {.wait_status = status, .rank = static_cast<int>(rank - ranks.begin())};
      --running;
    } else if (timeout_s > 0 && monotonic_seconds() - start_s > static_cast<double>(timeout_s)) {
      return {Ending::Cause::timed_out};
    } else if (ended <= 0 && sigtimedwait(&awaited, nullptr, &pause) == SIGTERM) {
      return {Ending::Cause::stopped};
    }
  }
  return {};
}

}  // namespace

Ending supervise(const Program& program, int output) {
  // Orphans, daemons too, become this process's children and so stay in reach.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const double start_s = monotonic_seconds();
  std::vector<pid_t> ranks;
  for (const Variables& variables : program.ranks) {
    const pid_t rank = ranks.emplace_back(fork());
    if (rank == 0) become_rank(program, variables, output);
    if (rank > 0) continue;
    end_descendants();
    throw RunFailed("cannot start a process");
  }
  Ending ending = wait_for_ranks(ranks, program.timeout_s, start_s);
  ending.seconds = monotonic_seconds() - start_s;
  // A script's `tee`, or rank 0, may still be writing.
  if (ending.cause != Ending::Cause::finished || !wait_for_children(1)) end_descendants();
  return ending;
}

}  // namespace accelbench::suite
