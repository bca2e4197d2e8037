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

std::span<const StepRecord> timed_steps(const RunRecord& record) {
  const RunPlan& plan = record.plan;
  return std::span(record.steps)
      .subspan(plan.untimed_steps, record.replicate_seconds.size() * plan.steps_per_replicate);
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
  const std::vector<double> even_times = result.even_step_times_s();
  const std::span times(even_times);
  const size_t opening = std::clamp<size_t>(times.size() / 4, 1, 5);
  const double drift =
      times.size() > opening ? mean(times.first(opening)) / median(times.subspan(opening)) - 1 : 0;
  if (plan.warmup_steps() == 0) {
    warnings.add("there was no warm-up, so the timed steps include set-up; raise --warmup");
  } else if (std::abs(drift) > kUnsettledDrift) {
    warnings.add(
        fmt::format("warm-up had not settled: the first timed steps took {} {} than the rest; raise --warmup",
                    percent(std::abs(drift), 0), drift > 0 ? "longer" : "less time"));
  }
  const bool skips_padding = !result.step_tokens.empty();
  const auto [slowest, fastest] =
      std::ranges::minmax(skips_padding ? result.replicates.tokens_per_s : result.replicates.samples_per_s);
  const double spread = (fastest - slowest) / (skips_padding ? result.tokens_per_s : result.samples_per_s);
  // Among a burn-in's many replicates, some two always differ.
  if (spread > kReplicateSpread && plan.duration_s == 0) {
    warnings.add(fmt::format(
        "the replicates disagree by {}: look for other work or throttling on this machine, or raise --steps",
        percent(spread, 1)));
  }
}

}  // namespace

void summarise_step_times(Throughput& rates) {
  const auto at = [&](double fraction) { return percentile(rates.step_times_s, fraction); };
  rates.step_time_s = {at(0), at(0.5), at(0.9), at(0.99), at(1)};
  if (const std::optional<RateNoise> noise = rates.noise())
    rates.intervals = {kConfidence, rates.interval(recorded::Counted::samples),
                       noise->interval_around(rates.tokens_per_s)};
}

void set_mfu(Throughput& rates, const std::optional<Peak>& peak, Warnings& warnings) {
  if (!peak || !rates.tflops) return;
  if (*rates.tflops > peak->tflops) {
    return warnings.add(
        "MFU would be over 100%, so none is given: the peak in the hardware table is not this device's");
  }
  rates.peak = peak;
  rates.mfu = *rates.tflops / peak->tflops;
}

recorded::BurnIn measure_burn_in(const RunRecord& record, const Throughput& rates, Warnings& warnings) {
  constexpr double kNotableDrift = 0.02;
  recorded::BurnIn burn_in{
      std::accumulate(record.replicate_seconds.begin(), record.replicate_seconds.end(), 0.0)};
  const std::vector<double> even_times = rates.even_step_times_s();
  const std::span times(even_times);
  const size_t quarter = times.size() / 4;
  if (quarter == 0) return burn_in;
  const auto rate_of = [](std::span<const double> steps) {
    return std::array{MeasuredRate{1 / mean(steps), step_noise(steps, 0)}};
  };
  const MeasuredRate ratio = rate_ratio(rate_of(times.first(quarter)), rate_of(times.last(quarter)));
  burn_in.speed_drift = ratio.rate - 1;
  if (!ratio.noise) return burn_in;
  const auto [low, high] = ratio.noise->interval_around(ratio.rate);
  burn_in.drift_interval = {low - 1, high - 1};
  if (high < 1 && ratio.rate < 1 - kNotableDrift) {
    warnings.add(fmt::format("the speed fell by {} during the burn-in; look for heat or a power limit",
                             percent(1 - ratio.rate, 1)));
  }
  return burn_in;
}

std::optional<RankTime> own_time(const RunRecord& record) {
  const std::span<const StepRecord> steps = timed_steps(record);
  RankTime time{host_name(), {}};
  for (const StepRecord& step : steps) {
    if (!step.phases) return std::nullopt;
    std::ranges::transform(time.phases, *step.phases, time.phases.begin(), std::plus());
    time.flops += step.own_flops.value_or(0);
  }
  for (double& sum : time.phases) sum /= static_cast<double>(steps.size());
  return time;
}

void set_rank_times(Throughput& rates, const std::vector<RankTime>& ranks) {
  PhaseSeconds sums{};
  rates.ranks.clear();
  for (const RankTime& time : ranks) {
    std::ranges::transform(sums, time.phases, sums.begin(), std::plus());
    rates.ranks.push_back({std::ssize(rates.ranks), time.host, time.step_s(), time.working_s(),
                           time.waiting_s() / time.step_s()});
  }
  const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
  for (size_t phase = 0; phase < sums.size(); ++phase)
    rates.phase_shares[kNames<Phase>[phase]] = sums[phase] / total;
  rates.straggler = find_straggler(ranks);
}

std::optional<Throughput> measure_throughput(const Job& job, const RunRecord& record,
                                             const std::optional<Peak>& peak, Warnings& warnings,
                                             std::optional<double> cpu_wait_share) {
  const bool is_sound = record.status == Status::complete || record.status == Status::interrupted;
  if (!is_sound || record.replicate_seconds.empty()) return std::nullopt;
  const RunPlan& plan = record.plan;
  const auto ranks = static_cast<double>(job.topology.ranks);
  const std::span<const StepRecord> timed = timed_steps(record);

  Throughput result{.flops_convention = "causal",
                    .cpu_wait_share = cpu_wait_share,
                    .warmup_steps = plan.warmup_steps(),
                    .steps_per_replicate = plan.steps_per_replicate};
  if (const std::optional<RankTime> own = own_time(record)) set_rank_times(result, {*own});
  double timed_tokens = 0;
  std::vector<double> causal_rates;
  std::vector<double> full_rates;
  for (size_t replicate = 0; replicate < record.replicate_seconds.size(); ++replicate) {
    BatchCounts sum;
    for (const StepRecord& step :
         timed.subspan(replicate * plan.steps_per_replicate, plan.steps_per_replicate)) {
      sum += step.counts;
      result.step_times_s.push_back(step.seconds);
      if (step.own_flops)
        result.step_tokens.push_back(std::max(static_cast<double>(step.counts.real_tokens), 1.0));
    }
    const double device_seconds = record.replicate_seconds[replicate] * ranks;
    timed_tokens += static_cast<double>(sum.real_tokens) / ranks;
    result.replicates.samples_per_s.push_back(
        static_cast<double>(plan.steps_per_replicate * job.global_batch()) / device_seconds);
    result.replicates.tokens_per_s.push_back(static_cast<double>(sum.real_tokens) / device_seconds);
    causal_rates.push_back(sum.causal_flops / device_seconds);
    full_rates.push_back(sum.full_flops / device_seconds);
  }
  const auto headline = [&](const std::vector<double>& rates) {
    return at_median_of(result.replicates.tokens_per_s, rates);
  };
  result.samples_per_s = headline(result.replicates.samples_per_s);
  result.tokens_per_s = headline(result.replicates.tokens_per_s);
  result.total_samples_per_s = result.samples_per_s * ranks;
  result.total_tokens_per_s = result.tokens_per_s * ranks;
  if (!job.model.foreign) {
    result.tflops = headline(causal_rates) / 1e12;
    result.full_tflops = headline(full_rates) / 1e12;
  }
  const int64_t positions = std::ssize(timed) * job.rank_batch() * job.seq_len;
  result.padding_share = 1 - timed_tokens / static_cast<double>(positions);
  if (result.padding_share < 1e-12) result.padding_share = 0;
  summarise_step_times(result);
  warn_of_noise(result, plan, warnings);
  set_mfu(result, peak, warnings);
  return result;
}

}  // namespace accelbench
