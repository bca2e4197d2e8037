#include "data/training_data.hpp"

#include <algorithm>

#include "accelbench/error.hpp"
#include "data/order.hpp"
#include "data/selection.hpp"
#include "util/limits.hpp"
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

/// The rows that the run needs, which with a DataOrder are all of them.
Selection select_training_rows(const std::shared_ptr<TokenFile>& file, const Job& job, Warnings& warnings) {
  int64_t wanted = std::max<int64_t>(job.total_steps * job.global_batch(), 1);
  if (job.order.needs_whole_file()) {
    wanted = limits::kOrderedRows;
    if (file->count_up_to(wanted + 1) > wanted)
      limits::refuse_count(job.data, "with --epochs, --shuffle or --pack, the number of rows", wanted);
  }
  Selection found = select_samples(file, 0, wanted, {});
  if (found.samples.count == 0) {
    throw BadInput(
        fmt::format("{}: its {} samples have no target within --seq-len {}. Raise --seq-len, or check "
                    "their labels and masks.",
                    job.data, found.without_target, job.seq_len));
  }
  tell_of_lost_tokens(found, *file, job.seq_len, warnings);
  if (found.trained_on_padding > 0) {
    warnings.add(
        fmt::format("{} samples have labels or masks that make targets of their closing pad tokens. As in "
                    "Transformers, those count in the loss; they are not throughput",
                    found.trained_on_padding));
  }
  return found;
}

/// Sets all of `data` but its held-out samples, and returns how many samples one pass has.
int64_t arrange(const Selection& rows, const Job& job, TrainingData& data, Warnings& warnings) {
  SampleRange samples = job.order.packs ? packed(rows.samples, rows.lengths, job.seq_len) : rows.samples;
  samples.is_ragged = samples.is_packed || std::ranges::min(rows.lengths) < job.seq_len;
  if (job.order.epochs) data.steps = steps_of_epochs(*job.order.epochs, samples.count, job.global_batch());
  data.train = in_training_order(samples, job, data.steps);
  data.padding_share =
      1 - static_cast<double>(rows.real_tokens) / static_cast<double>(samples.count * job.seq_len);
  if (!job.order.epochs && samples.count < data.train.count) {
    warnings.add(fmt::format("{} has {} samples and the run needs {}, so they repeat", job.data,
                             samples.count, data.train.count));
  }
  return samples.count;
}

}  // namespace

TrainingData prepare_data(const Job& job, const HeldOutRequest& request, Warnings& warnings,
                          const TextReader& read_text) {
  TrainingData data{.steps = job.total_steps};
  std::shared_ptr<TokenFile> file;
  int64_t distinct = job.total_steps * job.global_batch();
  int64_t first_held_out = 0;
  if (is_generated_data(job.data)) {
    data.train = generated_samples(job, false, distinct);
    if (request.file.empty()) data.held_out = generated_samples(job, true, request.samples);
  } else {
    file = open_token_file(job.data, job, read_text);
    const Selection rows = select_training_rows(file, job, warnings);
    const int64_t pass = arrange(rows, job, data, warnings);
    distinct = std::min(pass, data.train.count);
    if (request.file.empty() && distinct > 0 && !job.order.needs_whole_file()) first_held_out = rows.next_row;
  }
  if (!request.file.empty()) file = open_token_file(request.file, job, read_text);
  if (!file || request.samples == 0) return data;

  // Generated samples count too, since --save-data may have put them in that file.
  SampleSet trained;
  for (int64_t index = 0; index < distinct; ++index) trained.add(data.train.read(index));
  const Selection found = select_samples(file, first_held_out, request.samples, trained);
  data.held_out = found.samples;
  // Those rows were counted with the training samples.
  if (request.file.empty() && job.order.needs_whole_file()) return data;
  tell_of_lost_tokens(found, *file, job.seq_len, warnings);
  if (found.excluded > 0) {
    warnings.add(fmt::format("{}: {} samples are left out of the held-out loss, since the run trains on them",
                             file->source().name(), found.excluded));
  }
  return data;
}

}  // namespace accelbench
