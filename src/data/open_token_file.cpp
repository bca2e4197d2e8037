// Which reader a file needs.
#include "accelbench/error.hpp"
#include "data/token_array.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

constexpr size_t kStartBytes = size_t{1} << 16;

[[noreturn]] void refuse_format(const SourceFile& file, std::string_view what) {
  throw BadInput(
      fmt::format("{}: it is {}. docs/data.md lists the formats of text and tokens.", file.name(), what));
}

/// Whether its first line is an object with that key. Inside a string, the closing quote would be escaped.
bool starts_with_input_ids(const SourceFile& file) {
  for (size_t bytes = kStartBytes;; bytes *= 4) {
    const std::string start = file.read(0, bytes);
    const std::string_view text = trimmed(start);
    if (!text.empty() && !text.starts_with('{')) return false;
    const size_t end = text.find_first_of("\r\n");
    if (contains(text.substr(0, end), "\"input_ids\"")) return true;
    if (end != std::string_view::npos || start.size() < bytes) return false;
    if (bytes > limits::kTokenLineBytes)
      limits::refuse_bytes(file.name(), "the length of line 1", limits::kTokenLineBytes);
  }
}

void require_text(const SourceFile& file) {
  const std::string start = file.read(0, kStartBytes);
  const std::string_view text = trimmed(start);
  if (text.empty()) refuse_format(file, start.size() < kStartBytes ? "empty" : "blank at its start");
  if (text.find('\0') != std::string_view::npos) refuse_format(file, "in no known format");
  if (text.find_first_not_of("0123456789 \t\r\n,;.e+-[]") == std::string_view::npos &&
      text.find_first_of("0123456789") != std::string_view::npos)
    refuse_format(file, "only numbers, which would be tokenised as text; save tokens as .npy");
}

}  // namespace

std::unique_ptr<TokenFile> open_token_file(const std::filesystem::path& path, const Job& job,
                                           const TextReader& read_text) {
  if (const std::optional<MegatronFiles> pair = megatron_files(path)) {
    SourceFile file(pair->tokens);
    TokenArray array = megatron_array(file, SourceFile(pair->index));
    return open_array(std::move(file), job, std::move(array));
  }
  const std::string name = path.string();
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    throw BadInput(fmt::format("the data {} is not synthetic, uniform or an existing file.{}",
                               in_quotes(name), suggestion(name, {"synthetic", "uniform"})));
  }
  SourceFile file(path);
  const std::string magic = file.read(0, kNpyMagic.size());
  if (magic.starts_with("PK\x03\x04")) refuse_format(file, "a zip archive, such as .npz, .pt or .xlsx");
  if (magic == kNpyMagic || has_extension(name, ".bin")) {
    TokenArray array = magic == kNpyMagic ? npy_array(file) : bin_array(file);
    return open_array(std::move(file), job, std::move(array));
  }
  if (has_extension(name, ".npy")) refuse_format(file, "without a NumPy header");
  if (has_extension(name, ".arrow")) refuse_format(file, "Arrow, which to_parquet() converts");
  if (!magic.starts_with("PAR1")) {
    if (has_extension(name, ".parquet")) refuse_format(file, "without Parquet's header");
    file.decode_text();
    if (starts_with_input_ids(file)) return open_json_lines(std::move(file), job);
    require_text(file);
  }
  if (!read_text) refuse_format(file, "not a file of tokens");
  return read_text(file);
}

}  // namespace accelbench
