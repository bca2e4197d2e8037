// The part of a plan that gives its projected speed.
#include "analysis/plan/plan.hpp"
#include "result/result_file.hpp"
#include "util/text.hpp"

namespace accelbench {

void Plan::add_projection(const ProjectedStep& step) {
  const StepTime& time = step.time;
  const auto devices = static_cast<double>(planned_.devices());
  const double samples_per_s = static_cast<double>(job_.global_batch()) / devices / time.seconds;
  const double tokens_per_s = samples_per_s * static_cast<double>(job_.seq_len);
  const std::optional<double> mfu = ceiling_ ? std::optional(samples_per_s / *ceiling_) : std::nullopt;
  json_["projection"] = {{"samples_per_sec_per_accelerator", samples_per_s},
                         {"tokens_per_sec_per_accelerator", tokens_per_s},
                         {"tokens_per_sec", tokens_per_s * devices},
                         {"interval", Json()},
                         {"step_time_s", time.seconds},
                         {"step_time_without_overlap_s", time.without_overlap},
                         {"communication_share", time.waiting / time.seconds},
                         {"bubble_share", time.bubble / time.seconds},
                         {"assumed_mfu", or_null(step.assumed_mfu)},
                         {"mfu", or_null(mfu)},
                         {"network", Json()},
                         {"assumptions", step.assumptions},
                         {"warnings", step.warnings}};
  table_.add();
  table_.add({"PROJECTED, not measured",
              fmt::format("{} tokens/s and {} samples/s per accelerator{}", human_rate(tokens_per_s),
                          human_rate(samples_per_s), mfu ? ", an MFU of " + percent(*mfu, 1) : "")});
  if (const std::optional<Interval>& spread = step.spread) {
    const Interval tokens{tokens_per_s * spread->low, tokens_per_s * spread->high};
    const Interval samples{samples_per_s * spread->low, samples_per_s * spread->high};
    json_["projection"]["interval"] = {{"samples_per_sec_per_accelerator", interval_json(samples)},
                                       {"tokens_per_sec_per_accelerator", interval_json(tokens)}};
    table_.add({"  With the slices' noise",
                fmt::format("{} to {} tokens/s", human_rate(tokens.low), human_rate(tokens.high))});
  }
  const std::string serial = fmt::format("; {} if nothing overlaps", human_duration(time.without_overlap));
  table_.add({"  Step time", human_duration(time.seconds) + (devices > 1 ? serial : "")});
  if (devices > 1)
    table_.add({"  Waiting for transfers", percent(time.waiting / time.seconds, 1) + " of it"});
  if (time.bubble > 0) table_.add({"  Pipeline bubble", percent(time.bubble / time.seconds, 1) + " of it"});
  if (step.network) add_faster_network(*step.network, time.seconds);
  for (const std::string& assumption : step.assumptions) table_.add({"  Assumes that", assumption});
  for (const std::string& warning : step.warnings) table_.add({"  Warning", warning});
  if (json_["fits"] == false)
    table_.add({"  Warning", "this set-up does not fit, so it cannot reach that speed"});
}

void Plan::add_faster_network(const FasterNetwork& network, double seconds) {
  json_["projection"]["network"] = {{"name", network.given.name()},
                                    {"doubled_step_time_s", network.doubled_seconds},
                                    {"unlimited_step_time_s", network.unlimited_seconds}};
  table_.add({"  Faster adapters",
              fmt::format("{} would save {} of the time, and unlimited bandwidth {}", network.doubled.name(),
                          percent(1 - network.doubled_seconds / seconds, 1),
                          percent(1 - network.unlimited_seconds / seconds, 1))});
}

}  // namespace accelbench
