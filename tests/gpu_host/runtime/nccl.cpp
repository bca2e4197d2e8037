// NCCL. Each rank's communicator stands alone, so only their traces show that ranks make the same calls.
#include <nccl.h>

#include "tests/gpu_host/runtime/calls.hpp"
#include "tests/gpu_host/runtime/memory.hpp"
#include "tests/gpu_host/runtime/streams.hpp"

struct ncclComm {  // NOLINT(readability-identifier-naming)
  int ranks;
  int rank;
  bool is_broken = false;
};

namespace null_cuda {
namespace {

size_t element_bytes(ncclDataType_t type) {
  if (type == ncclFloat64 || type == ncclInt64) return 8;
  if (type == ncclFloat32 || type == ncclInt32) return 4;
  return type == ncclBfloat16 || type == ncclFloat16 ? 2 : 1;
}

/// `whole` is `shares` times as long as `part`.
ncclResult_t collective(const char* name, const void* whole, const void* part, size_t part_bytes, int shares,
                        ncclComm_t communicator, cudaStream_t stream) {
  const auto guard = lock();
  const size_t whole_bytes = part_bytes * shares;
  if (!trace("nccl", name, "bytes", whole_bytes, "ranks", communicator->ranks, "priority",
             priority_of(stream)))
    return ncclSystemError;
  // A failure that only c10d's watchdog thread will see.
  communicator->is_broken = !trace("nccl-completion");
  const auto offset = static_cast<const char*>(part) - static_cast<const char*>(whole);
  const bool overlaps =
      offset < static_cast<ptrdiff_t>(whole_bytes) && -offset < static_cast<ptrdiff_t>(part_bytes);
  const char* flaw = nullptr;
  if (!is_on_device(whole, whole_bytes) || !is_on_device(part, part_bytes))
    flaw = "a buffer is not on the device";
  if (overlaps && static_cast<size_t>(offset) != communicator->rank % shares * part_bytes)
    flaw = "in place, but not at this rank's share";
  if (flaw != nullptr) fault(cudaSuccess, name, flaw);
  return flaw == nullptr && enqueue(name, stream) == cudaSuccess ? ncclSuccess : ncclInvalidArgument;
}

}  // namespace

extern "C" {

ncclResult_t ncclGetVersion(int* version) {
  const std::string wanted = variable("NULL_CUDA_NCCL_VERSION");
  *version = wanted.empty() ? NCCL_VERSION_CODE : std::stoi(wanted);
  return ncclSuccess;
}

const char* ncclGetLastError(ncclComm_t /*communicator*/) {
  return "socketStartConnect: Connect to a peer failed : Connection timed out";
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* communicator, int ranks, ncclUniqueId /*id*/, int rank,
                                    ncclConfig_t* /*config*/) {
  *communicator = new ncclComm{ranks, rank};
  return trace("nccl-init ranks", ranks) ? ncclSuccess : ncclSystemError;
}

ncclResult_t ncclCommCount(ncclComm_t communicator, int* count) {
  *count = communicator->ranks;
  return ncclSuccess;
}

ncclResult_t ncclCommUserRank(ncclComm_t communicator, int* rank) {
  *rank = communicator->rank;
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t communicator, ncclResult_t* error) {
  const auto guard = lock();
  *error = communicator->is_broken ? ncclRemoteError : ncclSuccess;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t /*op*/,
                           ncclComm_t communicator, cudaStream_t stream) {
  return collective("all-reduce", to, from, count * element_bytes(type), 1, communicator, stream);
}

ncclResult_t ncclAllGather(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclComm_t communicator, cudaStream_t stream) {
  return collective("all-gather", to, from, count * element_bytes(type), communicator->ranks, communicator,
                    stream);
}

ncclResult_t ncclReduceScatter(const void* from, void* to, size_t count, ncclDataType_t type,
                               ncclRedOp_t /*op*/, ncclComm_t communicator, cudaStream_t stream) {
  return collective("reduce-scatter", from, to, count * element_bytes(type), communicator->ranks,
                    communicator, stream);
}

ncclResult_t ncclBcast(void* data, size_t count, ncclDataType_t type, int /*root*/, ncclComm_t communicator,
                       cudaStream_t stream) {
  return collective("broadcast", data, data, count * element_bytes(type), 1, communicator, stream);
}
}

}  // namespace null_cuda
