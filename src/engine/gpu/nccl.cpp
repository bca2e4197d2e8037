#include "engine/gpu/nccl.hpp"

#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

namespace accelbench {

c10::intrusive_ptr<c10d::Backend> nccl_backend(const GroupRequest& group, c10::Device device) {
  const auto options = c10d::ProcessGroupNCCL::Options::create();
  // Its own watchdog aborts the process with a stack trace, so ours must come first.
  options->timeout = group.timeout + std::chrono::minutes(1);
  options->group_name = group.name;
  options->global_ranks_in_group = group.members;
  auto backend = c10::make_intrusive<c10d::ProcessGroupNCCL>(group.store, group.rank,
                                                             static_cast<int>(group.members.size()), options);
  // Now, while the device has room for its buffers.
  backend->eagerConnectSingleDevice(device);
  return backend;
}

}  // namespace accelbench
