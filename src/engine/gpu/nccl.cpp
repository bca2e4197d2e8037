#include "engine/gpu/nccl.hpp"

#include <array>
#include <cstdlib>
#include <torch/csrc/distributed/c10d/NCCLUtils.hpp>

#include "engine/engine.hpp"

// LibTorch 2.16 ships only the class's successor.
#if __has_include(<torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>)
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
using NcclGroup = c10d::ProcessGroupNCCL;
constexpr bool kAbortsOnErrors = false;
#else
#include <torch/csrc/distributed/c10d/nccl2/ProcessGroupNCCL.hpp>
using NcclGroup = c10d::nccl2::ProcessGroupNCCL;
constexpr bool kAbortsOnErrors = true;
#endif

namespace accelbench {
namespace {

/// LibTorch's constructor fills in a struct of its own NCCL, which may be larger than our header's.
struct RoomyOptions : NcclGroup::Options {
  // At the usual priority a collective queues behind the GEMMs that it should overlap.
  RoomyOptions() : NcclGroup::Options(/*is_high_priority_stream=*/true) {}

  std::array<char, 1024> room;
};

}  // namespace

c10::intrusive_ptr<c10d::Backend> nccl_backend(const GroupRequest& group, c10::Device device) {
  // A request for a dump stays in torchrun's store, and would abort the next attempt too.
  setenv("TORCH_NCCL_DUMP_ON_TIMEOUT", "0", /*replace=*/0);
  // After an error, c10d would wait a minute for that dump before it reports anything.
  setenv("TORCH_NCCL_WAIT_TIMEOUT_DUMP_MILSEC", "100", /*replace=*/0);
  if (kAbortsOnErrors) {
    // In this mode it logs the cause and closes the communicator, and the next collective throws.
    setenv("TORCH_NCCL_ASYNC_ERROR_HANDLING", "2", /*replace=*/1);
  } else if (!environment_variable("TORCH_CPP_LOG_LEVEL")) {
    // It would log the error that it throws, twice over and with stack traces.
    FLAGS_caffe2_log_level = 3;
  }
  const auto options = c10::make_intrusive<RoomyOptions>();
  // Never destroyed: with another NCCL's header, our destructor would look for members in the wrong places.
  c10::raw::intrusive_ptr::incref(options.get());
  // Its own watchdog aborts the process with a stack trace, so ours must come first.
  options->timeout = group.timeout + std::chrono::minutes(1);
  options->group_name = group.name;
  options->global_ranks_in_group = group.members;
  auto backend = c10::make_intrusive<NcclGroup>(group.store, group.rank,
                                                static_cast<int>(group.members.size()), options);
  // Now, while the device has room for its buffers.
  backend->setBoundDeviceId(device);
  try {
    backend->eagerConnectSingleDevice(device);
  } catch (const std::exception&) {
    if (kAbortsOnErrors) throw;
    // Never destroyed: a heartbeat thread that has only just started can miss the call to stop, and the
    // destructor would then wait eight minutes for it.
    c10::raw::intrusive_ptr::incref(backend.get());
    backend->shutdown();
    throw;
  }
  return backend;
}

std::optional<NcclVersions> nccl_versions() {
  const auto text = [](int code) {
    return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
  };
  return NcclVersions{text(NCCL_VERSION_CODE), text(c10d::getNcclVersionNumber())};
}

}  // namespace accelbench
