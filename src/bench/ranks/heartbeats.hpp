// What each rank posts to show that it lives, and what two readings of that say about a job that has stopped.
#pragma once

#include <cstdint>

#include "bench/ranks/shared_store.hpp"

namespace accelbench {

struct Heartbeat {
  int64_t count = 0;
  int64_t meetings = 0;
  std::string host;
};

std::string heartbeat_key(int64_t rank);
std::vector<Heartbeat> read_heartbeats(SharedStore& store, int64_t ranks);

/// Names the ranks that fell silent between the readings, or else those that lag.
std::string diagnosis(const std::vector<Heartbeat>& before, const std::vector<Heartbeat>& after,
                      const std::string& symptom);

}  // namespace accelbench
