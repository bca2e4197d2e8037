// The header of a NumPy array of integers.
#include <sstream>

#include "accelbench/error.hpp"
#include "data/token_array.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// What follows 'key': in the header's Python dictionary.
std::string_view header_value(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  return colon == std::string_view::npos ? "" : trimmed(header.substr(colon + 1));
}

class NpyHeader {
 public:
  explicit NpyHeader(const SourceFile& file) : file_(file) {
    const std::string header = read_header();
    parse_type(header_value(header, "descr"));
    parse_shape(header_value(header, "shape"));
    array_.is_column_major =
        array_.shape.size() == 2 && header_value(header, "fortran_order").starts_with("True");
  }

  const TokenArray& array() const { return array_; }

 private:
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
    array_.start = start + length;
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
    array_.is_big_endian = type[0] == '>';
    array_.is_signed = type[1] == 'i';
    array_.item_bytes = type[2] - '0';
  }

  void parse_shape(std::string_view value) {
    const size_t close = value.find(')');
    if (!value.starts_with('(') || close == std::string_view::npos) refuse_file("its header has no shape");
    const std::string shape(value.substr(0, close + 1));
    std::istringstream sizes(shape.substr(1, close - 1));
    const size_t bytes = file_.size() - array_.start;
    auto room = static_cast<int64_t>(bytes) / array_.item_bytes;
    for (std::string size; std::getline(sizes, size, ',') && !trimmed(size).empty();) {
      array_.shape.push_back(parse_integer(trimmed(size)).value_or(0));
      if (array_.shape.back() <= 0)
        refuse_file(fmt::format("its shape is {}, which holds no tokens", in_quotes(shape)));
      room /= array_.shape.back();
    }
    if (array_.shape.empty() || array_.shape.size() > 2)
      refuse_file(fmt::format("its shape is {}; tokens have one or two dimensions", in_quotes(shape)));
    if (room == 0)
      refuse_file(fmt::format("it is cut short: the shape {} needs more than its {} bytes", shape, bytes));
  }

  const SourceFile& file_;
  TokenArray array_;
};

}  // namespace

TokenArray npy_array(const SourceFile& file) { return NpyHeader(file).array(); }

}  // namespace accelbench
