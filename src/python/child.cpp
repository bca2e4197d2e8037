#include "python/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>

#include "accelbench/error.hpp"
#include "util/descriptor.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!variables.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

}  // namespace

pid_t start_child(const ChildSetup& setup) {
  // Other threads may hold locks, so nothing is allocated after the fork.
  std::vector<std::string> words = setup.argv;
  std::vector<std::string> entries = environment_with(setup.variables);
  const std::vector<char*> argv = pointers_to(words);
  const std::vector<char*> environment = pointers_to(entries);
  std::array<int, 2> ends{-1, -1};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  const Descriptor reader(ends[0]);
  Descriptor writer(ends[1]);
  if (child < 0) throw RunFailed(fmt::format("cannot start a process: {}", std::strerror(errno)));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_DFL);
    for (const int number : setup.ignored_signals) std::signal(number, SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    for (const auto& [own, given] : setup.streams) dup2(given, own);
    execvpe(argv[0], argv.data(), environment.data());
    const int cause = errno;
    writer.write({reinterpret_cast<const char*>(&cause), sizeof cause});
    _exit(127);
  }
  writer.close();
  int cause = 0;
  if (read(reader.get(), &cause, sizeof cause) <= 0) return child;
  waitpid(child, nullptr, 0);
  throw BadInput(fmt::format("cannot start {}: {}", in_quotes(words.front()), std::strerror(cause)));
}

std::string ending_text(int wait_status) {
  return WIFSIGNALED(wait_status) ? fmt::format("was ended by signal {}", WTERMSIG(wait_status))
                                  : fmt::format("exited with {}", WEXITSTATUS(wait_status));
}

}  // namespace accelbench
