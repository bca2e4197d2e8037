#include "python/worker.hpp"

#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench {

PythonWorker::PythonWorker(const std::string& python, const PythonService& service) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw RunFailed(fmt::format("cannot make a socket: {}", std::strerror(errno)));
  socket_ = std::make_unique<Descriptor>(ends[0]);
  const Descriptor other_end(ends[1]);
  try {
    // As a script, so that it imports nothing from the working folder. This process decides when to stop.
    process_ = start_child(
        {{python, package_->folder() / "python/accelbench_worker/__main__.py", service.name, service.purpose},
         {},
         {{STDIN_FILENO, other_end.get()}, {STDOUT_FILENO, STDERR_FILENO}},
         {SIGINT, SIGTERM, SIGHUP}});
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("{}. {} needs Python; name one with --python", error.what(), service.purpose));
  }
}

PythonWorker::~PythonWorker() {
  if (process_ == 0) return;
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
}

void PythonWorker::fail_as_ended() {
  if (process_ == 0) throw RunFailed("Python has ended");
  int status = 0;
  waitpid(std::exchange(process_, 0), &status, 0);
  throw RunFailed("Python " + ending_text(status));
}

Json PythonWorker::call(const std::string& method, const Json& arguments, std::string_view bytes) {
  const Json request{{"method", method}, {"arguments", arguments}, {"bytes", bytes.size()}};
  if (!socket_->write(request.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n") ||
      !socket_->write(bytes))
    fail_as_ended();
  std::string line;
  while (!line.ends_with('\n')) {
    std::array<char, 1 << 14> part;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const ssize_t size = read(socket_->get(), part.data(), part.size());
    if (size == 0 || (size < 0 && errno != EINTR)) fail_as_ended();
    line.append(part.data(), std::max<ssize_t>(size, 0));
  }
  // It has imported all of it by now, and a job of several ranks ends without running destructors.
  package_.reset();
  Json reply = parse_json(line, "Python's answer");
  if (reply.contains("refusal")) throw BadInput(reply["refusal"].get<std::string>());
  if (reply.contains("failure")) throw RunFailed(reply["failure"].get<std::string>());
  return std::move(reply["value"]);
}

}  // namespace accelbench
