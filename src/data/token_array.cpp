#include "data/token_array.hpp"

#include <algorithm>
#include <utility>

#include "util/text.hpp"

namespace accelbench {
namespace {

class ArrayFile final : public TokenFile {
 public:
  ArrayFile(SourceFile file, const Job& job, TokenArray array)
      : TokenFile(std::move(file), job), array_(std::move(array)) {}

  int64_t count_up_to(int64_t enough) override {
    return std::min(enough, is_stream() ? std::max<int64_t>(array_.shape[0] / seq_len_, 1) : array_.shape[0]);
  }

  std::string locate(int64_t index) const override {
    return is_stream() ? fmt::format("{}, the sample from token {}", file_.name(), index * seq_len_)
                       : fmt::format("{}, row {}", file_.name(), index);
  }

 private:
  bool is_stream() const override { return array_.shape.size() == 1; }
  bool may_be_padded(int64_t /*index*/) const override { return array_.may_be_padded; }

  Sample read_row(int64_t index, int64_t tokens) override {
    const int64_t row_length = is_stream() ? std::min(seq_len_, array_.shape[0]) : array_.shape[1];
    Sample sample{std::vector<int64_t>(std::min(row_length, tokens))};
    const int64_t count = std::ssize(sample.ids);
    const std::string row =
        array_.is_column_major ? gather_row(index, count) : read_values(index * row_length, count);
    for (int64_t i = 0; i < count; ++i) sample.ids[i] = value_at(row, i);
    if (!array_.may_be_padded) sample.labels = sample.ids;
    return sample;
  }

  std::string read_values(int64_t first, int64_t count) const {
    return file_.read(array_.start + first * array_.item_bytes, count * array_.item_bytes);
  }

  /// Each token of a row lies in another column, so the columns are read for many rows at a time.
  std::string gather_row(int64_t index, int64_t count) {
    constexpr int64_t kRowsAtOnce = 64;
    const int64_t first = index - index % kRowsAtOnce;
    if (std::exchange(first_held_row_, first) != first) held_columns_.clear();
    while (std::ssize(held_columns_) < count)
      held_columns_.push_back(read_values(std::ssize(held_columns_) * array_.shape[0] + first, kRowsAtOnce));
    std::string row;
    for (int64_t i = 0; i < count; ++i)
      row.append(held_columns_[i], (index - first) * array_.item_bytes, array_.item_bytes);
    return row;
  }

  int64_t value_at(std::string_view values, int64_t index) const {
    const int64_t bytes = array_.item_bytes;
    uint64_t bits = 0;
    for (int64_t i = 0; i < bytes; ++i)
      bits = bits << 8 |
             static_cast<unsigned char>(values[index * bytes + (array_.is_big_endian ? i : bytes - 1 - i)]);
    const int64_t unused_bits = 64 - 8 * bytes;
    return array_.is_signed ? static_cast<int64_t>(bits << unused_bits) >> unused_bits
                            : static_cast<int64_t>(bits);
  }

  TokenArray array_;
  std::vector<std::string> held_columns_;
  int64_t first_held_row_ = 0;
};

}  // namespace

std::unique_ptr<TokenFile> open_array(SourceFile file, const Job& job, TokenArray array) {
  return std::make_unique<ArrayFile>(std::move(file), job, std::move(array));
}

}  // namespace accelbench
