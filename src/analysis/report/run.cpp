#include "analysis/report/run.hpp"

#include <ctime>

#include "analysis/optional_fields.hpp"

namespace accelbench::report {
namespace {

constexpr int64_t kMostRanks = 100'000'000;

std::optional<int64_t> read_start(const Fields& fields) {
  const std::optional<std::string> text = fields.text("started_at");
  if (!text) return std::nullopt;
  std::tm time{};
  const char* rest = strptime(text->c_str(), "%Y-%m-%dT%H:%M:%S%z", &time);
  if (rest == nullptr || *rest != '\0')
    fields.refuse("started_at", "it must be a time such as 2026-01-31T09:30:00Z");
  const int64_t offset_s = time.tm_gmtoff;
  return timegm(&time) - offset_s;
}

std::vector<RankTime> read_ranks(const Fields& throughput) {
  const Fields straggler = part_of(throughput, "straggler");
  std::vector<RankTime> ranks;
  for (const Fields& fields : throughput.objects("ranks")) {
    const int64_t rank = fields.required("rank", fields.integer("rank", 0, kMostRanks));
    const bool straggles = straggler.integer("rank", 0, kMostRanks) == rank;
    ranks.push_back({rank, fields.text("host").value_or(""), amount(fields, "step_time_s"),
                     amount(fields, "communication_share"),
                     straggles ? amount(straggler, "slower_by") : std::nullopt});
  }
  return ranks;
}

Timing read_timing(const Fields& throughput) {
  const Fields step = part_of(throughput, "step_time_s");
  Timing timing{.tflops = amount(throughput, "model_tflops_per_accelerator"),
                .mfu = amount(throughput, "mfu"),
                .median_step_s = amount(step, "p50"),
                .p99_step_s = amount(step, "p99"),
                .ranks = read_ranks(throughput)};
  const Fields shares = part_of(throughput, "phase_shares");
  for (const auto& item : shares.json().items()) {
    if (const auto share = amount(shares, item.key())) timing.phase_shares[item.key()] = *share;
  }
  return timing;
}

Footprint read_footprint(const Fields& fields) {
  const Fields memory = part_of(fields, "memory");
  return {.peak_bytes = amount(memory, "peak_bytes"),
          .model_state_bytes = amount(memory, "model_state_bytes"),
          .capacity_bytes = amount(part_of(fields, "environment"), "device_memory_bytes"),
          .checkpoints = checkpoint_times(fields)};
}

Power read_power(const Fields& telemetry) {
  return {amount(telemetry, "tokens_per_joule"), amount(telemetry, "mean_watts"),
          amount(telemetry, "limit_watts"), telemetry.number("max_celsius"),
          amount(telemetry, "throttled_share")};
}

}  // namespace

Run read_run(const Fields& fields, const std::filesystem::path& path) {
  Run run{.file = run_from_result(fields, path)};
  if (run.file.origin != Origin::ours) return run;
  run.started_s = read_start(fields);
  run.ranks = part_of(fields, "execution").integer("ranks", 1, kMostRanks).value_or(1);
  run.timing = read_timing(part_of(fields, "throughput"));
  run.footprint = read_footprint(fields);
  run.power = read_power(part_of(fields, "telemetry"));
  run.warnings = fields.texts("warnings");
  return run;
}

}  // namespace accelbench::report
