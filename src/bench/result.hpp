// One run of `throughput` or `convergence` while it goes on, and the result that it leaves.
#pragma once

#include "accelbench/hardware.hpp"
#include "bench/profile.hpp"
#include "bench/run_record.hpp"
#include "bench/telemetry.hpp"
#include "bench/throughput.hpp"
#include "result/result_file.hpp"
#include "util/table.hpp"

namespace accelbench {

using recorded::Benchmark;

struct TrainingRun {
  Benchmark benchmark;
  Job job;
  std::string accelerator;
  DeviceInfo device;
  std::string libtorch_version;
  InputDigests digests;
  int64_t held_out_samples = 0;
  std::string held_out_digest;
  std::string label;
  std::string started_at;
  std::string command;
  std::vector<recorded::DeviceIdentity> devices;
  RunRecord record;
  EngineFacts engine;
  std::optional<Throughput> throughput;
  std::optional<recorded::BurnIn> burn_in;
  std::optional<Telemetry> telemetry;
  std::vector<OperationSpan> spans;
  std::optional<Profile> profile;
  bool has_checkpoints = false;
  Warnings warnings;

  std::optional<double> tokens_per_joule() const;
};

class Ranks;
/// Of every rank, in their order. All ranks call it.
std::vector<recorded::DeviceIdentity> identify_devices(const DeviceInfo& device, Ranks& ranks);
/// Adds the other ranks' times and warnings, and takes the largest peak of memory. All ranks call it.
void pool_findings(TrainingRun& training, Ranks& ranks);

recorded::Result result_of(const TrainingRun& run);
/// `python` has the versions of a Python stack, or is null.
Json environment_json(const DeviceInfo& device, const std::string& libtorch_version, const Json& python);

std::string result_table(const recorded::Result& result, const Job& job);
/// With these rows on what was trained.
std::string result_table(const recorded::Result& result, const Table& setup);

}  // namespace accelbench
