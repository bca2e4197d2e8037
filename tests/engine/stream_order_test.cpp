// That a step never touches a buffer which a collective still owns. Gloo would forgive that, and NCCL would
// not.
#include <gmock/gmock.h>

#include "tests/engine/late_collectives.hpp"
#include "tests/engine/training.hpp"

namespace accelbench {
namespace {

TEST(StreamOrder, CollectivesThatRunLateGiveOneRanksResult) {
  // Each parity of the depth puts the head in another slot.
  for (const int64_t layers : {1, 2, 3}) {
    for (const bool has_lora : {false, true}) {
      Job alone = small_job(Precision::fp32);
      alone.model.spec.layers.resize(layers, alone.model.spec.layers.back());
      alone.model.spec.tied_embeddings = layers != 2;
      alone.total_steps = 4;
      alone.grad_accum = 8;
      if (has_lora) alone.lora = {4, 8, {LoraTarget::q, LoraTarget::v, LoraTarget::down}};
      const RunRecord expected = Training(alone, cpu_runtime(alone)).run();
      for (const int64_t shards : {1, 2, 4}) {
        SCOPED_TRACE(testing::Message()
                     << layers << " layers, LoRA " << has_lora << ", " << shards << " shards");
        Job job = alone;
        job.topology.ranks = 4;
        job.grad_accum = 2;
        job.topology.shard_size = shards;
        job.execution.recompute = kAllLayers;
        expect_same_training(train_on_threads(job), expected, {1e-5, 1e-4});
      }
    }
  }
}

}  // namespace
}  // namespace accelbench
