// c10d's back end for GPUs: NCCL, or RCCL under the same name. CMake picks nccl.cpp or nccl_absent.cpp.
#pragma once

#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/Store.hpp>

namespace accelbench {

struct GroupRequest {
  std::string name;
  c10::intrusive_ptr<c10d::Store> store;
  int rank;                       ///< within the group
  std::vector<uint64_t> members;  ///< their ranks in the job
  std::chrono::milliseconds timeout;
};

/// Returns once the group is connected. `device` must be the current one.
c10::intrusive_ptr<c10d::Backend> nccl_backend(const GroupRequest& group, c10::Device device);

}  // namespace accelbench
