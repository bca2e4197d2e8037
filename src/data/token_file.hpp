// What the readers of token files share.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "data/dataset.hpp"
#include "data/padding.hpp"
#include "data/source_file.hpp"
#include "data/training_data.hpp"

namespace accelbench {

/// Turns a file's rows into samples for one job: checks, cuts and finds the padding.
class TokenFile : public Dataset {
 public:
  TokenFile(SourceFile file, const Job& job);

  Sample read(int64_t index) final;
  const SourceFile& source() const { return file_; }

 protected:
  /// The row as stored, or at least its first `tokens`. It has no labels if the file gives only ids.
  virtual Sample read_row(int64_t index, int64_t tokens) = 0;
  /// Whether the rows are cut from one long sequence.
  virtual bool is_stream() const { return false; }
  /// False for a row that was tokenised for us, which has labels and in which every token is real.
  virtual bool may_be_padded(int64_t /*index*/) const { return true; }

  [[noreturn]] void refuse(int64_t index, std::string_view reason) const;

  SourceFile file_;
  int64_t seq_len_;

 private:
  void label_ids(int64_t index, Sample& row);
  int64_t count_real_tokens(const Sample& sample) const;

  int64_t vocab_;
  std::optional<int64_t> pad_token_;
  PaddingRule padding_;
};

/// Any file that --data names. All but headerless tokens are told apart by content.
std::unique_ptr<TokenFile> open_token_file(const std::filesystem::path& path, const Job& job,
                                           const TextReader& read_text = {});

std::unique_ptr<TokenFile> open_json_lines(SourceFile file, const Job& job);

}  // namespace accelbench
