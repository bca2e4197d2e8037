// The outputs of inference benchmarks as one result, given what the files leave out.
#pragma once

#include "analysis/serving/serving.hpp"

namespace accelbench::serving {

/// What the user knows of a run. Each has the name of its option, and is empty if it was not given.
struct Facts {
  std::string accelerator;  ///< it also chooses among the accelerators of one file
  std::optional<int64_t> devices, batch_size, input_len, output_len;
  std::string model, precision;
};

/// Throws BadInput if a source holds no serving results, is damaged or contradicts a fact, and if output
/// tokens/s or the number of devices needs a fact that is missing.
Results import_serving(const LogSource& source, const Facts& facts);
Results import_serving(const std::vector<std::string>& files, const Facts& facts);

/// A row for each point, with the medians of its latencies.
std::string points_table(const Results& results);

}  // namespace accelbench::serving
