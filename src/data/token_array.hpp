// Tokens that lie in a file as an array of integers, and the headers that describe one.
#pragma once

#include "data/token_file.hpp"

namespace accelbench {

struct TokenArray {
  size_t start = 0;
  std::vector<int64_t> shape;  ///< one dimension is a stream of tokens, and two are a sample a row
  int64_t item_bytes = 2;
  bool is_signed = false;
  bool is_big_endian = false;
  bool is_column_major = false;
  bool may_be_padded = true;
};

/// The file must hold all of `array`.
std::unique_ptr<TokenFile> open_array(SourceFile file, const Job& job, TokenArray array);

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// Each of these throws BadInput unless the file holds all of the array that it returns.
TokenArray npy_array(const SourceFile& file);
TokenArray megatron_array(const SourceFile& file, const SourceFile& index);
/// nanoGPT's, which has no header, or llm.c's.
TokenArray bin_array(const SourceFile& file);

struct MegatronFiles {
  std::filesystem::path tokens;
  std::filesystem::path index;
};

/// The pair that `path` is one of, or is the prefix of.
std::optional<MegatronFiles> megatron_files(const std::filesystem::path& path);

}  // namespace accelbench
