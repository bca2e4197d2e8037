// Holding offers against the job: its padding, the devices' peak and their memory.
#include <cmath>

#include "analysis/cost/config.hpp"
#include "analysis/plan/plan.hpp"
#include "job/parameters.hpp"
#include "result/comparable.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

constexpr double kNotablePadding = 0.01;

bool skips_padding(const Offer& offer) {
  return offer.result && offer.result->execution.is_on("skips_padding");
}

/// The share of a sample that is real tokens. It is the data's and not a device's, so runs that happened to
/// draw different samples take their mean. Nothing if runs on different data disagree.
std::optional<double> common_real_share(const std::vector<Offer>& offers, Unit unit) {
  std::vector<double> shares;
  const Offer* first = nullptr;
  const auto data_of = [](const Offer& offer) {
    return comparable_key(*offer.result, recorded::Purpose::learning).fields.value("data", Json());
  };
  for (const Offer& offer : offers) {
    if (offer.rate.source != RateSource::measured || !offer.result) continue;
    if (first == nullptr) first = &offer;
    shares.push_back(offer.real_share);
    if (data_of(offer) == data_of(*first) ||
        std::abs(offer.real_share - first->real_share) <= kNotablePadding)
      continue;
    const bool pays_for_padding = std::ranges::none_of(offers, skips_padding);
    if (unit == Unit::samples && pays_for_padding) return std::nullopt;
    throw BadInput(
        fmt::format("not comparable: {} and {} ran on different data, with {} and {} of padding. Measure "
                    "both on the job's data{}",
                    first->rate.file, offer.rate.file, percent(1 - first->real_share, 1),
                    percent(1 - offer.real_share, 1), pays_for_padding ? ", or give training_samples" : ""));
  }
  return shares.empty() ? 1 : mean(shares);
}

/// The model must fit the devices, however it is sharded.
void require_room(const Offer& offer, const Workload& workload) {
  if (!workload.model || !offer.memory_bytes || (offer.result && has_foreign_model(*offer.result))) return;
  if (offer.has_other_layout) {
    if (offer.devices >= offer.rate.devices) return;
    throw BadInput(fmt::format("the layout of the offer {} was planned for {} devices; plan it again for {}",
                               in_quotes(offer.name), *offer.rate.devices, offer.devices));
  }
  // A stated rate may come from a stack that keeps no fp32 weights.
  const bool is_known = offer.result || offer.precision == Precision::fp32;
  const Precision precision = is_known && offer.precision ? *offer.precision : Precision::bf16_pure;
  // Weights, gradients and both moments; with LoRA, only the frozen weights.
  const double state =
      static_cast<double>(parameter_count(workload.model->spec)) *
      static_cast<double>(workload.lora ? compute_bytes(precision) : 4 * state_bytes(precision));
  // A file's own number of devices held its activations. Fewer must hold them beside larger shards.
  const auto [peak, own_state] =
      offer.result && offer.devices < offer.rate.devices ? offer.result->memory : recorded::Memory();
  const double working = peak && own_state ? std::max(*peak - *own_state, 0.0) : 0;
  const double needed = state / static_cast<double>(offer.devices) + working;
  if (needed <= *offer.memory_bytes) return;
  throw BadInput(
      fmt::format("{} does not fit the offer {}: on {} x {} it needs at least {} of each device, which has "
                  "{}. Give the offer more devices; `plan` says how many",
                  workload.model->label(), in_quotes(offer.name), offer.devices, offer.accelerator,
                  human_bytes(needed), human_bytes(*offer.memory_bytes)));
}

std::vector<std::string> warnings_about(const Offer& offer, const Workload& workload) {
  const Rate& rate = offer.rate;
  std::vector<std::string> warnings = offer.result ? offer.result->warnings : std::vector<std::string>();
  if (rate.is_above_ceiling()) {
    warnings.push_back(fmt::format(
        "its {} {} samples/s is above the ceiling of {} for {} at {} tokens and the {} peak",
        name_of(rate.source), human_rate(*rate.samples_per_s), human_rate(*rate.ceiling_samples_per_s),
        workload.model->label(), *workload.seq_len, offer.peak->format));
  }
  if (const SpeedMeasure* measure = offer.logged_measure) {
    warnings.push_back(fmt::format(
        "its rate is {}, which {}. Nothing checks that the log is of the job's model and length",
        measure->name,
        measure->is_of_whole_run ? "includes warm-up, evaluations and saves, and counts padding"
                                 : "leaves out warm-up, evaluations and saves, and may count padding"));
  } else if (!offer.result) {
    const char* unchecked = workload.model ? ", and has no known peak to be held against"
                                           : "; name the model to hold it against the ceiling";
    warnings.push_back(
        fmt::format("its rate is stated, not measured{}", rate.ceiling_samples_per_s ? "" : unchecked));
    return warnings;
  }
  if (rate.devices && offer.devices != rate.devices) {
    warnings.push_back(fmt::format("its rate was {} on {} and is priced on {} devices, each at {} of it",
                                   name_of(rate.source), *rate.devices, offer.devices,
                                   percent(offer.scaling_efficiency, 1)));
  }
  if (offer.result && offer.devices < rate.devices && has_foreign_model(*offer.result))
    warnings.emplace_back("its model has no memory plan here, so it may not fit on fewer devices");
  const double padding = 1 - offer.real_share;
  if (padding > kNotablePadding && skips_padding(offer)) {
    warnings.push_back(
        fmt::format("its samples had {:.0f} tokens on average, and the job's are taken to be like them",
                    offer.real_share * *offer.result->workload.number("seq_len")));
  } else if (padding > kNotablePadding) {
    warnings.push_back(percent(padding, 1) + " of its samples was padding, which its tokens leave out");
  }
  return warnings;
}

}  // namespace

void fit_offers_to_job(CostConfig& config) {
  const std::optional<ModelSource>& model = config.workload.model;
  const std::optional<int64_t>& seq_len = config.workload.seq_len;
  const std::optional<double> common = common_real_share(config.offers, config.demand.run.unit);
  for (Offer& offer : config.offers) {
    Rate& rate = offer.rate;
    const double real_share = common.value_or(offer.real_share);
    if (model && offer.peak && !skips_padding(offer))
      rate.ceiling_samples_per_s = ceiling_samples_per_s(
          *offer.peak, flops_per_token(model->spec, *seq_len, config.workload.lora), *seq_len);
    if (rate.quoted_mfu) {
      if (!model)
        throw BadInput(fmt::format("the MFU of {} gives no speed without a model", in_quotes(offer.name)));
      rate.samples_per_s = *rate.quoted_mfu * *rate.ceiling_samples_per_s;
    }
    // The rate that belongs to a device is that of samples if it computes their padding, and else of tokens.
    if (seq_len && rate.samples_per_s && !skips_padding(offer)) {
      rate.tokens_per_s = *rate.samples_per_s * static_cast<double>(*seq_len) * real_share;
    } else if (seq_len) {
      rate.samples_per_s = *rate.tokens_per_s / (static_cast<double>(*seq_len) * real_share);
    }
    if (!rate.per_s(config.demand.run.unit)) {
      throw BadInput(fmt::format("the job is in {} and the rate of {} is not; give seq_len to convert it",
                                 name_of(config.demand.run.unit), in_quotes(offer.name)));
    }
    require_room(offer, config.workload);
    for (const std::string& warning : warnings_about(offer, config.workload))
      config.warnings.push_back(fmt::format("{}: {}", offer.name, warning));
  }
}

}  // namespace accelbench::cost
