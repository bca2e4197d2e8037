#include "util/input_file.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "accelbench/error.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

[[noreturn]] void cannot_read(const std::string& name, std::string_view cause) {
  throw BadInput(fmt::format("cannot read {}: {}", in_quotes(name), cause));
}

std::string read_stream(std::FILE* file, const std::string& name, size_t most_bytes) {
  std::string contents;
  std::array<char, 65536> buffer{};
  while (const size_t count = std::fread(buffer.data(), 1, buffer.size(), file)) {
    if (contents.size() + count > most_bytes) limits::refuse_bytes(name, "the size of a pipe", most_bytes);
    contents.append(buffer.data(), count);
  }
  if (std::ferror(file) != 0) cannot_read(name, std::strerror(errno));
  return contents;
}

/// The name that iconv gives the encoding, or null for UTF-8.
const char* wide_encoding(std::string_view bytes) {
  constexpr std::array<const char*, 5> kByType{nullptr, "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"};
  rapidjson::MemoryStream stream(bytes.data(), bytes.size());
  return kByType.at(rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream>(stream).GetType());
}

std::string to_utf8(std::string_view bytes, const char* encoding, const std::string& name) {
  if (bytes.size() > limits::kUtf16Bytes)
    limits::refuse_bytes(name, "the size of a file in UTF-16", limits::kUtf16Bytes);
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1)
    cannot_read(name, fmt::format("it is {}; save it as UTF-8", encoding));
  std::string text(bytes.size() / 2 * 3, '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) cannot_read(name, "it is neither UTF-8 nor UTF-16 text");
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path, size_t most_bytes) : name_(path.string()) {
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0) cannot_read(name_, std::strerror(errno));
  if (S_ISDIR(status.st_mode)) cannot_read(name_, "it is a folder");
  if (!S_ISREG(status.st_mode) || status.st_size == 0) {
    hold(read_stream(file.get(), name_, std::min(most_bytes, limits::kPipeBytes)));
    return;
  }
  mapped_bytes_ = static_cast<size_t>(status.st_size);
  if (mapped_bytes_ > most_bytes) limits::refuse_bytes(name_, "its size", most_bytes);
  void* mapping = mmap(nullptr, mapped_bytes_, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (mapping == MAP_FAILED) cannot_read(name_, std::strerror(errno));
  storage_.reset(mapping, [size = mapped_bytes_](void* start) { munmap(start, size); });
  bytes_ = {static_cast<const char*>(mapping), mapped_bytes_};
}

void InputFile::release_pages() const {
  if (mapped_bytes_ > 0) madvise(storage_.get(), mapped_bytes_, MADV_DONTNEED);
}

InputFile& InputFile::decode_text() {
  if (bytes_.starts_with("\x1f\x8b")) cannot_read(name_, "it is compressed with gzip; unpack it first");
  if (const char* encoding = wide_encoding(bytes_)) hold(to_utf8(bytes_, encoding, name_));
  if (bytes_.starts_with("\xef\xbb\xbf")) bytes_.remove_prefix(3);
  return *this;
}

void InputFile::hold(std::string contents) {
  const auto held = std::make_shared<std::string>(std::move(contents));
  storage_ = held;
  mapped_bytes_ = 0;
  bytes_ = *held;
}

}  // namespace accelbench
