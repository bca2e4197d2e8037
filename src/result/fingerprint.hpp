// The fingerprints of a result or a checkpoint. The schema describes their form.
#pragma once

#include "job/fingerprint.hpp"
#include "util/fields.hpp"

namespace accelbench::recorded {

/// Any name may be an operation's, so that a file can come from another engine or model family.
struct TensorName {
  Direction direction;
  int64_t layer;  ///< or kNoLayer
  std::string operation;

  auto operator<=>(const TensorName&) const = default;
  std::string label() const { return place_label(layer, operation, direction); }
};

/// The first number among the parts of a module's name, or kNoLayer.
int64_t layer_of_module(std::string_view name);

/// In the file's order, in which a tensor comes after all that it was computed from.
struct Fingerprint : std::vector<std::pair<TensorName, Sketch>> {
  /// Version 2: the first step had padding or masked tokens, whose rows are left out where version 1 has
  /// them.
  bool leaves_rows_out = false;
};

Fingerprint named_sketches(const accelbench::Fingerprint& sketches);
/// Appends those that it lacks.
void add_sketches(Fingerprint& fingerprint, const Fingerprint& sketches);

Json fingerprint_json(const Fingerprint& fingerprint);
/// Throws BadInput if it is damaged. Empty if it is of a later version, whose sketches mean something else.
Fingerprint read_fingerprint(const Fields& fields, int64_t projections = kProjections);

}  // namespace accelbench::recorded
