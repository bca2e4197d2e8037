// Offers as a config gives them, before they are held against the job.
#pragma once

#include <optional>

#include "analysis/cost/config_object.hpp"
#include "analysis/cost/offer.hpp"
#include "analysis/cost/rate_file.hpp"
#include "job/hardware_table.hpp"

namespace accelbench::cost {

struct OfferEntry {
  Offer offer;
  std::optional<RateFile> file;
  std::optional<Peak> peak;            ///< for a rate that was not measured
  std::optional<double> memory_bytes;  ///< of one accelerator
};

/// One item of `offers`.
OfferEntry read_offer(const ConfigObject& config, Unit unit, const HardwareTable& hardware);

}  // namespace accelbench::cost
