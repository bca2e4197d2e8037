#include <netinet/in.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <random>

#include "accelbench/error.hpp"
#include "analysis/suite/serving_runs.hpp"
#include "util/text.hpp"

namespace accelbench::suite {

ReservedEndpoint::ReservedEndpoint() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int on = 1;
  if (setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(socket_.get(), generic, size) != 0 || getsockname(socket_.get(), generic, &size) != 0)
    throw RunFailed(fmt::format("cannot find a free port on loopback: {}", std::strerror(errno)));
  std::random_device random;
  endpoint_ = {.port = std::to_string(ntohs(address.sin_port)),
               .served_name = fmt::format("accelbench-{:08x}", random()),
               .api_key = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random())};
}

}  // namespace accelbench::suite
