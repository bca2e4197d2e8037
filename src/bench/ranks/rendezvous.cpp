#include "bench/ranks/rendezvous.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <memory>
#include <random>

#include "accelbench/error.hpp"
#include "core/clock.hpp"
#include "core/descriptor.hpp"
#include "core/digest.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

template <typename Address>
sockaddr* generic(Address& address) {
  return reinterpret_cast<sockaddr*>(&address);
}

sockaddr_un job_socket_name(const Launch& launch) {
  sockaddr_un address{.sun_family = AF_UNIX};
  // A leading zero byte makes the name abstract.
  const std::string name = concat("accelbench-", getuid(), "-", Digest().add(launch.job_id).hex());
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

[[noreturn]] void cannot_listen() {
  throw RunFailed(concat("cannot listen for the other ranks: ", std::strerror(errno)));
}

std::string address_towards(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  const int status = getaddrinfo(host.c_str(), "1", &hints, &found);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> candidates(found, freeaddrinfo);
  for (; found != nullptr; found = found->ai_next) {
    // Connecting a datagram socket chooses the route, and sends nothing.
    const Descriptor probe(socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    sockaddr_storage own{};
    socklen_t size = sizeof own;
    std::array<char, NI_MAXHOST> text{};
    if (connect(probe.get(), found->ai_addr, found->ai_addrlen) == 0 &&
        getsockname(probe.get(), generic(own), &size) == 0 &&
        getnameinfo(generic(own), size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0)
      return text.data();
  }
  throw BadInput(concat("cannot reach the ranks at ", in_quotes(host), ": ",
                        status != 0 ? gai_strerror(status) : "this node has no route to it"));
}

bool is_loopback(const std::string& address) { return address.starts_with("127.") || address == "::1"; }

}  // namespace

Listener listen_on_loopback() {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (bind(listener, generic(address), size) != 0 || listen(listener, SOMAXCONN) != 0 ||
      getsockname(listener, generic(address), &size) != 0)
    cannot_listen();
  return {listener, ntohs(address.sin_port)};
}

void hand_out_port(const Launch& launch, uint16_t port, double timeout_s) {
  const double deadline_s = monotonic_seconds() + timeout_s;
  sockaddr_un name = job_socket_name(launch);
  const Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(listener.get(), generic(name), sizeof name) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    if (errno != EADDRINUSE) cannot_listen();
    throw BadInput("another job is starting here under the same name; give each its own ACCELBENCH_JOB_ID");
  }
  for (int64_t joined = 1; joined < launch.ranks;) {
    if (!is_readable_by(listener, deadline_s))
      throw RunFailed(concat("only ", joined, " of ", launch.ranks, " ranks started within --timeout"));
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
      throw RunFailed(concat("rank ", rank, " did not start within --timeout"));
    sleep_seconds(0.01);
  };
  const auto name_key = [](int64_t rank) { return concat("accelbench/name/", rank); };
  std::random_device random;
  std::string own = concat("accelbench/", random(), "-", random());
  if (launch.rank > 0) {
    store.set(name_key(launch.rank), own);
    while (!store.has_all({own})) wait_for(0);
    std::string prefix = store.get_all({own}).front();
    store.set(concat(prefix, "/joined/", launch.rank), "yes");
    return prefix;
  }
  for (int64_t rank = 1; rank < launch.ranks; ++rank) {
    for (; !store.has_all({concat(own, "/joined/", rank)}); wait_for(rank)) {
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
