// The isolated fingerprint. While it is on, each operation's activations and incoming gradients are replaced
// by seeded values, so that no result inherits an error from an earlier one.
//
// Stored fingerprints depend on these values. Element i of an operand, counted over the places of
// row_places.hpp, is kernels::seeded_weight(key, i, 1), where key is the 64-bit XXH3 of a text such as
// "x: layer 3, qkv, forward". The text says "forward" in both passes. A row without a place is zero.
// sketcher.hpp defines the sketches.
#pragma once

#include "engine/ops/sketcher.hpp"

namespace accelbench {

class Isolator final : public Backend {
 public:
  Isolator(Backend& inner, at::Device device, const RowPlaces& places);

  void run(Op& op) override;
  void set_on(bool is_on) { is_on_ = is_on; }

  Sketcher sketcher;

 private:
  void seed(const Op& op, const Operand& operand);

  Backend& inner_;
  RowPlaces places_;
  bool is_on_ = false;
};

}  // namespace accelbench
