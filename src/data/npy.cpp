// NumPy arrays of integers: one dimension is a stream of tokens, two are a sample a row.
#include <algorithm>
#include <utility>

#include "accelbench/error.hpp"
#include "data/token_file.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// What follows 'key': in the header's Python dictionary.
std::string_view header_value(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  return colon == std::string_view::npos ? "" : trimmed(header.substr(colon + 1));
}

class NpyFile final : public TokenFile {
 public:
  NpyFile(SourceFile file, const Job& job) : TokenFile(std::move(file), job) {
    const std::string header = read_header();
    parse_type(header_value(header, "descr"));
    parse_shape(header_value(header, "shape"));
    column_major_ = shape_.size() == 2 && header_value(header, "fortran_order").starts_with("True");
  }

  int64_t count_up_to(int64_t enough) override {
    return std::min(enough, shape_.size() == 2 ? shape_[0] : std::max<int64_t>(shape_[0] / seq_len_, 1));
  }

  std::string locate(int64_t index) const override {
    return shape_.size() == 2 ? fmt::format("{}, row {}", file_.name(), index)
                              : fmt::format("{}, the sample from token {}", file_.name(), index * seq_len_);
  }

 private:
  bool is_stream() const override { return shape_.size() == 1; }

  Sample read_row(int64_t index, int64_t tokens) override {
    const int64_t row_length = shape_.size() == 2 ? shape_[1] : std::min(seq_len_, shape_[0]);
    Sample sample{std::vector<int64_t>(std::min(row_length, tokens))};
    const int64_t count = std::ssize(sample.ids);
    const std::string row = column_major_ ? gather_row(index, count) : read_values(index * row_length, count);
    for (int64_t i = 0; i < count; ++i) sample.ids[i] = value_at(row, i);
    return sample;
  }

  std::string read_values(int64_t first, int64_t count) const {
    return file_.read(values_start_ + first * item_bytes_, count * item_bytes_);
  }

  /// Each token of a row lies in another column, so the columns are read for many rows at a time.
  std::string gather_row(int64_t index, int64_t count) {
    constexpr int64_t kRowsAtOnce = 64;
    const int64_t first = index - index % kRowsAtOnce;
    if (std::exchange(first_held_row_, first) != first) held_columns_.clear();
    while (std::ssize(held_columns_) < count)
      held_columns_.push_back(read_values(std::ssize(held_columns_) * shape_[0] + first, kRowsAtOnce));
    std::string row;
    for (int64_t i = 0; i < count; ++i)
      row.append(held_columns_[i], (index - first) * item_bytes_, item_bytes_);
    return row;
  }

  int64_t value_at(std::string_view values, int64_t index) const {
    uint64_t bits = 0;
    for (int64_t i = 0; i < item_bytes_; ++i) {
      bits = bits << 8 | static_cast<unsigned char>(
                             values[index * item_bytes_ + (big_endian_ ? i : item_bytes_ - 1 - i)]);
    }
    const int64_t unused_bits = 64 - 8 * item_bytes_;
    return is_signed_ ? static_cast<int64_t>(bits << unused_bits) >> unused_bits : static_cast<int64_t>(bits);
  }

  [[noreturn]] void refuse_file(std::string_view reason) const {
    throw BadInput(fmt::format("{}: {}", file_.name(), reason));
  }

  std::string read_header() {
    const std::string bytes = file_.read(0, 12);
    if (bytes.size() < 12) refuse_file("it is cut short");
    if (bytes[6] < 1 || bytes[6] > 3)
      refuse_file(fmt::format(".npy version {} is not supported", int{bytes[6]}));
    const size_t start = bytes[6] == 1 ? 10 : 12;
    size_t length = 0;
    for (size_t i = start; i > 8; --i) length = length << 8 | static_cast<unsigned char>(bytes[i - 1]);
    if (length > file_.size() - start) refuse_file("it is cut short");
    if (length > limits::kNpyHeaderBytes)
      limits::refuse_bytes(file_.name(), "the size of its header", limits::kNpyHeaderBytes);
    values_start_ = start + length;
    return file_.read(start, length);
  }

  void parse_type(std::string_view value) {
    const std::string_view type = value.empty() ? "" : value.substr(1, value.find(value.front(), 1) - 1);
    const auto is_one_of = [&](size_t at, std::string_view choices) {
      return choices.find(type[at]) != std::string_view::npos;
    };
    if (type.size() != 3 || !is_one_of(0, "<>|=") || !is_one_of(1, "iu") || !is_one_of(2, "1248")) {
      refuse_file(fmt::format("its dtype is {}, and tokens must be integers, such as uint16 or int32",
                              in_quotes(type)));
    }
    big_endian_ = type[0] == '>';
    is_signed_ = type[1] == 'i';
    item_bytes_ = type[2] - '0';
  }

  void parse_shape(std::string_view value) {
    const size_t close = value.find(')');
    if (!value.starts_with('(') || close == std::string_view::npos) refuse_file("its header has no shape");
    const std::string shape(value.substr(0, close + 1));
    std::istringstream sizes(shape.substr(1, close - 1));
    const size_t bytes = file_.size() - values_start_;
    auto room = static_cast<int64_t>(bytes) / item_bytes_;
    for (std::string size; std::getline(sizes, size, ',') && !trimmed(size).empty();) {
      shape_.push_back(parse_integer(trimmed(size)).value_or(0));
      if (shape_.back() <= 0)
        refuse_file(fmt::format("its shape is {}, which holds no tokens", in_quotes(shape)));
      room /= shape_.back();
    }
    if (shape_.empty() || shape_.size() > 2)
      refuse_file(fmt::format("its shape is {}; tokens have one or two dimensions", in_quotes(shape)));
    if (room == 0)
      refuse_file(fmt::format("it is cut short: the shape {} needs more than its {} bytes", shape, bytes));
  }

  size_t values_start_ = 0;
  std::vector<int64_t> shape_;
  int64_t item_bytes_ = 0;
  bool is_signed_ = false;
  bool big_endian_ = false;
  bool column_major_ = false;
  std::vector<std::string> held_columns_;
  int64_t first_held_row_ = 0;
};

}  // namespace

std::unique_ptr<TokenFile> open_npy(SourceFile file, const Job& job) {
  return std::make_unique<NpyFile>(std::move(file), job);
}

}  // namespace accelbench
