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
    throw BadInput(concat("not comparable: ", first->rate.file.string(), " and ", file.rate.file.string(),
                          " ran on different data, with ", percent(1 - first->real_share, 1), " and ",
                          percent(1 - file.real_share, 1),
                          " of padding. Measure both on the job's data, or give training_samples"));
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
      throw BadInput(concat("the job is in ", name_of(study.volume.unit), " and the rate of ",
                            in_quotes(entry.offer.name), " is not; give seq_len to convert it"));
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
  throw BadInput(concat(*subject.label, " does not fit the offer ", in_quotes(offer.name), ": on ",
                        offer.devices, " x ", offer.accelerator, " it needs at least ", human_bytes(needed),
                        " of each device, which has ", human_bytes(*entry.memory_bytes),
                        ". Give the offer more devices; `plan` says how many"));
}

}  // namespace accelbench::cost
