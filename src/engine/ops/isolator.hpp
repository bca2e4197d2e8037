// The isolated fingerprint. While it is on, each operation's activations and incoming gradients are replaced
// by seeded values, so that no result inherits an error from an earlier one.
//
// Stored fingerprints depend on these values. Element i of an operand, counted over the tokens of the global
// batch, is kernels::seeded_weight(key, i, 1), where key is the 64-bit XXH3 of a text such as
// "x: layer 3, qkv, forward". The text says "forward" in both passes. sketcher.hpp defines the sketches.
#pragma once

#include "engine/ops/sketcher.hpp"
#include "job/job.hpp"

namespace accelbench {

class Isolator final : public Backend {
 public:
  Isolator(Backend& inner, const Job& job, at::Device device, int64_t first_token);

  void run(Op& op) override;
  void set_on(bool is_on) { is_on_ = is_on; }

  Sketcher sketcher;

 private:
  void seed(const Op& op, const Operand& operand);

  Backend& inner_;
  int64_t micro_batch_tokens_;
  int64_t first_token_;  ///< of the current micro-batch
  bool is_on_ = false;
  /// The head and the loss take a micro-batch in chunks.
  std::map<std::pair<size_t, std::string>, int64_t> tokens_so_far_;
};

}  // namespace accelbench
