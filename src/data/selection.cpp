#include "data/selection.hpp"

#include <map>
#include <utility>

#include "accelbench/error.hpp"
#include "util/digest.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Nothing after the last target affects the loss, so padded and unpadded copies are one sample.
std::span<const int64_t> ids_to_last_target(const Sample& sample) {
  return std::span(sample.ids).first(sample.tokens_to_last_target());
}

std::vector<uint64_t> hashes_of_sequences(const Sample& sample) {
  std::vector<uint64_t> hashes;
  for (auto [start, end] : sample.sequences(std::ssize(sample.ids))) {
    while (end > start && sample.labels[end - 1] == kIgnoredLabel) --end;
    if (end > start) hashes.push_back(hash_text(bytes_of(std::span(sample.ids).subspan(start, end - start))));
  }
  return hashes;
}

uint64_t checksum_of(const Sample& sample) {
  return 3 * hash_text(bytes_of(std::span(sample.ids))) + hash_text(bytes_of(std::span(sample.labels))) +
         5 * hash_text(bytes_of(std::span(sample.starts)));
}

struct ChosenRow {
  int64_t index;
  uint64_t checksum;
};

/// The digest vouches for the samples as they were first read.
Sample read_again(TokenFile& file, const ChosenRow& row) {
  try {
    Sample sample = file.read(row.index);
    if (checksum_of(sample) == row.checksum) return sample;
  } catch (const BadInput&) {
    file.source().fail_as_changed();
  }
  file.source().fail_as_changed();
}

void refuse_unnamed_padding(const TokenFile& file, const std::map<int64_t, int64_t>& samples_by_token,
                            int64_t samples) {
  for (const auto& [token, count] : samples_by_token) {
    if (count < 2 || 4 * count < samples) continue;
    throw BadInput(fmt::format(
        "{}: {} of {} samples end in a run of token {}, which looks like padding but is not the model's "
        "pad_token_id. Set that in config.json, or give JSON Lines with attention_mask or labels.",
        file.source().name(), count, samples, token));
  }
}

}  // namespace

void SampleSet::add(const Sample& sample) {
  for (const uint64_t hash : hashes_of_sequences(sample)) hashes_.insert(hash);
}

bool SampleSet::contains(const Sample& sample) const {
  return !hashes_.empty() && std::ranges::any_of(hashes_of_sequences(sample),
                                                 [&](uint64_t hash) { return hashes_.contains(hash); });
}

Selection select_samples(const std::shared_ptr<TokenFile>& file, int64_t first_row, int64_t wanted,
                         const SampleSet& excluded) {
  Selection found;
  const auto rows = std::make_shared<std::vector<ChosenRow>>();
  std::map<int64_t, int64_t> apparently_padded;
  Digest digest;
  int64_t row = first_row;
  for (; std::ssize(*rows) < wanted && file->count_up_to(row + 1) > row; ++row) {
    const Sample sample = file->read(row);
    if (sample.target_count() == 0) {
      ++found.without_target;
      continue;
    }
    if (excluded.contains(sample)) {
      ++found.excluded;
      continue;
    }
    rows->push_back({row, checksum_of(sample)});
    if (sample.apparent_pad_token) ++apparently_padded[*sample.apparent_pad_token];
    const std::span<const int64_t> ids = ids_to_last_target(sample);
    found.truncated += sample.truncated ? 1 : 0;
    found.trained_on_padding += std::ssize(ids) > sample.real_tokens ? 1 : 0;
    found.real_tokens += sample.real_tokens;
    digest.add(fmt::format("{}:", ids.size())).add(bytes_of(ids));
    digest.add(bytes_of(std::span(sample.labels).subspan(1, ids.size() - 1)));
    for (const auto& [start, end] : sample.sequences(std::ssize(ids))) {
      if (start > 0) digest.add(fmt::format("|{}", start));
    }
    found.lengths.push_back(static_cast<int32_t>(sample.used_tokens()));
    found.samples.is_packed |= !sample.starts.empty();
  }
  found.next_row = row;
  refuse_unnamed_padding(*file, apparently_padded, std::ssize(*rows));
  if (rows->empty()) return found;
  found.samples.count = std::ssize(*rows);
  found.samples.read = [file, rows](int64_t index) { return read_again(*file, rows->at(index)); };
  found.samples.digest = digest.hex();
  return found;
}

}  // namespace accelbench
