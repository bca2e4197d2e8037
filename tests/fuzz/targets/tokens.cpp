// Token files, through to batches and --save-data.
#include <algorithm>

#include "data/batch.hpp"
#include "data/token_array.hpp"
#include "data/tokenised_file.hpp"
#include "tests/fuzz/harness.hpp"
#include "util/text.hpp"

namespace accelbench::fuzz {
namespace {

void train_on(const std::filesystem::path& path, int64_t pad_token,
              const std::filesystem::path& tokenised = {}) {
  static const ModelSource kModel = find_model("tiny");
  Job job{.model = kModel, .data = path, .seq_len = 4, .batch_size = 2, .total_steps = 3};
  job.model.spec.pad_token = pad_token;
  Warnings warnings;
  const TrainingData data = prepare_data(job, {.samples = 2}, warnings, [&](const SourceFile& file) {
    if (tokenised.empty()) throw BadInput("only Python can read it");
    return open_tokenised({tokenised, file.name()}, job).tokens;
  });

  for (const SampleRange* samples : {&data.train, &data.held_out}) {
    const auto is_token = [&](int64_t id) { return id >= 0 && id < job.model.spec.vocab_size; };
    for (int64_t first = 0; first < samples->count; first += job.batch_size) {
      const Batch batch = read_batch(job, *samples, first, job.batch_size, {.pads = first == 0});
      require(std::ranges::all_of(batch.ids, is_token), "a batch holds only tokens of the vocabulary");
      require(batch.counts.targets == std::ranges::count_if(batch.targets, is_token),
              "the targets are counted");
      require(std::ranges::max(batch.positions) < job.seq_len, "no sequence is longer than a sample");
    }
  }

  for (const char* name : {"saved.jsonl", "saved.npy"}) {
    const std::filesystem::path saved = scratch_folder() / name;
    if (!passes([&] { check_samples_savable(data.train, job, saved); })) continue;
    std::filesystem::remove(saved);
    save_samples(data.train, data.train.count, job.seq_len, saved);
    require_passes("saved samples can be read", [&] {
      const auto again = open_token_file(saved, job);
      for (int64_t index = 0; index < data.train.count; ++index) {
        const Sample first = data.train.read(index);
        const Sample second = again->read(index);
        require(first.ids == second.ids && first.labels == second.labels && first.starts == second.starts,
                "saved samples read back the same");
      }
    });
  }
}

}  // namespace

/// A bare header gets the preamble before it, and small numbers after it. Anything else is a whole file.
void fuzz_npy(std::string_view input) {
  constexpr int64_t kPadToken = 5;  // not 0, which most of those numbers are
  if (!input.starts_with('{')) return train_on(write_scratch("tokens.npy", input), kPadToken);
  std::string data(256, '\0');
  for (size_t i = 0; i < data.size(); i += 8) data[i] = static_cast<char>(1 + i / 8);
  const std::string length{static_cast<char>(input.size()), static_cast<char>(input.size() >> 8)};
  train_on(write_scratch("tokens.npy", fmt::format("{}\1{}{}{}{}", kNpyMagic, '\0', length, input, data)),
           kPadToken);
}

void fuzz_json_lines(std::string_view input) { train_on(write_scratch("tokens.jsonl", input), 0); }

/// With a second file, which is the index, it is Megatron's.
void fuzz_bin(std::string_view input) {
  const std::vector<std::string_view> files = split_files(input, 2);
  if (files[0] == files[1]) return train_on(write_scratch("alone.bin", input), 0);
  write_scratch("pair.bin", files[0].substr(0, files[0].size() - 1));
  train_on(write_scratch("pair.idx", files[1]), 0);
}

void fuzz_tokenised(std::string_view input) {
  train_on(write_scratch("book.txt", "Some text"), 0, write_scratch("cached", input));
}

}  // namespace accelbench::fuzz
