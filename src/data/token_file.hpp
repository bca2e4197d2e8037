// What the readers of token files share.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/input_file.hpp"
#include "data/dataset.hpp"

namespace accelbench {

/// Turns a file's rows into samples for one job: checks, cuts and finds the padding.
class TokenFile : public Dataset {
 public:
  TokenFile(InputFile file, std::string name, const Job& job);

  Sample read(int64_t index) final;

 protected:
  /// The row as stored, or at least its first seq_len + 1 tokens. No labels means the ids are the labels.
  virtual Sample read_row(int64_t index) = 0;

  [[noreturn]] void refuse(int64_t index, std::string_view reason) const;
  /// Call after reading `bytes` of the file, so that they do not stay in memory.
  void note_read(size_t bytes);

  InputFile file_;
  std::string name_;
  int64_t seq_len_;

 private:
  int64_t count_real_tokens(const Sample& sample) const;

  int64_t vocab_;
  std::optional<int64_t> pad_token_;
  size_t unreleased_bytes_ = 0;
};

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

std::unique_ptr<Dataset> open_npy(InputFile file, const std::string& name, const Job& job);
std::unique_ptr<Dataset> open_json_lines(InputFile file, const std::string& name, const Job& job);

}  // namespace accelbench
