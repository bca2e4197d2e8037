// Llama with a sliding window.
#include "job/family.hpp"

namespace accelbench {

ModelSpec families::mistral(const Fields& config) {
  ModelSpec model = read_decoder(
      config, {.class_prefix = "Mistral", .intermediate_size = 14336, .kv_heads = 8, .context = 131072});
  read_windows(config, 4096, [](int64_t) { return true; }, model);
  return model;
}

}  // namespace accelbench
