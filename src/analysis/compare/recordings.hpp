// What is particular to the results of Python models: those of `record`, and of `--engine transformers`.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace accelbench {

/// Why two recordings do not compare, starting with their weights and their data, or nothing.
std::string recordings_refusal(const RunFile& first, const RunFile& second, bool may_differ_in_seed);

/// Whether two recordings have the same initial weights and first batches.
bool have_same_start(const recorded::Result& first, const recorded::Result& second);

/// Says of recordings that compare what they are known to share.
Check check_weights_and_data(const Runs& runs);

/// Why the first step of healthy runs like these differs, or nothing: each kind of GPU draws its own random
/// numbers from a seed.
std::string device_randomness(const Runs& runs);

/// Two results, cut down to the tensors that both computed from the same values. A module that got a gradient
/// in only one of them gets a zero in the other.
std::pair<RunFile, RunFile> with_matching_modules(RunFile reference, RunFile candidate,
                                                  Comparison& comparison);

/// The module to blame if this tensor differs, and what to say of the tensor. "NAME:input" and "NAME:output"
/// come from the code of the module that holds NAME.
struct Culprit {
  recorded::TensorName place;
  std::string remark;
};
Culprit culprit_of(const recorded::TensorName& tensor);
/// NAME, for any of those.
recorded::TensorName module_of(recorded::TensorName tensor);

}  // namespace accelbench
