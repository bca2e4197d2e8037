// The samples that one run trains on and is judged on.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "data/dataset.hpp"
#include "util/log.hpp"

namespace accelbench {

/// Samples 0 to count - 1 of something.
struct SampleRange {
  int64_t count = 0;
  std::function<Sample(int64_t)> read;
  /// Of a file's tokens and labels, whatever their format. Empty for generated data.
  std::string digest;
  bool is_ragged = false;  ///< some sequence is shorter than seq_len
  bool is_packed = false;  ///< some sample has several
};

struct TrainingData {
  SampleRange train;         ///< starts again at the top of a file that is too short
  SampleRange held_out;      ///< may be empty; from a file, never a sample that is trained on
  int64_t steps = 0;         ///< the job's, or those of its epochs
  double padding_share = 0;  ///< if each sample were padded to seq_len
};

struct HeldOutRequest {
  int64_t samples = 0;
  std::string file;  ///< if empty: generated, or the samples after those that the run trains on
};

class SourceFile;
class TokenFile;
/// Gives the tokens of a file that has text, or that only Python can read.
using TextReader = std::function<std::unique_ptr<TokenFile>(const SourceFile&)>;

/// Reads every sample of a file that the run will use, so that a bad one is refused before training starts.
/// Samples with no target are dropped. Reading one throws RunFailed if it has changed in its file since.
TrainingData prepare_data(const Job& job, const HeldOutRequest& request, Warnings& warnings,
                          const TextReader& read_text = {});

/// Writes those of the first `count` samples that are not empty as JSON Lines or, if `path` ends in .npy, as
/// int32 [count, seq_len].
void save_samples(const SampleRange& samples, int64_t count, int64_t seq_len,
                  const std::filesystem::path& path);

/// Throws BadInput if the format that `path` asks for would lose something of `samples`.
void check_samples_savable(const SampleRange& samples, const Job& job, const std::filesystem::path& path);

}  // namespace accelbench
