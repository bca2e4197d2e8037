#include "data/training_data.hpp"

#include <algorithm>

#include "accelbench/error.hpp"
#include "data/selection.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

SampleRange generated_samples(const Job& job, bool held_out, int64_t count) {
  const std::shared_ptr<Dataset> dataset = generated_data(job, held_out);
  return {count, [dataset](int64_t index) { return dataset->read(index); }};
}

void tell_of_lost_tokens(const Selection& found, const TokenFile& file, int64_t seq_len, Warnings& warnings) {
  const std::string& name = file.source().name();
  const int64_t kept = found.samples.count;
  if (found.without_target > 0) {
    warnings.add(fmt::format("{}: {} of {} samples have no target within --seq-len {}, and are dropped", name,
                             found.without_target, found.without_target + found.excluded + kept, seq_len));
  }
  if (found.truncated > 0)
    warnings.add(
        fmt::format("{}: {} of {} samples are cut to --seq-len {}", name, found.truncated, kept, seq_len));
}

void describe_training_samples(const Selection& found, const Job& job, int64_t needed, Warnings& warnings) {
  const int64_t distinct = found.samples.count;
  if (distinct < needed) {
    warnings.add(
        fmt::format("{} has {} samples and the run needs {}, so they repeat", job.data, distinct, needed));
  }
  if (found.trained_on_padding > 0) {
    warnings.add(
        fmt::format("{} samples have labels or masks that make targets of their closing pad tokens. As in "
                    "Transformers, those count in the loss; they are not throughput",
                    found.trained_on_padding));
  }
  const double padding =
      1 - static_cast<double>(found.real_tokens) / static_cast<double>(distinct * job.seq_len);
  if (padding > 0.1) {
    warnings.add(percent(padding, 0) +
                 " of each batch is padding, which costs time and is not counted as throughput");
  }
}

}  // namespace

TrainingData prepare_data(const Job& job, const HeldOutRequest& request, Warnings& warnings) {
  const int64_t needed = job.total_steps * job.global_batch();
  const bool must_tell_trained = request.samples > 0 && needed > 0;
  TrainingData data;
  SampleSet trained;
  std::shared_ptr<TokenFile> file;
  int64_t first_held_out = 0;
  if (is_generated_data(job.data)) {
    data.train = generated_samples(job, false, needed);
    if (request.file.empty()) return {data.train, generated_samples(job, true, request.samples)};
    // --save-data may have put these very samples in that file.
    for (int64_t index = 0; must_tell_trained && index < needed; ++index) trained.add(data.train.read(index));
  } else {
    file = open_token_file(job.data, job);
    const Selection found =
        select_samples(file, 0, std::max<int64_t>(needed, 1), {}, must_tell_trained ? &trained : nullptr);
    if (found.samples.count == 0) {
      throw BadInput(
          fmt::format("{}: its {} samples have no target within --seq-len {}. Raise --seq-len, or check "
                      "their labels and masks.",
                      job.data, found.without_target, job.seq_len));
    }
    tell_of_lost_tokens(found, *file, job.seq_len, warnings);
    describe_training_samples(found, job, needed, warnings);
    data.train = found.samples;
    data.train.count = needed;
    if (request.file.empty() && needed > 0) first_held_out = found.next_row;
  }

  if (!request.file.empty()) file = open_token_file(request.file, job);
  const Selection found = select_samples(file, first_held_out, request.samples, trained, nullptr);
  tell_of_lost_tokens(found, *file, job.seq_len, warnings);
  if (found.excluded > 0) {
    warnings.add(fmt::format("{}: {} samples are left out of the held-out loss, since the run trains on them",
                             file->source().name(), found.excluded));
  }
  data.held_out = found.samples;
  return data;
}

}  // namespace accelbench
