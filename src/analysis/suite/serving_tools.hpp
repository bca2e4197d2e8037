// The commands that drive vLLM and llama-bench, and what shows that a run was the one asked for.
#pragma once

#include "analysis/suite/processes.hpp"
#include "analysis/suite/serving_job.hpp"

namespace accelbench::suite {

/// Each throws BadInput for a flag that would falsify a figure, or open a socket to the network.
void check_vllm_job(const ServingJob& job);
void check_llama_job(const ServingJob& job);

/// How a client finds the server that was started for it, and no other. A dry run shows the defaults.
struct Endpoint {
  std::string port = "PORT";
  std::string served_name = "NAME";
  std::string api_key;
};

/// Each leaves the tool's JSON in `output`.
Program vllm_program(const Entry& entry, const ServingJob& job, const std::filesystem::path& output,
                     const Endpoint& endpoint);
Program llama_program(const Entry& entry, const ServingJob& job, const std::filesystem::path& output);

/// What vLLM's engine said of itself when it started.
struct VllmEngine {
  std::string precision;  ///< empty if it did not say
  bool is_on_cpu = false;
};

/// Throws RunFailed unless the log shows the precision that the job asked for.
VllmEngine read_vllm_engine(const ServingJob& job, std::string_view log);

}  // namespace accelbench::suite
