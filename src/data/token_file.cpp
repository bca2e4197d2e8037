#include "data/token_file.hpp"

#include <algorithm>

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench {

TokenFile::TokenFile(SourceFile file, const Job& job)
    : file_(std::move(file)),
      seq_len_(job.seq_len),
      vocab_(job.model.spec.vocab_size),
      pad_token_(job.model.spec.pad_token),
      padding_(job.model) {}

Sample TokenFile::read(int64_t index) {
  Sample sample = read_row(index, seq_len_ + 1);
  if (sample.labels.empty()) label_ids(index, sample);
  // Padding is found before the cut, which may leave a masked prompt at the end.
  const int64_t real_tokens = may_be_padded(index) ? count_real_tokens(sample) : std::ssize(sample.ids);
  const int64_t length = std::min(std::ssize(sample.ids), seq_len_);
  sample.truncated = real_tokens > length;
  sample.real_tokens = std::min(real_tokens, length);
  sample.ids.resize(length);
  sample.labels.resize(length);
  std::erase_if(sample.starts, [&](int64_t start) { return start >= length; });

  const auto check = [&](const char* what, int64_t value) {
    if (value >= 0 && value < vocab_) return;
    refuse(index,
           fmt::format(
               "{} {} is outside the model's vocabulary, 0 to {}. Was the text tokenised for another model?",
               what, value, vocab_ - 1));
  };
  for (const int64_t id : sample.ids) check("token", id);
  for (const int64_t label : sample.labels) {
    if (label != kIgnoredLabel) check("label", label);
  }
  return sample;
}

/// For a row of bare ids: all of them are labels, but for the padding at either end.
void TokenFile::label_ids(int64_t index, Sample& row) {
  if (padding_.leading(row.ids, is_stream()) > 0) {
    constexpr int64_t kLongestPaddedRow = int64_t{1} << 24;
    row = read_row(index, seq_len_ + kLongestPaddedRow);
    row.ids.erase(row.ids.begin(), row.ids.begin() + padding_.leading(row.ids, is_stream()));
  }
  row.labels = row.ids;
  const int64_t padding = padding_.closing(row.ids, is_stream());
  std::fill(row.labels.end() - padding, row.labels.end(), kIgnoredLabel);
  if (padding == 0) row.apparent_pad_token = apparent_pad_token(row.ids);
}

/// Padding is a closing run of one token: the part of it that is masked, or all of a run of the pad token.
int64_t TokenFile::count_real_tokens(const Sample& sample) const {
  const int64_t length = std::ssize(sample.ids);
  const int64_t run_start = length - closing_run(sample.ids);
  int64_t end = length;
  while (end > run_start && sample.labels[end - 1] == kIgnoredLabel) --end;
  // A single pad token at the end is more likely the end-of-text token that doubles as it.
  const bool unmasked_padding = end == length && length - run_start > 1 && sample.ids.back() == pad_token_;
  return unmasked_padding ? run_start : end;
}

void TokenFile::refuse(int64_t index, std::string_view reason) const {
  throw BadInput(fmt::format("{}: {}", locate(index), reason));
}

}  // namespace accelbench
