#include "data/tokenised_file.hpp"

#include <algorithm>
#include <cstring>

#include "accelbench/error.hpp"
#include "data/json_row.hpp"
#include "data/token_array.hpp"
#include "util/digest.hpp"
#include "util/fields.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

constexpr size_t kSealBytes = 16;
constexpr uint32_t kNoTarget = uint32_t{1} << 31;

struct RowEntry {
  uint64_t end;
  int64_t line;
  int64_t is_json;
};

void require_intact(bool is_intact, const SourceFile& file) {
  if (!is_intact) throw BadInput(file.name() + ": its cached tokens are damaged");
}

template <typename Item>
std::vector<Item> items_of(const std::string& bytes) {
  std::vector<Item> items(bytes.size() / sizeof(Item));
  if (!items.empty()) std::memcpy(items.data(), bytes.data(), items.size() * sizeof(Item));
  return items;
}

class TokenisedRows final : public TokenFile {
 public:
  TokenisedRows(SourceFile file, const Job& job, std::vector<RowEntry> rows)
      : TokenFile(std::move(file), job), rows_(std::move(rows)) {}

  int64_t count_up_to(int64_t enough) override { return std::min(enough, std::ssize(rows_)); }

  std::string locate(int64_t index) const override {
    const int64_t line = rows_.at(index).line;
    return line > 0 ? fmt::format("{}, line {}", file_.name(), line)
                    : fmt::format("{}, row {}", file_.name(), index + 1);
  }

 private:
  bool may_be_padded(int64_t index) const override { return rows_.at(index).is_json != 0; }

  Sample read_row(int64_t index, int64_t tokens) override {
    const size_t start = index == 0 ? 0 : rows_.at(index - 1).end;
    const size_t bytes = rows_.at(index).end - start;
    if (rows_[index].is_json != 0) return parse_json_row(file_.read(start, bytes), locate(index));
    const auto stored = items_of<uint32_t>(file_.read(start, std::min(bytes, tokens * sizeof(uint32_t))));
    Sample row{std::vector<int64_t>(stored.size()), std::vector<int64_t>(stored.size())};
    for (size_t i = 0; i < stored.size(); ++i) {
      row.ids[i] = stored[i] & ~kNoTarget;
      row.labels[i] = (stored[i] & kNoTarget) != 0 ? kIgnoredLabel : row.ids[i];
    }
    return row;
  }

  std::vector<RowEntry> rows_;
};

}  // namespace

std::string digest_of_start(const SourceFile& file, size_t bytes) {
  constexpr size_t kPartBytes = size_t{1} << 16;
  Digest digest;
  for (size_t done = 0; done < bytes; done += kPartBytes)
    digest.add(file.read(done, std::min(kPartBytes, bytes - done)));
  return digest.hex();
}

bool is_sealed(const SourceFile& file) {
  if (file.size() <= kSealBytes) return false;
  const size_t bytes = file.size() - kSealBytes;
  return file.read(bytes, kSealBytes) == digest_of_start(file, bytes);
}

TokenisedFile open_tokenised(SourceFile file, const Job& job) {
  require_intact(file.size() > kSealBytes + 8, file);
  const size_t summary_end = file.size() - kSealBytes - 8;
  const auto summary_bytes = file.number_at<uint64_t>(summary_end);
  require_intact(summary_bytes < summary_end, file);
  const size_t index_end = summary_end - summary_bytes;
  const Json summary = parse_json(file.read(index_end, summary_bytes), file.name());
  const Fields fields(summary, file.name());
  const size_t bytes = fields.required("bytes", fields.integer("bytes", 4, static_cast<int64_t>(index_end)));

  TokenisedFile found;
  for (const Json& token : summary.value("stop_tokens", Json())) {
    if (token.is_number_unsigned()) found.stop_tokens.push_back(token);
  }
  for (const Json& warning : summary.value("warnings", Json())) {
    if (warning.is_string()) found.warnings.push_back(file.name() + warning.get<std::string>());
  }
  std::vector<RowEntry> rows = items_of<RowEntry>(file.read(bytes, index_end - bytes));
  if (rows.empty()) {
    const TokenArray stream{
        .shape = {static_cast<int64_t>(bytes / 4)}, .item_bytes = 4, .may_be_padded = false};
    found.tokens = open_array(std::move(file), job, stream);
    return found;
  }
  require_intact(std::ranges::is_sorted(rows, {}, &RowEntry::end) && rows.back().end == bytes, file);
  found.tokens = std::make_unique<TokenisedRows>(std::move(file), job, std::move(rows));
  return found;
}

}  // namespace accelbench
