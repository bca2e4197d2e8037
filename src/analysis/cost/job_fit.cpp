#include "analysis/cost/job_fit.hpp"

#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/plan/plan.hpp"
#include "job/parameters.hpp"
#include "result/comparable.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

/// The share of a sample that is real tokens. It is the data's and not a device's, so runs that happened to
/// draw different samples take their mean. Nothing if runs on different data disagree.
std::optional<double> common_real_share(const std::vector<OfferEntry>& entries, Unit unit) {
  std::vector<double> shares;
  const RateFile* first = nullptr;
  const auto data_of = [](const RateFile& file) {
    return comparable_key(file.result, recorded::Purpose::learning).fields.value("data", Json());
  };
  for (const OfferEntry& entry : entries) {
    if (entry.offer.rate.source != RateSource::measured) continue;
    const RateFile& file = *entry.file;
    if (first == nullptr) first = &file;
    shares.push_back(file.real_share);
    if (data_of(file) == data_of(*first) || std::abs(file.real_share - first->real_share) <= kNotablePadding)
      continue;
    if (unit == Unit::samples) return std::nullopt;
    throw BadInput(
        fmt::format("not comparable: {} and {} ran on different data, with {} and {} of padding. Measure "
                    "both on the job's data, or give training_samples",
                    first->rate.file, file.rate.file, percent(1 - first->real_share, 1),
                    percent(1 - file.real_share, 1)));
  }
  return shares.empty() ? 1 : mean(shares);
}

}  // namespace

void fit_rates_to_job(std::vector<OfferEntry>& entries, const CostConfig& config) {
  const auto& [model, seq_len, lora] = config.workload;
  const std::optional<double> common = common_real_share(entries, config.volume.unit);
  for (OfferEntry& entry : entries) {
    Rate& rate = entry.offer.rate;
    const double real_share = common.value_or(entry.file ? entry.file->real_share : 1);
    // A step takes as long with padding as without, so it is the rate of samples that belongs to a device.
    if (seq_len && rate.samples_per_s) {
      rate.tokens_per_s = *rate.samples_per_s * static_cast<double>(*seq_len) * real_share;
    } else if (seq_len) {
      rate.samples_per_s = *rate.tokens_per_s / (static_cast<double>(*seq_len) * real_share);
    }
    if (!rate.per_s(config.volume.unit)) {
      throw BadInput(fmt::format("the job is in {} and the rate of {} is not; give seq_len to convert it",
                                 name_of(config.volume.unit), in_quotes(entry.offer.name)));
    }
    if (model && entry.peak)
      rate.ceiling_samples_per_s =
          ceiling_samples_per_s(*entry.peak, flops_per_token(model->spec, *seq_len, lora), *seq_len);
  }
}

void require_room(const OfferEntry& entry, const Workload& workload) {
  if (!workload.model || !entry.memory_bytes) return;
  const Offer& offer = entry.offer;
  // A stated rate may come from a stack that keeps no fp32 weights.
  const Precision leanest =
      offer.precision == name_of(Precision::fp32) ? Precision::fp32 : Precision::bf16_pure;
  const Precision precision = entry.file ? entry.file->precision().value_or(leanest) : leanest;
  // Weights, gradients and both moments; with LoRA, only the frozen weights.
  const double state =
      static_cast<double>(parameter_count(workload.model->spec)) *
      static_cast<double>(workload.lora ? compute_bytes(precision) : 4 * state_bytes(precision));
  // A file's own number of devices held its activations. Fewer must hold them beside larger shards.
  const auto [peak, own_state] =
      offer.devices < offer.rate.devices ? entry.file->result.memory : recorded::Memory();
  const double working = peak && own_state ? std::max(*peak - *own_state, 0.0) : 0;
  const double needed = state / static_cast<double>(offer.devices) + working;
  if (needed <= *entry.memory_bytes) return;
  throw BadInput(
      fmt::format("{} does not fit the offer {}: on {} x {} it needs at least {} of each device, which has "
                  "{}. Give the offer more devices; `plan` says how many",
                  workload.model->label(), in_quotes(offer.name), offer.devices, offer.accelerator,
                  human_bytes(needed), human_bytes(*entry.memory_bytes)));
}

}  // namespace accelbench::cost
