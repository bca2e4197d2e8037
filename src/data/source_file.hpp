// A file of tokens or weights, which a run goes on reading for hours.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "util/descriptor.hpp"
#include "util/input_file.hpp"

namespace accelbench {

/// It is read in parts and not mapped, since a mapped file that is cut short kills the process. A pipe is
/// read whole.
class SourceFile {
 public:
  /// Throws BadInput.
  explicit SourceFile(const std::filesystem::path& path);
  /// For a file that was made from the user's, which messages name in its place.
  SourceFile(const std::filesystem::path& path, std::string name) : SourceFile(path) {
    name_ = std::move(name);
  }

  const std::string& name() const { return name_; }
  size_t size() const { return held_ ? held_->bytes().size() : size_ - start_; }
  /// Whether the bytes are only in memory, as a pipe's are.
  bool is_held() const { return held_.has_value(); }
  /// Up to `count` bytes, as far as size(). Throws RunFailed if the file no longer has them.
  std::string read(size_t offset, size_t count) const;
  /// The little-endian number at `offset`, with zeros for bytes past the end.
  template <typename Number>
  Number number_at(size_t offset) const {
    Number number = 0;
    read(offset, sizeof number).copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  }

  /// Makes the bytes UTF-8 with no byte-order mark, from UTF-8 or UTF-16.
  void decode_text();

  /// Throws RunFailed if the file was written to since it was opened.
  void require_unchanged() const;
  [[noreturn]] void fail_as_changed() const;

 private:
  std::string name_;
  Descriptor descriptor_;
  std::optional<InputFile> held_;
  size_t start_ = 0;
  size_t size_ = 0;
  timespec written_at_{};
};

}  // namespace accelbench
