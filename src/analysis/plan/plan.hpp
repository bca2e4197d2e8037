// What a job needs of its devices and how fast it could go, as JSON and as a table.
#pragma once

#include "analysis/plan/projection.hpp"
#include "job/fitting.hpp"
#include "job/flops.hpp"
#include "job/hardware_table.hpp"
#include "util/table.hpp"

namespace accelbench {

inline constexpr std::string_view kPlanSchema = "accelbench.plan/1";

/// The rate of one accelerator that does nothing but the model's GEMMs and attention, at its peak.
double ceiling_samples_per_s(const Peak& peak, const FlopsPerToken& flops, int64_t seq_len);

/// A stored plan as the throughput result that it projects, with its assumptions among the warnings. Throws
/// BadInput unless it has a projection and fits.
recorded::Result read_projected_result(const Json& json, const std::string& source);

struct PlannedDevice {
  std::string name;
  Capacity capacity;
  std::optional<Accelerator> datasheet;
};

class Plan {
 public:
  Plan(PlannedDevice device, Job job);

  const Json& json() const { return json_; }
  std::string text() const { return table_.text(); }

  /// Whether the rate is possible. Throws BadInput if the device has no known peak.
  bool add_claim(double samples_per_s);
  void add_projection(const ProjectedStep& step);

 private:
  void add_job();
  void add_memory();
  void add_smallest_setup();
  void add_ceiling();
  void add_bandwidth();
  std::string setup_text(const Job& job) const;

  PlannedDevice device_;
  Job job_;
  FlopsPerToken flops_ = flops_per_token(job_.model.spec, job_.seq_len, job_.lora);
  std::optional<Peak> peak_ = peak_for(device_.datasheet, job_.execution.precision);
  std::optional<double> ceiling_;
  Json json_;
  Table table_;
};

}  // namespace accelbench
