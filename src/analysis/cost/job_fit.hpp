// Holding offers against the job: its padding, the devices' peak and their memory.
#pragma once

#include <vector>

#include "analysis/cost/config.hpp"
#include "analysis/cost/offer_config.hpp"

namespace accelbench::cost {

/// Gives each rate both units, at one number of tokens to a sample, and one that was not measured its
/// ceiling. Throws BadInput if the rates cannot be put in the job's unit.
void fit_rates_to_job(std::vector<OfferEntry>& entries, const CostConfig& config);

/// Throws BadInput if the model cannot fit the offer's devices, however it is sharded.
void require_room(const OfferEntry& entry, const Workload& workload);

}  // namespace accelbench::cost
