#include "bench/ranks/rendezvous.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>
#include <random>

#include "accelbench/error.hpp"
#include "bench/ranks/sockets.hpp"
#include "util/clock.hpp"
#include "util/descriptor.hpp"
#include "util/digest.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

sockaddr* generic(sockaddr_un& address) { return reinterpret_cast<sockaddr*>(&address); }

sockaddr_un job_socket_name(const Launch& launch) {
  sockaddr_un address{.sun_family = AF_UNIX};
  // A leading zero byte makes the name abstract.
  const std::string name = fmt::format("accelbench-{}-{}", getuid(), Digest().add(launch.job_id).hex());
  name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return address;
}

bool is_readable_by(const Descriptor& socket, double deadline_s) {
  pollfd watched{socket.get(), POLLIN};
  while (monotonic_seconds() < deadline_s) {
    if (poll(&watched, 1, 100) > 0) return true;
  }
  return false;
}

}  // namespace

void hand_out_port(const Launch& launch, uint16_t port, double timeout_s) {
  const double deadline_s = monotonic_seconds() + timeout_s;
  sockaddr_un name = job_socket_name(launch);
  const Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(listener.get(), generic(name), sizeof name) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    if (errno != EADDRINUSE)
      throw RunFailed(fmt::format("cannot listen for the other ranks: {}", std::strerror(errno)));
    throw BadInput("another job is starting here under the same name; give each its own ACCELBENCH_JOB_ID");
  }
  for (int64_t joined = 1; joined < launch.ranks;) {
    if (!is_readable_by(listener, deadline_s))
      throw RunFailed(fmt::format("only {} of {} ranks started within --timeout", joined, launch.ranks));
    const Descriptor peer(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (send(peer.get(), &port, sizeof port, MSG_NOSIGNAL) == sizeof port) ++joined;
  }
}

uint16_t ask_for_port(const Launch& launch, double timeout_s) {
  const double deadline_s = monotonic_seconds() + timeout_s;
  sockaddr_un name = job_socket_name(launch);
  for (; monotonic_seconds() < deadline_s; sleep_seconds(0.01)) {
    const Descriptor peer(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    uint16_t port = 0;
    if (connect(peer.get(), generic(name), sizeof name) == 0 && is_readable_by(peer, deadline_s) &&
        recv(peer.get(), &port, sizeof port, MSG_WAITALL) == sizeof port)
      return port;
  }
  throw RunFailed("rank 0 did not start within --timeout");
}

// Each rank posts a fresh name, and rank 0 answers under that name until the rank confirms.
std::string agree_on_prefix(SharedStore& store, const Launch& launch, double timeout_s) {
  const double deadline_s = monotonic_seconds() + timeout_s;
  const auto wait_for = [&](int64_t rank) {
    if (monotonic_seconds() > deadline_s)
      throw RunFailed(fmt::format("rank {} did not start within --timeout", rank));
    sleep_seconds(0.01);
  };
  const auto name_key = [](int64_t rank) { return fmt::format("accelbench/name/{}", rank); };
  std::random_device random;
  std::string own = fmt::format("accelbench/{}-{}", random(), random());
  if (launch.rank > 0) {
    store.set(name_key(launch.rank), own);
    while (!store.has_all({own})) wait_for(0);
    std::string prefix = store.get_all({own}).front();
    store.set(fmt::format("{}/joined/{}", prefix, launch.rank), "yes");
    return prefix;
  }
  for (int64_t rank = 1; rank < launch.ranks; ++rank) {
    for (; !store.has_all({fmt::format("{}/joined/{}", own, rank)}); wait_for(rank)) {
      if (store.has_all({name_key(rank)})) store.set(store.get_all({name_key(rank)}).front(), own);
    }
  }
  return own;
}

std::string own_address(Ranks& ranks) {
  const Launch& launch = ranks.launch();
  if (launch.local_ranks == launch.ranks) return kLoopback;
  std::string own;
  ranks.together([&] { own = address_towards(launch.address); });
  const std::vector<Json> all = ranks.exchange(own);
  // On Debian a node's own name leads to its loopback, so rank 0's node looks towards another one instead.
  const auto remote = std::ranges::find_if_not(all, is_loopback);
  return is_loopback(own) && remote != all.end() ? address_towards(*remote) : own;
}

}  // namespace accelbench
