#include "bench/ranks/sockets.hpp"

#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <vector>

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  int open(int type) const { return socket(storage.ss_family, type | SOCK_CLOEXEC, 0); }

  /// The host and the port, in digits.
  std::pair<std::string, std::string> text() {
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    getnameinfo(get(), size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
    return {host.data(), port.data()};
  }
};

/// IPv4 first. Empty if the host is not known.
std::vector<SocketAddress> look_up(const std::string& host, uint16_t port, int flags = 0) {
  const addrinfo hints{.ai_flags = flags, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(found, freeaddrinfo);
  std::vector<SocketAddress> addresses;
  for (; found != nullptr; found = found->ai_next) {
    SocketAddress address{.size = found->ai_addrlen};
    std::memcpy(&address.storage, found->ai_addr, found->ai_addrlen);
    addresses.insert(found->ai_family == AF_INET ? addresses.begin() : addresses.end(), address);
  }
  return addresses;
}

std::string meeting_host(const Launch& launch) { return launch.address.empty() ? kLoopback : launch.address; }

/// On Debian a node's own name leads to its loopback, and a name may stand for several of its interfaces.
bool may_lead_others_elsewhere(const std::string& host, std::vector<SocketAddress> addresses) {
  if (lowercase(host) == "localhost" || !look_up(host, 0, AI_NUMERICHOST).empty()) return false;
  const std::string first = addresses.front().text().first;
  return is_loopback(first) ||
         std::ranges::any_of(addresses, [&](SocketAddress& other) { return other.text().first != first; });
}

}  // namespace

Listener listen_for_ranks(const Launch& launch, uint16_t port) {
  const std::string host = meeting_host(launch);
  std::vector<SocketAddress> addresses = look_up(host, port);
  if (addresses.empty())
    throw BadInput(fmt::format("MASTER_ADDR is {}, which is no known host", in_quotes(host)));
  if (launch.local_ranks < launch.ranks) {
    if (may_lead_others_elsewhere(host, addresses)) addresses.clear();
    // These also serve an address that is not this node's own, but is forwarded to it.
    for (const char* every_interface : {"::", "0.0.0.0"})
      std::ranges::copy(look_up(every_interface, port), std::back_inserter(addresses));
  }
  int error = 0;
  for (SocketAddress& address : addresses) {
    const int listener = address.open(SOCK_STREAM);
    const int yes = 1;
    const int no = 0;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
    if (bind(listener, address.get(), address.size) == 0 && listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, address.get(), &address.size) == 0)
      return {listener, static_cast<uint16_t>(std::stoi(address.text().second))};
    error = errno;
    close(listener);
    if (error == EADDRINUSE) break;
  }
  throw RunFailed(fmt::format("cannot listen for the other ranks at {}{}: {}", host,
                              port == 0 ? "" : fmt::format(", MASTER_PORT {}", port), std::strerror(error)));
}

Descriptor connect_to_first_rank(const Launch& launch, uint16_t port) {
  for (SocketAddress& address : look_up(meeting_host(launch), port)) {
    Descriptor connection(address.open(SOCK_STREAM));
    if (connect(connection.get(), address.get(), address.size) == 0) return connection;
  }
  return Descriptor(-1);
}

std::string address_towards(const std::string& host) {
  std::vector<SocketAddress> addresses = look_up(host, 1);
  for (SocketAddress& address : addresses) {
    // Connecting a datagram socket chooses the route, and sends nothing.
    const Descriptor probe(address.open(SOCK_DGRAM));
    SocketAddress own;
    if (connect(probe.get(), address.get(), address.size) == 0 &&
        getsockname(probe.get(), own.get(), &own.size) == 0)
      return own.text().first;
  }
  throw BadInput(fmt::format("cannot reach the ranks at {}: {}", in_quotes(host),
                             addresses.empty() ? "it is no known host" : "this node has no route to it"));
}

std::string interface_at(const std::string& address) {
  ifaddrs* first = nullptr;
  getifaddrs(&first);
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr == nullptr ? AF_UNSPEC : entry->ifa_addr->sa_family;
    if (family != AF_INET && family != AF_INET6) continue;
    SocketAddress own;
    std::memcpy(&own.storage, entry->ifa_addr,
                family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6));
    if (own.text().first == address) return entry->ifa_name;
  }
  return "lo";
}

bool is_loopback(const std::string& address) { return address.starts_with("127.") || address == "::1"; }

}  // namespace accelbench
