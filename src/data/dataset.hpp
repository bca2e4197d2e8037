// Samples of tokens, read by index.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "job/job.hpp"

namespace accelbench {

inline constexpr int64_t kIgnoredLabel = -100;

/// At most seq_len tokens, with no padding added. As in Transformers, position t is trained on labels[t + 1].
struct Sample {
  std::vector<int64_t> ids;
  std::vector<int64_t> labels;
  int64_t real_tokens = 0;  ///< what counts as throughput: the ids, less padding that came with the file
  bool truncated = false;
  /// A token that ends a row of bare ids as padding would, though the model does not name it as padding.
  std::optional<int64_t> apparent_pad_token;
  /// Where each sequence after the first starts, if it is packed. The label there is ignored.
  std::vector<int64_t> starts;

  int64_t target_count() const;
  int64_t tokens_to_last_target() const;
  /// The real tokens, and any padding up to the last target. Only these are computed.
  int64_t used_tokens() const;
  /// The start and the end of each sequence within the first `tokens`.
  std::vector<std::pair<int64_t, int64_t>> sequences(int64_t tokens) const;
};

class Dataset {
 public:
  virtual ~Dataset() = default;

  /// The number of samples, or `enough` if there are more: a large file need not be read to its end.
  virtual int64_t count_up_to(int64_t enough) = 0;
  /// Throws BadInput, naming the place, for a sample that is malformed or outside the vocabulary.
  virtual Sample read(int64_t index) = 0;
  /// Where the user finds a sample, such as "tokens.jsonl, line 7".
  virtual std::string locate(int64_t index) const = 0;
};

bool is_generated_data(const std::string& name);

/// `synthetic` or `uniform`, without end. Training and held-out samples come from separate streams.
std::unique_ptr<Dataset> generated_data(const Job& job, bool held_out);

}  // namespace accelbench
