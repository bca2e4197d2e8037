#include "accelbench/error.hpp"
#include "engine/engine.hpp"
#include "engine/gpu/nccl.hpp"

namespace accelbench {

c10::intrusive_ptr<c10d::Backend> nccl_backend(const GroupRequest& /*group*/, c10::Device /*device*/) {
  throw BadInput("this build found no headers of NCCL or RCCL, so it runs on one GPU; see docs/scaling.md");
}

std::optional<NcclVersions> nccl_versions() { return std::nullopt; }

}  // namespace accelbench
