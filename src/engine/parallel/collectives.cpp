#include "engine/parallel/collectives.hpp"

namespace accelbench {
namespace {

struct Alone final : Collectives {
  Alone() : Collectives(0, 1) {}

  static void done() {}
  Pending all_reduce(const at::Tensor& /*values*/) override { return done; }
  Pending reduce_scatter(const at::Tensor& /*whole*/) override { return done; }
  Pending all_gather(const at::Tensor& /*whole*/) override { return done; }
  Pending broadcast(const at::Tensor& /*values*/, int64_t /*from_rank*/) override { return done; }
};

}  // namespace

std::shared_ptr<Collectives> alone() { return std::make_shared<Alone>(); }

}  // namespace accelbench
