// Reading users' files, whatever their size or encoding.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace accelbench {

/// A file's bytes: mapped if it is a regular file, read whole if it is a pipe. Throws BadInput.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path, size_t most_bytes = SIZE_MAX);

  std::string_view bytes() const { return bytes_; }
  /// Lets the system drop the pages read so far, so that a large file does not count as resident memory.
  void release_pages() const;

  /// Makes bytes() UTF-8 with no byte-order mark, from UTF-8 or UTF-16.
  InputFile& decode_text();

 private:
  void hold(std::string contents);

  std::string name_;
  std::shared_ptr<void> storage_;
  size_t mapped_bytes_ = 0;
  std::string_view bytes_;
};

}  // namespace accelbench
