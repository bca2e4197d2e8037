// What throughput results of a few layers say of the whole model's pace.
#pragma once

#include "analysis/plan/step_time.hpp"
#include "job/request.hpp"
#include "result/result.hpp"

namespace accelbench {

struct MeasuredSlice {
  std::string file;
  recorded::Result result;
  int64_t layers;
  int64_t recomputed_layers;
  WorkSeconds seconds;
  std::optional<Interval> spread;  ///< the interval of its rate, as factors of it
};

struct MeasuredPace {
  Pace pace;
  std::vector<Pace> extremes;  ///< at the ends of the slices' intervals, if both have one
};

// Each of these throws BadInput.

MeasuredSlice read_slice(const std::filesystem::path& path);

/// The job of a slice with its whole model, as far as the file records it.
JobRequest request_of(const MeasuredSlice& slice);
/// Nothing for full fine-tuning.
std::optional<Lora> recorded_lora(const recorded::Result& result, const std::string& file);

/// Both must be of `job`'s model, batch and precision on `accelerator`, at two depths, and have run alike.
void require_slices_of(const Job& job, const std::string& accelerator, const MeasuredSlice& first,
                       const MeasuredSlice& second);

/// Also requires that the layers between the slices are like the rest, and that a time for each layer and one
/// for the rest explain both slices' seconds, beyond their noise.
MeasuredPace measured_pace(const Job& job, const std::string& accelerator, const MeasuredSlice& first,
                           const MeasuredSlice& second);

}  // namespace accelbench
