// JSON Lines: a sample a line.
#include <algorithm>
#include <utility>

#include "data/json_row.hpp"
#include "data/token_file.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

class JsonLinesFile final : public TokenFile {
 public:
  using TokenFile::TokenFile;

  int64_t count_up_to(int64_t enough) override {
    while (std::ssize(lines_) < enough && scanned_ < file_.size()) scan_line();
    return std::min(enough, std::ssize(lines_));
  }

  std::string locate(int64_t index) const override {
    return fmt::format("{}, line {}", file_.name(), lines_.at(index).number);
  }

 private:
  Sample read_row(int64_t index, int64_t /*tokens*/) override {
    count_up_to(index + 1);
    const Line& line = lines_.at(index);
    return parse_json_row(trimmed(file_.read(line.start, line.bytes)), locate(index));
  }

  /// The next bytes to scan, which are none only at the end of the file.
  std::string_view ahead() {
    constexpr size_t kBufferBytes = size_t{1} << 16;
    if (scanned_ >= buffer_start_ + buffer_.size()) {
      buffer_ = file_.read(scanned_, kBufferBytes);
      buffer_start_ = scanned_;
    }
    return std::string_view(buffer_).substr(scanned_ - buffer_start_);
  }

  void scan_line() {
    const size_t start = scanned_;
    ++lines_scanned_;
    bool is_blank = true;
    for (bool has_ended = false; !has_ended;) {
      const std::string_view text = ahead();
      const size_t length =
          std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin();
      is_blank = is_blank && trimmed(text.substr(0, length)).empty();
      has_ended = text.empty() || length < text.size();
      scanned_ += length;
      if (scanned_ - start > limits::kTokenLineBytes)
        limits::refuse_bytes(file_.name(), fmt::format("the length of line {}", lines_scanned_),
                             limits::kTokenLineBytes);
    }
    if (!is_blank) lines_.push_back({start, scanned_ - start, lines_scanned_});
    for (const char ending : {'\r', '\n'}) scanned_ += ahead().starts_with(ending) ? 1 : 0;
  }

  struct Line {
    size_t start;
    size_t bytes;
    int64_t number;
  };

  std::vector<Line> lines_;
  std::string buffer_;
  size_t buffer_start_ = 0;
  size_t scanned_ = 0;
  int64_t lines_scanned_ = 0;
};

}  // namespace

std::unique_ptr<TokenFile> open_json_lines(SourceFile file, const Job& job) {
  return std::make_unique<JsonLinesFile>(std::move(file), job);
}

}  // namespace accelbench
