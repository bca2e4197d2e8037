#include "bench/ranks/lifelines.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <vector>

#include "util/clock.hpp"

namespace accelbench {

void hold_lifeline(const Launch& launch, uint16_t port) {
  // A proxy may close a line that stays idle, which would look like a death.
  constexpr double kSecondsBetweenWords = 10;
  const Descriptor line = connect_to_first_rank(launch, port);
  while (send(line.get(), &launch.rank, sizeof launch.rank, MSG_NOSIGNAL) > 0)
    sleep_seconds(kSecondsBetweenWords);
}

int64_t await_closed_lifeline(const Listener& listener, int64_t ranks) {
  std::vector<pollfd> sockets{{listener.socket, POLLIN}};
  std::vector<int64_t> holders{0};  // 0 until a line has said whose it is
  while (true) {
    if (poll(sockets.data(), sockets.size(), -1) < 0) continue;
    for (size_t i = 1; i < sockets.size(); ++i) {
      if (sockets[i].revents == 0) continue;
      int64_t rank = 0;
      const ssize_t size = recv(sockets[i].fd, &rank, sizeof rank, MSG_DONTWAIT);
      if (size == 0 && holders[i] > 0) return holders[i];
      if (size == sizeof rank && rank > 0 && rank < ranks) {
        holders[i] = rank;
      } else {
        close(std::exchange(sockets[i].fd, -1));
      }
    }
    if (sockets.front().revents == 0) continue;
    const int line = accept4(listener.socket, nullptr, nullptr, SOCK_CLOEXEC);
    if (line >= 0) {
      sockets.push_back({line, POLLIN});
      holders.push_back(0);
    } else if (errno != ECONNABORTED && errno != EINTR) {
      close(std::exchange(sockets.front().fd, -1));  // out of descriptors
    }
  }
}

}  // namespace accelbench
