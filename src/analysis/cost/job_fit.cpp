#include "analysis/cost/job_fit.hpp"

#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/plan/ceiling.hpp"
#include "job/model_layout.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

/// The share of a sample that is real tokens. It is the data's and not a device's, so runs that happened to
/// draw different samples take their mean. Nothing if runs on different data disagree.
std::optional<double> common_real_share(const std::vector<OfferEntry>& entries, Unit unit) {
  std::vector<double> shares;
  const RateFile* first = nullptr;
  for (const OfferEntry& entry : entries) {
    if (entry.offer.rate.source != RateSource::measured) continue;
    const RateFile& file = *entry.file;
    if (first == nullptr) first = &file;
    shares.push_back(file.real_share);
    if (file.data == first->data || std::abs(file.real_share - first->real_share) <= kNotablePadding)
      continue;
    if (unit == Unit::samples) return std::nullopt;
    throw BadInput(
        fmt::format("not comparable: {} and {} ran on different data, with {} and {} of padding. Measure "
                    "both on the job's data, or give training_samples",
                    first->rate.file.string(), file.rate.file.string(), percent(1 - first->real_share, 1),
                    percent(1 - file.real_share, 1)));
  }
  return shares.empty() ? 1 : mean(shares);
}

/// A step takes as long with padding as without, so it is the rate of samples that belongs to a device.
void convert_rate(OfferEntry& entry, double length, double real_share) {
  Rate& rate = entry.offer.rate;
  if (rate.samples_per_s) {
    rate.tokens_per_s = *rate.samples_per_s * length * real_share;
  } else {
    rate.samples_per_s = *rate.tokens_per_s / (length * real_share);
  }
}

/// Weights, gradients and both moments; with LoRA, only the frozen weights.
double least_state_bytes(const Subject& subject, Precision precision) {
  return static_cast<double>(parameter_count(*subject.shape)) *
         static_cast<double>(subject.lora ? compute_bytes(precision) : 4 * state_bytes(precision));
}

}  // namespace

void fit_rates_to_job(std::vector<OfferEntry>& entries, const Study& study) {
  const Subject& subject = study.subject;
  const std::optional<double> common = common_real_share(entries, study.volume.unit);
  for (OfferEntry& entry : entries) {
    Rate& rate = entry.offer.rate;
    if (subject.seq_len)
      convert_rate(entry, static_cast<double>(*subject.seq_len),
                   common.value_or(entry.file ? entry.file->real_share : 1));
    if (!rate.per_s(study.volume.unit)) {
      throw BadInput(fmt::format("the job is in {} and the rate of {} is not; give seq_len to convert it",
                                 name_of(study.volume.unit), in_quotes(entry.offer.name)));
    }
    if (!subject.shape || !subject.seq_len || !entry.peak) continue;
    rate.ceiling_samples_per_s = ceiling_samples_per_s(
        *entry.peak, flops_per_token(*subject.shape, *subject.seq_len, subject.lora), *subject.seq_len);
  }
}

void require_room(const OfferEntry& entry, const Subject& subject) {
  if (!subject.shape || !entry.memory_bytes) return;
  const Offer& offer = entry.offer;
  // A stated rate may come from a stack that keeps no fp32 weights.
  const Precision leanest =
      offer.precision == name_of(Precision::fp32) ? Precision::fp32 : Precision::bf16_pure;
  const double state =
      least_state_bytes(subject, entry.file ? entry.file->precision.value_or(leanest) : leanest);
  // A file's own number of devices held its activations. Fewer must hold them beside larger shards.
  const double working = entry.file && offer.devices < entry.file->devices ? entry.file->working_bytes : 0;
  const double needed = state / static_cast<double>(offer.devices) + working;
  if (needed <= *entry.memory_bytes) return;
  throw BadInput(
      fmt::format("{} does not fit the offer {}: on {} x {} it needs at least {} of each device, which has "
                  "{}. Give the offer more devices; `plan` says how many",
                  *subject.label, in_quotes(offer.name), offer.devices, offer.accelerator,
                  human_bytes(needed), human_bytes(*entry.memory_bytes)));
}

}  // namespace accelbench::cost
