#include "engine/parallel/c10d_store.hpp"

#include <c10/util/Logging.h>

#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "bench/ranks/rendezvous.hpp"
#include "bench/ranks/sockets.hpp"
#include "engine/parallel/c10d.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

c10::intrusive_ptr<c10d::Store> meet_on_this_node(const Launch& launch, c10d::TCPStoreOptions options,
                                                  double timeout_s) {
  if (!options.isServer) {
    options.port = ask_for_port(launch, timeout_s);
    return c10::make_intrusive<c10d::TCPStore>(kLoopback, options);
  }
  auto store = c10::make_intrusive<c10d::TCPStore>(kLoopback, options);
  hand_out_port(launch, options.port, timeout_s);
  return store;
}

c10::intrusive_ptr<c10d::Store> meet_at_address(const Launch& launch, const c10d::TCPStoreOptions& options) {
  try {
    return c10::make_intrusive<c10d::TCPStore>(launch.address, options);
  } catch (const c10::Error& error) {
    throw RunFailed(fmt::format("cannot reach rank 0 at MASTER_ADDR {}, MASTER_PORT {}: {}", launch.address,
                                launch.port, error.msg().substr(0, error.msg().find('\n'))));
  }
}

}  // namespace

std::vector<std::string> C10dStore::get_all(const std::vector<std::string>& keys) {
  std::vector<std::string> values;
  for (const std::vector<uint8_t>& bytes : store_->multiGet(keys))
    values.emplace_back(bytes.begin(), bytes.end());
  return values;
}

std::pair<std::string, int> C10dStore::address() const {
  const auto inner = dynamic_cast<c10d::PrefixStore&>(*store_).getUnderlyingNonPrefixStore();
  const auto& server = dynamic_cast<const c10d::TCPStore&>(*inner);
  return {server.getHost(), server.getPort()};
}

void C10dStore::close_collectives() {
  for (const auto& backend : backends_) backend->shutdown();
}

c10::intrusive_ptr<c10d::Store> C10dStore::for_next_group(const std::string& name) {
  return c10::make_intrusive<c10d::PrefixStore>(fmt::format("group/{}/{}", backends_.size(), name),
                                                store_->clone());
}

std::unique_ptr<SharedStore> open_c10d_store(const Launch& launch, double timeout_s) {
  // c10d warns of each lost connection with a stack trace, and the watchdog says more in a line.
  if (!environment_variable("TORCH_CPP_LOG_LEVEL")) FLAGS_caffe2_log_level = 2;
  c10d::TCPStoreOptions options{
      .port = launch.port,
      .isServer = launch.rank == 0 && !launch.launcher_serves,
      .waitWorkers = false,
      .timeout = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(timeout_s))};
  if (options.isServer) {
    // c10d itself would listen on every interface.
    const Listener listener = listen_for_ranks(launch, launch.port);
    options.masterListenFd = listener.socket;
    options.port = listener.port;
  }
  const auto store = launch.address.empty() ? meet_on_this_node(launch, options, timeout_s)
                                            : meet_at_address(launch, options);
  C10dStore plain(store);
  const std::string prefix =
      launch.launcher_serves ? agree_on_prefix(plain, launch, timeout_s) : "accelbench";
  return std::make_unique<C10dStore>(c10::make_intrusive<c10d::PrefixStore>(prefix, store));
}

}  // namespace accelbench
