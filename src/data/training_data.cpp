#include "data/training_data.hpp"

#include <algorithm>
#include <utility>

#include "accelbench/error.hpp"
#include "core/digest.hpp"
#include "core/text.hpp"

namespace accelbench {
namespace {

SampleRange range_of(const std::shared_ptr<Dataset>& dataset, int64_t first, int64_t distinct,
                     int64_t count) {
  return {count, [=](int64_t index) { return dataset->read(first + index % distinct); }};
}

/// What one pass over a file's samples finds.
struct Survey {
  std::string digest;
  std::vector<bool> has_target;
  int64_t truncated = 0;
  int64_t trained_on_padding = 0;
  int64_t real_tokens = 0;
};

Survey survey(const SampleRange& samples, int64_t count) {
  Survey found;
  Digest digest;
  for (int64_t index = 0; index < count; ++index) {
    const Sample sample = samples.read(index);
    found.has_target.push_back(sample.target_count() > 0);
    found.truncated += sample.truncated ? 1 : 0;
    found.real_tokens += sample.real_tokens;
    // Nothing after the last target affects the loss, so padded and unpadded copies get one digest.
    size_t length = sample.labels.size();
    while (length > 0 && sample.labels[length - 1] == kIgnoredLabel) --length;
    found.trained_on_padding += std::cmp_greater(length, sample.real_tokens) ? 1 : 0;
    digest.add(concat(length, ":")).add(bytes_of(std::span(sample.ids).first(length)));
    if (length > 0) digest.add(bytes_of(std::span(sample.labels).subspan(1, length - 1)));
  }
  found.digest = digest.hex();
  return found;
}

SampleRange prepare_file(const std::shared_ptr<Dataset>& file, const Job& job, Warnings& warnings) {
  const int64_t needed = job.total_steps * job.global_batch();
  const int64_t distinct = file->count_up_to(std::max<int64_t>(needed, 1));
  SampleRange samples = range_of(file, 0, distinct, needed);
  const Survey found = survey(samples, distinct);
  samples.digest = found.digest;

  // Steps start at no more than `distinct` different samples.
  for (int64_t step = 0; step < std::min(job.total_steps, distinct); ++step) {
    const int64_t first = step * job.global_batch();
    bool has_target = false;
    for (int64_t i = first; i < first + std::min(job.global_batch(), distinct) && !has_target; ++i)
      has_target = found.has_target[i % distinct];
    if (has_target) continue;
    throw BadInput(concat(
        file->locate(first % distinct), ": step ", step, " starts here and has no target within ",
        job.seq_len, " tokens, so its loss is undefined. Raise --seq-len or the batch, or drop the sample."));
  }

  if (distinct < needed) {
    warnings.add(
        concat(job.data, " has ", distinct, " samples and the run needs ", needed, ", so they repeat"));
  }
  if (found.truncated > 0) {
    warnings.add(concat(found.truncated, " of ", distinct, " samples are cut to --seq-len ", job.seq_len));
  }
  if (found.trained_on_padding > 0) {
    warnings.add(concat(found.trained_on_padding,
                        " samples end in pad tokens that no label of -100 masks: they count in the loss, but "
                        "not as throughput"));
  }
  const double padding =
      1 - static_cast<double>(found.real_tokens) / static_cast<double>(distinct * job.seq_len);
  if (padding > 0.1) {
    warnings.add(concat(percent(padding, 0),
                        " of each batch is padding, which costs time and is not counted as throughput"));
  }
  return samples;
}

SampleRange hold_out(const std::shared_ptr<Dataset>& file, int64_t first, int64_t wanted) {
  const int64_t count = std::max<int64_t>(file->count_up_to(first + wanted) - first, 0);
  SampleRange samples = range_of(file, first, count, count);
  const Survey found = survey(samples, count);
  samples.digest = found.digest;
  return std::ranges::find(found.has_target, true) == found.has_target.end() ? SampleRange{} : samples;
}

}  // namespace

TrainingData prepare_data(const Job& job, const HeldOutRequest& request, Warnings& warnings) {
  const int64_t needed = job.total_steps * job.global_batch();
  TrainingData data;
  if (is_generated_data(job.data)) {
    data.train = range_of(generated_data(job, false), 0, needed, needed);
    data.held_out = range_of(generated_data(job, true), 0, request.samples, request.samples);
  } else {
    const std::shared_ptr<Dataset> file = open_token_file(job.data, job);
    data.train = prepare_file(file, job, warnings);
    if (request.file.empty()) data.held_out = hold_out(file, needed, request.samples);
  }
  if (!request.file.empty()) data.held_out = hold_out(open_token_file(request.file, job), 0, request.samples);
  return data;
}

}  // namespace accelbench
