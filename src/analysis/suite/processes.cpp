// A supervisor process stands between the suite and the benchmark, so that it can clean up even after the
// suite is killed.
#include "analysis/suite/processes.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

struct Pipe {
  Descriptor reader;
  Descriptor writer;
};

Pipe open_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw RunFailed(fmt::format("cannot make a pipe: {}", std::strerror(errno)));
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

pid_t start_supervisor(const Program& program, Pipe& output, Pipe& report) {
  sigset_t blocked;
  sigset_t usual;
  sigfillset(&blocked);
  std::signal(SIGCHLD, SIG_DFL);
  pthread_sigmask(SIG_BLOCK, &blocked, &usual);
  const pid_t suite = getpid();
  const pid_t supervisor = fork();
  if (supervisor == 0) {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != suite) _exit(kExitRunFailed);
    output.reader.close();
    try {
      const Ending ending = supervise(program, output.writer.get());
      report.writer.write({reinterpret_cast<const char*>(&ending), sizeof ending});
    } catch (...) {
      _exit(kExitRunFailed);
    }
    _exit(kExitOk);
  }
  const int cause = errno;
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  if (supervisor < 0) throw RunFailed(fmt::format("cannot start a process: {}", std::strerror(cause)));
  report.writer.close();
  return supervisor;
}

}  // namespace

Ending run_processes(const Program& program, const Descriptor& log, bool is_live, StopSignal stop) {
  // A pipe and not the log itself, which `echo > /dev/stderr` would truncate.
  Pipe output = open_pipe();
  Pipe report = open_pipe();
  const pid_t supervisor = start_supervisor(program, output, report);

  std::string log_error;
  std::string unwritten;
  std::vector<char> buffer(1 << 20);  // the most that a pipe holds, so one read empties it
  std::array<pollfd, 2> watched{{{output.reader.get(), POLLIN}, {report.reader.get(), POLLIN}}};
  while (watched[1].revents == 0) {
    poll(watched.data(), watched.size(), 100);
    const ssize_t count = read(output.reader.get(), buffer.data(), buffer.size());
    unwritten =
        program.secrets.hide(unwritten.append(buffer.data(), count > 0 ? static_cast<size_t>(count) : 0));
    const size_t held_back = watched[1].revents == 0 ? program.secrets.unfinished(unwritten) : 0;
    const std::string text = unwritten.substr(0, unwritten.size() - held_back);
    unwritten.erase(0, text.size());
    if (log_error.empty() && !log.write(text)) log_error = std::strerror(errno);
    if (is_live) std::fwrite(text.data(), 1, text.size(), stderr);
    if (stop() != 0 || !log_error.empty()) kill(supervisor, SIGTERM);
  }
  Ending ending;
  const bool has_report = read(report.reader.get(), &ending, sizeof ending) == sizeof ending;
  waitpid(supervisor, nullptr, 0);
  if (!log_error.empty()) throw RunFailed("cannot write the log: " + log_error);
  if (!has_report) throw RunFailed("its supervisor process was killed, or could not start it");
  return ending;
}

}  // namespace accelbench::suite
