#include "engine/ops/row_places.hpp"

#include <algorithm>

namespace accelbench {
namespace {

void add_row(std::vector<RowRun>& runs, int64_t row, int64_t place) {
  if (runs.empty() || runs.back().first + runs.back().count != row ||
      runs.back().place + runs.back().count != place)
    runs.push_back({row, 0, place});
  ++runs.back().count;
}

}  // namespace

bool is_full(const Job& job, const SampleRange& samples) {
  for (int64_t index = 0; index < std::min(job.global_batch(), samples.count); ++index) {
    if (samples.read(index).target_count() < job.seq_len - 1) return false;
  }
  return true;
}

RowPlaces::RowPlaces(const Job& job, const SampleRange& samples, int64_t rank, const BatchRules& rules) {
  const bool has_all_logits = is_full(job, samples);
  for (int64_t i = 0; i < job.grad_accum; ++i) {
    const int64_t first = rank * job.rank_batch() + i * job.batch_size;
    const Batch batch = read_batch(job, samples, first, job.batch_size, rules);
    auto& [tokens, logits] = batches_.emplace_back();
    tokens.count = std::ssize(batch.ids);
    logits.count = batch.logit_rows;
    for (int64_t token = 0, targets = 0; token < tokens.count; ++token) {
      if (batch.places[token] == kNoPlace) continue;
      const int64_t place = first * job.seq_len + batch.places[token];
      add_row(tokens.runs, token, place);
      if (has_all_logits || batch.targets[token] != kIgnoredLabel)
        add_row(logits.runs, logits.count == tokens.count ? token : targets++, place);
    }
  }
}

void RowPlaces::follow(const Op& op) { begun_ += begins_micro_batch(op) ? 1 : 0; }

std::vector<RowRun> RowPlaces::next(const std::string& name, OpSite site, int64_t rows) {
  const bool is_of_logits = site.operation == Operation::head || site.operation == Operation::loss;
  const Rows& all = batches_.at((begun_ - 1) % batches_.size())[is_of_logits ? 1 : 0];
  int64_t& so_far = rows_so_far_[name];
  std::vector<RowRun> within;
  for (const RowRun& run : all.runs) {
    const int64_t first = std::max(run.first, so_far);
    const int64_t end = std::min(run.first + run.count, so_far + rows);
    if (first < end) within.push_back({first - so_far, end - first, run.place + first - run.first});
  }
  so_far = (so_far + rows) % all.count;
  return within;
}

}  // namespace accelbench
