// The fastest that a model could train.
#pragma once

#include "job/flops.hpp"
#include "job/hardware_table.hpp"

namespace accelbench {

/// Of one accelerator that does nothing but the model's products, at its peak.
inline double ceiling_samples_per_s(const Peak& peak, const FlopsPerToken& flops, int64_t seq_len) {
  return peak.tflops * 1e12 / (flops.causal * static_cast<double>(seq_len));
}

}  // namespace accelbench
