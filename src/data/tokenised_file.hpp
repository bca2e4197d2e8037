// What python/accelbench_text writes of a user's file. In order, with numbers little-endian:
//
// - The rows. Each is tokens as uint32, whose top bit marks one that is no target, or else a JSON object with
//   input_ids. Plain text has no rows, and its tokens are one stream.
// - Three int64s for each row: where it ends, its line or else 0, and whether it is JSON.
// - A JSON summary, and its size as uint64.
// - The seal, which is the digest of all of that.
#pragma once

#include "data/token_file.hpp"

namespace accelbench {

struct TokenisedFile {
  std::unique_ptr<TokenFile> tokens;
  std::vector<int64_t> stop_tokens;  ///< those that end its texts and turns; none if it only had input_ids
  std::vector<std::string> warnings;
};

/// Of the first `bytes` of a file.
std::string digest_of_start(const SourceFile& file, size_t bytes);
bool is_sealed(const SourceFile& file);

/// It does not check the seal. Throws BadInput.
TokenisedFile open_tokenised(SourceFile file, const Job& job);

}  // namespace accelbench
