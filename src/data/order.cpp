#include "data/order.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

namespace accelbench {
namespace {

using Bins = std::vector<std::vector<int64_t>>;

void pack_group(std::span<const int32_t> lengths, int64_t first, int64_t end, int64_t seq_len, Bins& bins) {
  std::vector<int64_t> rows(end - first);
  std::iota(rows.begin(), rows.end(), first);
  std::ranges::stable_sort(rows, std::greater(), [&](int64_t row) { return lengths[row]; });
  // Of bins with equal room, the one that has had it longest comes first.
  std::multimap<int64_t, size_t> by_room;
  for (const int64_t row : rows) {
    auto best = by_room.lower_bound(lengths[row]);
    if (best == by_room.end()) {
      best = by_room.emplace(seq_len, bins.size());
      bins.emplace_back();
    }
    const auto [room, bin] = *best;
    by_room.erase(best);
    by_room.emplace(room - lengths[row], bin);
    bins[bin].push_back(row);
  }
}

void append(Sample& sample, const Sample& row) {
  const int64_t offset = std::ssize(sample.ids);
  const int64_t length = row.used_tokens();
  if (offset > 0) sample.starts.push_back(offset);
  for (const int64_t start : row.starts) {
    if (start < length) sample.starts.push_back(offset + start);
  }
  sample.ids.insert(sample.ids.end(), row.ids.begin(), row.ids.begin() + length);
  sample.labels.insert(sample.labels.end(), row.labels.begin(), row.labels.begin() + length);
  sample.labels[offset] = kIgnoredLabel;
  sample.real_tokens += row.real_tokens;
}

/// The same as torch.randperm's from that seed, so that the Trainer sees the same batches.
std::vector<int32_t> permutation(int64_t count, uint64_t seed) {
  std::vector<int32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 generator(static_cast<uint32_t>(seed));
  for (int64_t i = 0; i + 1 < count; ++i) std::swap(order[i], order[i + generator() % (count - i)]);
  return order;
}

int64_t steps_per_epoch(int64_t samples, int64_t global_batch) { return (samples - 1) / global_batch + 1; }

}  // namespace

SampleRange packed(const SampleRange& rows, std::span<const int32_t> lengths, int64_t seq_len) {
  constexpr int64_t kGroupRows = 1000;
  const auto bins = std::make_shared<Bins>();
  for (int64_t first = 0; first < rows.count; first += kGroupRows)
    pack_group(lengths, first, std::min(first + kGroupRows, rows.count), seq_len, *bins);
  SampleRange samples = rows;
  samples.count = std::ssize(*bins);
  samples.is_packed = rows.is_packed || samples.count < rows.count;
  samples.read = [read = rows.read, bins](int64_t index) {
    Sample sample;
    for (const int64_t row : bins->at(index)) append(sample, read(row));
    return sample;
  };
  return samples;
}

int64_t steps_of_epochs(double epochs, int64_t samples, int64_t global_batch) {
  return static_cast<int64_t>(
      std::ceil(epochs * static_cast<double>(steps_per_epoch(samples, global_batch))));
}

SampleRange in_training_order(const SampleRange& samples, const Job& job, int64_t steps) {
  const int64_t batch = job.global_batch();
  const int64_t pass_length =
      job.order.epochs ? steps_per_epoch(samples.count, batch) * batch : samples.count;
  SampleRange ordered = samples;
  ordered.count = steps * batch;
  ordered.read = [=, shuffles = job.order.shuffles, seed = static_cast<uint64_t>(job.seed),
                  known = std::make_shared<std::pair<int64_t, std::vector<int32_t>>>()](int64_t index) {
    const int64_t pass = index / pass_length;
    const int64_t place = index % pass_length;
    if (place >= samples.count) return Sample();
    if (!shuffles) return samples.read(place);
    if (known->second.empty() || known->first != pass)
      *known = {pass, permutation(samples.count, seed + pass)};
    return samples.read(known->second[place]);
  };
  return ordered;
}

}  // namespace accelbench
