#include "bench/throughput.hpp"

#include <algorithm>
#include <numeric>

#include "result/rate_noise.hpp"
#include "util/host.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

constexpr double kUnsettledDrift = 0.15;
constexpr double kReplicateSpread = 0.05;

std::vector<RankTime> own_time(std::span<const StepRecord> steps) {
  RankTime time{host_name(), {}};
  for (const StepRecord& step : steps) {
    if (!step.phases) return {};
    std::ranges::transform(time.phases, *step.phases, time.phases.begin(), std::plus());
  }
  for (double& sum : time.phases) sum /= static_cast<double>(steps.size());
  return {time};
}

/// What `values` holds for the replicate with the median key, or the mean for the middle two.
double at_median_of(const std::vector<double>& keys, const std::vector<double>& values) {
  std::vector<size_t> order(keys.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_sort(order, {}, [&](size_t replicate) { return keys[replicate]; });
  return std::midpoint(values[order[(order.size() - 1) / 2]], values[order[order.size() / 2]]);
}

/// The interval already allows for these. They say how to narrow it.
void warn_of_noise(const Throughput& result, const RunPlan& plan, Warnings& warnings) {
  const std::span<const double> times = result.step_seconds;
  const size_t opening = std::clamp<size_t>(times.size() / 4, 1, 5);
  const double drift =
      times.size() > opening ? mean(times.first(opening)) / median(times.subspan(opening)) - 1 : 0;
  if (plan.warmup_steps() == 0) {
    warnings.add("there was no warm-up, so the timed steps include set-up; raise --warmup");
  } else if (std::abs(drift) > kUnsettledDrift) {
    warnings.add(
        fmt::format("warm-up had not settled: the first timed steps took {}{} than the rest; raise --warmup",
                    percent(std::abs(drift), 0), drift > 0 ? " longer" : " less time"));
  }
  const auto [slowest, fastest] = std::ranges::minmax(result.replicate_samples_per_s);
  const double spread = (fastest - slowest) / result.samples_per_s;
  if (spread > kReplicateSpread) {
    warnings.add(fmt::format(
        "the replicates disagree by {}: look for other work or throttling on this machine, or raise --steps",
        percent(spread, 1)));
  }
}

}  // namespace

std::optional<Interval> Throughput::interval_around(double rate) const {
  const std::optional<RateNoise> noise = step_noise(step_seconds, cpu_wait_share.value_or(0));
  return noise ? std::optional(noise->interval_around(rate)) : std::nullopt;
}

std::optional<PhaseSeconds> Throughput::phase_shares() const {
  if (ranks.empty()) return std::nullopt;
  PhaseSeconds sums{};
  for (const RankTime& rank : ranks) std::ranges::transform(sums, rank.phases, sums.begin(), std::plus());
  const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
  for (double& sum : sums) sum /= total;
  return sums;
}

std::optional<Throughput> measure_throughput(const Job& job, const RunRecord& record,
                                             const std::optional<Peak>& peak, Warnings& warnings) {
  const bool is_sound = record.status == RunStatus::complete || record.status == RunStatus::interrupted;
  if (!is_sound || record.replicate_seconds.empty()) return std::nullopt;
  const RunPlan& plan = record.plan;
  const auto ranks = static_cast<double>(job.topology.ranks);
  const auto timed =
      std::span(record.steps)
          .subspan(plan.untimed_steps, record.replicate_seconds.size() * plan.steps_per_replicate);

  Throughput result{.peak = peak, .ranks = own_time(timed)};
  std::vector<double> causal_rates;
  std::vector<double> full_rates;
  for (size_t replicate = 0; replicate < record.replicate_seconds.size(); ++replicate) {
    BatchCounts sum;
    for (const StepRecord& step :
         timed.subspan(replicate * plan.steps_per_replicate, plan.steps_per_replicate)) {
      sum.real_tokens += step.counts.real_tokens;
      sum.causal_flops += step.counts.causal_flops;
      sum.full_flops += step.counts.full_flops;
      result.step_seconds.push_back(step.seconds);
    }
    const double device_seconds = record.replicate_seconds[replicate] * ranks;
    result.timed_tokens += static_cast<double>(sum.real_tokens) / ranks;
    result.replicate_samples_per_s.push_back(
        static_cast<double>(plan.steps_per_replicate * job.global_batch()) / device_seconds);
    result.replicate_tokens_per_s.push_back(static_cast<double>(sum.real_tokens) / device_seconds);
    causal_rates.push_back(sum.causal_flops / device_seconds);
    full_rates.push_back(sum.full_flops / device_seconds);
  }
  const auto headline = [&](const std::vector<double>& rates) {
    return at_median_of(result.replicate_tokens_per_s, rates);
  };
  result.samples_per_s = headline(result.replicate_samples_per_s);
  result.tokens_per_s = headline(result.replicate_tokens_per_s);
  result.causal_tflops = headline(causal_rates) / 1e12;
  result.full_tflops = headline(full_rates) / 1e12;
  const int64_t positions = std::ssize(timed) * job.rank_batch() * job.seq_len;
  result.padding_share = 1 - result.timed_tokens / static_cast<double>(positions);
  if (result.padding_share < 1e-12) result.padding_share = 0;
  warn_of_noise(result, plan, warnings);
  if (result.mfu().value_or(0) > 1) {
    result.peak.reset();
    warnings.add(
        "MFU would be over 100%, so none is given: the peak in the hardware table is not this device's");
  }
  return result;
}

}  // namespace accelbench
