// From timed replicates to rates.
#pragma once

#include <optional>
#include <vector>

#include "bench/ranks/rank_times.hpp"
#include "bench/run_record.hpp"
#include "job/hardware_table.hpp"
#include "util/log.hpp"

namespace accelbench {

using recorded::Throughput;

/// The rates of the replicate with the median tokens/s, with only this rank's times. Nothing if the run
/// diverged or failed, or no replicate is whole. Warns of what makes the figure doubtful.
std::optional<Throughput> measure_throughput(const Job& job, const RunRecord& record,
                                             const std::optional<Peak>& peak, Warnings& warnings,
                                             std::optional<double> cpu_wait_share = {});

/// Sets the percentiles and the intervals, from the rates and the step times.
void summarise_step_times(Throughput& rates);
void set_mfu(Throughput& rates, const std::optional<Peak>& peak, Warnings& warnings);

/// How the speed of the last quarter of the timed steps differs from that of the first. Warns of a fall.
recorded::BurnIn measure_burn_in(const RunRecord& record, const Throughput& rates, Warnings& warnings);

/// Over the timed steps. Nothing for a replayed graph, whose phases cannot be timed.
std::optional<RankTime> own_time(const RunRecord& record);
/// Sets the times of the ranks, the straggler, and the shares of the phases. There is at least one rank.
void set_rank_times(Throughput& rates, const std::vector<RankTime>& ranks);

}  // namespace accelbench
