// Padding in a row that has only ids: no labels and no mask say where it is, so its tokens must.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>

#include "job/model_source.hpp"

namespace accelbench {

class PaddingRule {
 public:
  /// The fillers are the pad and end-of-text tokens of config.json, and of a folder's generation_config.json.
  explicit PaddingRule(const ModelSource& model);

  /// How many tokens at that end are padding. A stream is cut anywhere, so a lone filler there is text.
  int64_t leading(std::span<const int64_t> ids, bool is_stream) const;
  int64_t closing(std::span<const int64_t> ids, bool is_stream) const;

 private:
  bool is_padding(int64_t token, int64_t run, bool is_stream) const;

  std::set<int64_t> fillers_;
  std::set<int64_t> markers_;  ///< of a text's start or end: one of them alone is no padding
};

/// The length of the run of one token that ends `ids`.
int64_t closing_run(std::span<const int64_t> ids);

/// The token that ends `ids`, if it does so as padding would: in a long run, and nowhere before it.
std::optional<int64_t> apparent_pad_token(std::span<const int64_t> ids);

}  // namespace accelbench
