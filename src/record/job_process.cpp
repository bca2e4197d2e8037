#include "record/job_process.hpp"

#include <poll.h>
#include <sys/wait.h>

#include <csignal>

#include "accelbench/error.hpp"

namespace accelbench {
namespace {

/// A terminal, `timeout` and a scheduler signal the whole process group, so the job already has the signal
/// and must not get it twice. Only then does this idle member of the group die of it.
class Bystander {
 public:
  Bystander() = default;
  Bystander(const Bystander&) = delete;
  Bystander& operator=(const Bystander&) = delete;
  ~Bystander() {
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
  }

  bool was_signalled() {
    constexpr int kPatienceMs = 100;
    for (int waited_ms = 0; waited_ms < kPatienceMs; waited_ms += 5) {
      if (waitpid(process_, nullptr, WNOHANG) == process_) {
        process_ = start();
        return true;
      }
      poll(nullptr, 0, 5);
    }
    return false;
  }

 private:
  static pid_t start() { return start_child({{"sleep", "2000000000"}}); }

  pid_t process_ = start();
};

sigset_t block_signals() {
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGCHLD}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    // What nohup or a shell has this process ignore, the job ignores too.
    if (action.sa_handler != SIG_IGN || number == SIGCHLD) sigaddset(&blocked, number);
  }
  std::signal(SIGCHLD, SIG_DFL);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  return blocked;
}

}  // namespace

int JobEnding::exit_code() const {
  return WIFSIGNALED(wait_status) ? kExitSignalBase + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

JobEnding run_job(const ChildSetup& job, const std::function<void()>& meanwhile) {
  const sigset_t blocked = block_signals();
  Bystander bystander;
  const pid_t process = start_child(job);
  const timespec pause{.tv_nsec = 100'000'000};
  JobEnding ending;
  for (bool has_ended = false; !has_ended;) {
    const int number = sigtimedwait(&blocked, nullptr, &pause);
    if (ending.stop_signal == 0 && (number == SIGINT || number == SIGTERM || number == SIGHUP))
      ending.stop_signal = number;
    if (number > 0 && number != SIGCHLD && !bystander.was_signalled()) kill(process, number);
    has_ended = waitpid(process, &ending.wait_status, WNOHANG) != 0;
    meanwhile();
  }
  return ending;
}

}  // namespace accelbench
