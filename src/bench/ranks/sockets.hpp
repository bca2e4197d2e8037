// The TCP sockets of a job: where rank 0 listens, and the way there.
#pragma once

#include <cstdint>
#include <string>

#include "util/descriptor.hpp"
#include "util/launch.hpp"

namespace accelbench {

inline constexpr const char* kLoopback = "127.0.0.1";

/// The caller closes the socket.
struct Listener {
  int socket;
  uint16_t port;
};

/// Listens at the launch's address, or on the loopback if it has none. Port 0 is any free one. It listens on
/// every interface only if ranks on other nodes may come to an address that this node cannot tell. Throws
/// RunFailed, or BadInput for a name that is not known.
Listener listen_for_ranks(const Launch& launch, uint16_t port);

/// To such a listener. It holds -1 if there is no answer.
Descriptor connect_to_first_rank(const Launch& launch, uint16_t port);

/// This node's end of the route to `host`. Throws BadInput if there is none.
std::string address_towards(const std::string& host);

/// The name of the network interface that has this address of this node, or else of the loopback.
std::string interface_at(const std::string& address);

bool is_loopback(const std::string& address);

}  // namespace accelbench
