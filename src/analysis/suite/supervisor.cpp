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

[[noreturn]] void become(const Strings& command, const Program& program, const Variables& variables,
                         int output) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setpgid(0, 0);  // so that a script's `kill 0` reaches only its own
  for (const int number : {SIGINT, SIGTERM, SIGPIPE, SIGXFSZ}) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const bool has_file = !program.stdout_file.empty();
  dup2(has_file ? open(program.stdout_file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666) : output,
       STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> argv(command.size() + 1);
  std::ranges::transform(command, argv.begin(),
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

Ending wait_for_ranks(const std::vector<pid_t>& ranks, pid_t server, int64_t timeout_s, double start_s) {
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
    } else if (ended > 0 && ended == server) {
      return {Ending::Cause::server_ended, status};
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
  const auto start = [&](const Strings& command, const Variables& variables) {
    const pid_t child = fork();
    if (child == 0) become(command, program, variables, output);
    if (child > 0) return child;
    end_descendants();
    throw RunFailed("cannot start a process");
  };
  const pid_t server = program.server.empty() ? 0 : start(program.server, program.ranks.front());
  std::vector<pid_t> ranks(program.ranks.size());
  for (size_t rank = 0; rank < ranks.size(); ++rank) ranks[rank] = start(program.argv, program.ranks[rank]);
  Ending ending = wait_for_ranks(ranks, server, program.timeout_s, start_s);
  ending.seconds = monotonic_seconds() - start_s;
  // A script's `tee`, or rank 0, may still be writing.
  if (ending.cause != Ending::Cause::finished || server > 0 || !wait_for_children(1)) end_descendants();
  return ending;
}

}  // namespace accelbench::suite
