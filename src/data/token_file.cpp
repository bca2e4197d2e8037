#include "data/token_file.hpp"

#include <algorithm>

#include "accelbench/error.hpp"
#include "core/text.hpp"

namespace accelbench {

int64_t Sample::target_count() const {
  if (labels.empty()) return 0;
  return std::ssize(labels) - 1 - std::count(labels.begin() + 1, labels.end(), kIgnoredLabel);
}

TokenFile::TokenFile(InputFile file, std::string name, const Job& job)
    : file_(std::move(file)),
      name_(std::move(name)),
      seq_len_(job.seq_len),
      vocab_(job.model.config.vocab),
      pad_token_(job.model.config.pad_token) {}

Sample TokenFile::read(int64_t index) {
  Sample sample = read_row(index);
  if (sample.labels.empty()) sample.labels = sample.ids;
  // Padding is found before the cut, which may leave a masked prompt at the end.
  const int64_t real_tokens = count_real_tokens(sample);
  const int64_t length = std::min(std::ssize(sample.ids), seq_len_);
  sample.truncated = real_tokens > length;
  sample.real_tokens = std::min(real_tokens, length);
  sample.ids.resize(length);
  sample.labels.resize(length);

  const auto check = [&](const char* what, int64_t value) {
    if (value >= 0 && value < vocab_) return;
    refuse(index, concat(what, " ", value, " is outside the model's vocabulary, 0 to ", vocab_ - 1,
                         ". Was the text tokenised for another model?"));
  };
  for (const int64_t id : sample.ids) check("token", id);
  for (const int64_t label : sample.labels) {
    if (label != kIgnoredLabel) check("label", label);
  }
  return sample;
}

/// Padding is a closing run of one token: the part of it that is masked, or all of a run of the pad token.
int64_t TokenFile::count_real_tokens(const Sample& sample) const {
  const int64_t length = std::ssize(sample.ids);
  int64_t run_start = length;
  while (run_start > 0 && sample.ids[run_start - 1] == sample.ids.back()) --run_start;
  int64_t end = length;
  while (end > run_start && sample.labels[end - 1] == kIgnoredLabel) --end;
  // A single pad token at the end is more likely the end-of-text token that doubles as it.
  const bool unmasked_padding = end == length && length - run_start > 1 && sample.ids.back() == pad_token_;
  return unmasked_padding ? run_start : end;
}

void TokenFile::refuse(int64_t index, std::string_view reason) const {
  throw BadInput(concat(locate(index), ": ", reason));
}

void TokenFile::note_read(size_t bytes) {
  constexpr size_t kMostResidentBytes = size_t{16} << 20;
  unreleased_bytes_ += bytes;
  if (unreleased_bytes_ < kMostResidentBytes) return;
  file_.release_pages();
  unreleased_bytes_ = 0;
}

std::unique_ptr<Dataset> open_token_file(const std::filesystem::path& path, const Job& job) {
  const std::string name = path.string();
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) {
    throw BadInput(concat("the data ", in_quotes(name), " is not synthetic, uniform or an existing file.",
                          suggestion(name, {"synthetic", "uniform"})));
  }
  InputFile file(path);
  if (file.bytes().starts_with(kNpyMagic)) return open_npy(std::move(file), name, job);

  const auto refuse = [&](std::string_view what) {
    throw BadInput(concat(name, ": it is ", what,
                          ". Tokens come as .npy, or as JSON Lines with input_ids (docs/data.md)."));
  };
  if (file.bytes().starts_with("PK\x03\x04")) refuse("a zip archive, such as .npz or .pt");
  if (file.bytes().starts_with("PAR1")) refuse("Parquet");
  const std::string extension = lowercase(path.extension().string());
  if (extension == ".npy" || extension == ".bin") refuse("without a NumPy header");
  const std::string_view text = trimmed(file.decode_text().bytes());
  if (text.empty()) refuse("empty");
  if (text.front() == '[') refuse("a JSON list, not one object a line");
  if (text.front() != '{') refuse("in no known format");
  return open_json_lines(std::move(file), name, job);
}

}  // namespace accelbench
