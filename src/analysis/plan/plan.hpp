// What a job needs of its devices and how fast it could go, as JSON and as a table.
#pragma once

#include "analysis/plan/projection.hpp"
#include "job/fitting.hpp"
#include "job/flops.hpp"
#include "job/hardware_table.hpp"
#include "util/table.hpp"

namespace accelbench {

inline constexpr std::string_view kPlanSchema = "accelbench.plan/1";
inline constexpr std::string_view kOtherStackNote =
    "our engine cannot run it; its memory and traffic are arithmetic for a stack such as Megatron or "
    "torchtitan";

/// The rate of one accelerator that does nothing but the model's GEMMs and attention, at its peak.
double ceiling_samples_per_s(const Peak& peak, const FlopsPerToken& flops, int64_t seq_len);

/// Where the counts depart from the model's config, and why our engine cannot train it.
std::vector<std::string> notes_on(const ModelSpec& model);

class Plan {
 public:
  Plan(PlannedDevice device, PlannedJob planned);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  const Json& json() const { return json_; }
  std::string text() const { return table_.text(); }

  /// Whether the rate is possible. Throws BadInput if the device has no known peak.
  bool add_claim(double samples_per_s);
  void add_projection(const ProjectedStep& step);

 private:
  void add_job();
  void add_memory(const PipelineStages& stages);
  void add_smallest_setup();
  void add_ceiling();
  void add_traffic(const PipelineStages& stages);
  void add_bandwidth();
  void add_faster_network(const FasterNetwork& network, double seconds);
  std::string setup_text(const PlannedJob& planned) const;

  PlannedDevice device_;
  PlannedJob planned_;
  const Job& job_ = planned_.job;
  FlopsPerToken flops_ = flops_per_token(job_.model.spec, job_.seq_len, job_.lora);
  std::optional<Peak> peak_ = peak_for(device_.datasheet, job_.execution.precision);
  std::optional<double> ceiling_;
  Json json_;
  Table table_;
};

}  // namespace accelbench
