// The config and the output of the Python cost script, which prices an H100 against an MI300X.
#pragma once

#include "analysis/cost/config_object.hpp"

namespace accelbench::cost {

/// The keys from which the script makes its two offers.
std::vector<std::string> script_offer_keys();

/// The script's offers and job size, as a config with `offers` gives them.
Json convert_script_config(const ConfigObject& script);

/// The keys of the rates that were left at the script's examples.
std::vector<std::string> example_rates(const std::vector<Assumption>& assumed);

Json script_output(const OfferCost& h100, const OfferCost& mi300x);

}  // namespace accelbench::cost
