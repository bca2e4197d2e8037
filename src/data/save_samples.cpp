#include "accelbench/error.hpp"
#include "data/token_array.hpp"
#include "data/training_data.hpp"
#include "util/digest.hpp"
#include "util/json.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

bool asks_for_npy(const std::filesystem::path& path) { return has_extension(path.string(), ".npy"); }

std::string npy_header(int64_t rows, int64_t columns) {
  constexpr size_t kPreambleBytes = 10;
  constexpr size_t kHeaderBytes = 128;
  std::string dictionary =
      fmt::format("{{'descr': '<i4', 'fortran_order': False, 'shape': ({}, {}), }}", rows, columns);
  dictionary.resize(kHeaderBytes - kPreambleBytes - 1, ' ');
  return fmt::format("{}{}{}{}{}{}\n", kNpyMagic, '\1', '\0',
                     static_cast<char>(kHeaderBytes - kPreambleBytes), '\0', dictionary);
}

Json row_of(const Sample& sample) {
  Json row{{"input_ids", sample.ids}, {"labels", sample.labels}};
  if (sample.starts.empty()) return row;
  for (const auto& [start, end] : sample.sequences(std::ssize(sample.ids)))
    row["seq_lengths"].push_back(end - start);
  return row;
}

}  // namespace

void check_samples_savable(const SampleRange& samples, const Job& job, const std::filesystem::path& path) {
  if (!asks_for_npy(path)) return;
  const PaddingRule padding(job.model);
  for (int64_t index = 0; index < samples.count; ++index) {
    const Sample sample = samples.read(index);
    const bool would_be_masked = padding.leading(sample.ids, false) + padding.closing(sample.ids, false) > 0;
    if (sample.labels == sample.ids && std::ssize(sample.ids) == job.seq_len && !would_be_masked) continue;
    throw BadInput(
        fmt::format("--save-data {}: this data has labels of its own or padding, which .npy cannot hold; "
                    "name a .jsonl file",
                    in_quotes(path.string())));
  }
}

void save_samples(const SampleRange& samples, int64_t count, int64_t seq_len,
                  const std::filesystem::path& path) {
  AtomicFile file(path);
  const bool as_npy = asks_for_npy(path);
  if (as_npy) file.write(npy_header(count, seq_len));
  for (int64_t index = 0; index < count; ++index) {
    const Sample sample = samples.read(index);
    if (sample.ids.empty()) continue;
    if (as_npy) {
      const std::vector<int32_t> ids(sample.ids.begin(), sample.ids.end());
      file.write(bytes_of(std::span(ids)));
    } else {
      file.write(row_of(sample).dump() + "\n");
    }
  }
  file.commit();
}

}  // namespace accelbench
