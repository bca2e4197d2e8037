#include "data/source_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// A pipe must be opened only once, so anything else is left to InputFile.
int open_if_regular(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1;
}

}  // namespace

SourceFile::SourceFile(const std::filesystem::path& path)
    : name_(path.string()), descriptor_(open_if_regular(path)) {
  struct stat status{};
  if (descriptor_.get() < 0 || fstat(descriptor_.get(), &status) != 0 || status.st_size == 0) {
    held_.emplace(path);
    return;
  }
  size_ = static_cast<size_t>(status.st_size);
  written_at_ = status.st_mtim;
}

std::string SourceFile::read(size_t offset, size_t count) const {
  if (offset >= size()) return {};
  if (held_) return std::string(held_->bytes().substr(offset, count));
  std::string bytes(std::min(count, size() - offset), '\0');
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t got = pread(descriptor_.get(), bytes.data() + done, bytes.size() - done,
                              static_cast<off_t>(start_ + offset + done));
    if (got == 0) fail_as_changed();
    if (got > 0) {
      done += static_cast<size_t>(got);
    } else if (errno != EINTR) {
      const std::string cause = std::strerror(errno);
      throw RunFailed(fmt::format("cannot read {}: {}", in_quotes(name_), cause));
    }
  }
  return bytes;
}

void SourceFile::decode_text() {
  const std::string start = read(0, 3);
  // These begin UTF-16 or gzip. InputFile converts the one whole, and refuses the other.
  constexpr std::string_view kForeignBytes("\0\x1f\xfe\xff", 4);
  if (!held_ && start.find_first_of(kForeignBytes) < 2) held_.emplace(name_);
  if (held_) {
    held_->decode_text();
  } else if (start == "\xef\xbb\xbf") {
    start_ = start.size();
  }
}

void SourceFile::require_unchanged() const {
  if (held_) return;
  struct stat status{};
  if (fstat(descriptor_.get(), &status) != 0 || static_cast<size_t>(status.st_size) != size_ ||
      status.st_mtim.tv_sec != written_at_.tv_sec || status.st_mtim.tv_nsec != written_at_.tv_nsec) {
    fail_as_changed();
  }
}

void SourceFile::fail_as_changed() const {
  throw RunFailed(in_quotes(name_) + " changed during the run; run again, on a copy that nothing writes to");
}

}  // namespace accelbench
