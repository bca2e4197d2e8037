// The .bin files of Megatron, nanoGPT and llm.c. Each trains on its file as one stream, and so do we.
#include <map>

#include "accelbench/error.hpp"
#include "data/token_array.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void refuse_bin(const SourceFile& file, std::string_view reason) {
  throw BadInput(fmt::format("{}: {}", file.name(), reason));
}

TokenArray stream_to_end(const SourceFile& file, TokenArray array) {
  const auto bytes = static_cast<int64_t>(file.size()) - static_cast<int64_t>(array.start);
  if (bytes <= 0) refuse_bin(file, "it holds no tokens");
  if (bytes % array.item_bytes != 0)
    refuse_bin(file, fmt::format("its size is not a whole number of {}-bit tokens", 8 * array.item_bytes));
  array.shape = {bytes / array.item_bytes};
  return array;
}

/// No vocabulary is large enough for the upper half of a wider token to be more than a few.
bool has_wide_tokens(const SourceFile& file) {
  constexpr size_t kFewestBytes = 64;
  const std::string start = file.read(0, size_t{1} << 16);
  if (file.size() % 4 != 0 || start.size() < kFewestBytes) return false;
  for (size_t i = 2; i < start.size(); i += 4) {
    if (static_cast<unsigned char>(start[i]) > 3 || start[i + 1] != 0) return false;
  }
  return true;
}

}  // namespace

std::optional<MegatronFiles> megatron_files(const fs::path& path) {
  std::error_code ignored;
  const bool exists = fs::exists(path, ignored);
  if (exists && path.extension() != ".bin" && path.extension() != ".idx") return std::nullopt;
  const std::string prefix = exists ? fs::path(path).replace_extension() : path;
  if (!fs::exists(prefix + ".idx", ignored)) return std::nullopt;
  return MegatronFiles{prefix + ".bin", prefix + ".idx"};
}

/// The index has a header, each sequence's length as int32, and then each one's offset in bytes as int64.
TokenArray megatron_array(const SourceFile& file, const SourceFile& index) {
  constexpr std::string_view kMagic("MMIDIDX\0\0", 9);
  constexpr size_t kHeaderBytes = 34;
  if (index.read(0, kMagic.size()) != kMagic || index.number_at<uint64_t>(9) != 1)
    refuse_bin(index, "it is not version 1 of Megatron's index");
  static const std::map<int, std::pair<int64_t, bool>> kTypes{
      {1, {1, false}}, {2, {1, true}}, {3, {2, true}}, {4, {4, true}}, {5, {8, true}}, {8, {2, false}}};
  const auto type = kTypes.find(index.number_at<uint8_t>(17));
  if (type == kTypes.end()) refuse_bin(index, "its type of token is not an integer");
  const auto sequences = index.number_at<uint64_t>(18);
  if (index.size() < kHeaderBytes || sequences > (index.size() - kHeaderBytes) / 12)
    refuse_bin(index, "it is cut short");
  if (sequences == 0) refuse_bin(index, "it lists no sequences");

  const auto [item_bytes, is_signed] = type->second;
  const uint64_t last_length = index.number_at<uint32_t>(kHeaderBytes + 4 * (sequences - 1));
  const uint64_t end =
      index.number_at<uint64_t>(kHeaderBytes + 12 * sequences - 8) + last_length * item_bytes;
  if (end != file.size())
    refuse_bin(file, fmt::format("it has {} bytes, and {} describes {}", file.size(), index.name(), end));
  return stream_to_end(file, {.item_bytes = item_bytes, .is_signed = is_signed});
}

TokenArray bin_array(const SourceFile& file) {
  // llm.c's header is 256 int32s: one of these, a version, and the number of tokens.
  constexpr int32_t kLlmc16 = 20240520;
  constexpr int32_t kLlmc32 = 20240801;
  const auto magic = file.number_at<int32_t>(0);
  if (magic == kLlmc16 || magic == kLlmc32) {
    TokenArray array = stream_to_end(file, {.start = 1024, .item_bytes = magic == kLlmc16 ? 2 : 4});
    if (const auto tokens = file.number_at<int32_t>(8); tokens != array.shape[0])
      refuse_bin(file, fmt::format("it has {} tokens, and its header says {}", array.shape[0], tokens));
    return array;
  }
  if (has_wide_tokens(file)) {
    refuse_bin(file,
               "its tokens seem wider than the 16 bits of nanoGPT's. Put Megatron's .idx beside it, or save "
               "them as .npy");
  }
  return stream_to_end(file, {});
}

}  // namespace accelbench
