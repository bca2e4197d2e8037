// One way to get a job done: devices, their speed and their price. docs/cost.md defines each field.
#pragma once

#include <memory>

#include "analysis/cost/demand.hpp"
#include "analysis/logs/speeds.hpp"
#include "analysis/serving/workloads.hpp"
#include "job/hardware_table.hpp"

namespace accelbench {
namespace cost {

enum class PricingKind { on_demand, spot, reserved, owned };
enum class RateSource { measured, projected, stated };

/// The numbers of an offer's `pricing` and `extras`, under their keys. Those that do not apply are 0.
struct Terms {
  double hourly_cost = 0;

  double preemptions_per_hour = 0;
  double restart_minutes = 0;
  double restore_seconds = 0;
  double reacquire_minutes = 0;
  double checkpoint_seconds = 0;
  double checkpoint_interval_minutes = 0;  ///< 0 for the best

  double discount = 0;
  double term_months = 0;
  double minimum_spend = 0;
  double idle_share = 0;

  double purchase_cost = 0;
  double depreciation_years = 0;
  double resale_share = 0;
  double upkeep_per_year = 0;
  double watts = 0;
  double pue = 0;
  double cost_per_kwh = 0;

  double migration_cost = 0;
  double validation_cost = 0;
  double engineer_hours = 0;
  double engineer_hourly_cost = 0;
  double storage_gb = 0;
  double storage_cost_per_gb_month = 0;
  double egress_gb = 0;
  double egress_cost_per_gb = 0;
  double interconnect_hourly_cost = 0;
  double queue_wait_hours = 0;
  double queue_hourly_cost = 0;
  double contingency = 0;

  double restart_hours() const {
    return restart_minutes / kMinutesPerHour + restore_seconds / kSecondsPerHour;
  }
};

/// An amount of work in both units. Without a sequence length, only one of the two is known.
struct Size {
  std::optional<double> samples;
  std::optional<double> tokens;

  const std::optional<double>& in(Unit unit) const { return unit == Unit::samples ? samples : tokens; }
};

/// The tuning speed of one device. Without a sequence length, only one of the two rates is known.
struct Rate {
  RateSource source = RateSource::stated;
  std::string file;  ///< empty for a stated rate
  std::optional<double> samples_per_s;
  std::optional<double> tokens_per_s;
  std::optional<Interval> spread;  ///< the interval of the rate in the job's unit, as factors of it
  std::optional<double> ceiling_samples_per_s;
  std::optional<int64_t> devices;                  ///< that it was measured or projected on
  std::optional<int64_t> row;                      ///< among the candidates of a searched plan, from 1
  bool is_assumed = false;                         ///< from an MFU, so that it has no noise
  std::optional<double> quoted_hours, quoted_mfu;  ///< that a stated rate was worked out from

  const std::optional<double>& per_s(Unit unit) const {
    return unit == Unit::samples ? samples_per_s : tokens_per_s;
  }
  bool is_above_ceiling() const { return ceiling_samples_per_s && samples_per_s > ceiling_samples_per_s; }
  /// At the number of tokens to a sample that this rate implies.
  Size size_of(const Volume& volume) const {
    const auto in = [&](Unit wanted) -> std::optional<double> {
      if (!per_s(wanted)) return std::nullopt;
      return volume.amount * (*per_s(wanted) / *per_s(volume.unit));
    };
    return {in(Unit::samples), in(Unit::tokens)};
  }
};

/// The point at which an offer serves.
struct ServingRate {
  std::string file;
  serving::Point point;
  std::shared_ptr<const std::vector<serving::Point>>
      choices;  ///< all of its workload, whatever their latency
};

struct Offer {
  std::string name;
  std::string accelerator;  ///< empty if unknown
  std::optional<Precision> precision;
  Rate rate;  ///< empty if nothing is tuned
  std::optional<ServingRate> serving;
  int64_t devices = 1;
  int64_t devices_per_node = 1;
  double scaling_efficiency = 1;
  PricingKind pricing = PricingKind::on_demand;
  Terms terms;
  bool shares_term = false;  ///< other work fills reserved or owned devices, but for `idle_share`

  std::shared_ptr<const recorded::Result> result;  ///< null for a rate that is stated, or is from a log
  const SpeedMeasure* logged_measure = nullptr;
  double real_share = 1;               ///< of the tokens of the result's samples; the rest was padding
  std::optional<Peak> peak;            ///< for a rate that was not measured
  std::optional<double> memory_bytes;  ///< of one accelerator
  bool has_other_layout = false;       ///< a plan for another stack, whose state is not our engine's

  /// Empty if unknown. A recording's may be one that our engine lacks, such as fp16.
  std::string precision_name() const {
    return result ? result->precision() : precision ? name_of(*precision) : "";
  }
  int64_t in_whole_nodes(int64_t count) const {
    return (count + devices_per_node - 1) / devices_per_node * devices_per_node;
  }
  int64_t billed_devices() const { return in_whole_nodes(devices); }
};

}  // namespace cost

template <>
inline constexpr auto kNames<cost::PricingKind> = std::array{"on_demand", "spot", "reserved", "owned"};
template <>
inline constexpr auto kNames<cost::RateSource> = std::array{"measured", "projected", "stated"};

}  // namespace accelbench
