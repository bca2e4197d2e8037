// JSON Lines: an object a line, with input_ids and optionally labels and attention_mask.
#include <algorithm>
#include <cmath>

#include "core/fields.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "data/token_file.hpp"

namespace accelbench {
namespace {

std::vector<int64_t> integers(const Fields& fields, const std::string& key) {
  const Json* list = fields.array(key);
  if (list == nullptr) return {};
  // A tokeniser that returns tensors wraps its row in a batch of one.
  if (list->size() == 1 && list->front().is_array()) list = &list->front();
  std::vector<int64_t> values;
  values.reserve(list->size());
  for (const Json& item : *list) {
    const double value = item.is_boolean()  ? (item.get<bool>() ? 1 : 0)
                         : item.is_number() ? item.get<double>()
                                            : NAN;
    if (!(std::abs(value) < 1e15) || value != std::floor(value))
      fields.refuse(key, brief(item) + " is not a token id");
    values.push_back(static_cast<int64_t>(value));
  }
  return values;
}

class JsonLinesFile final : public TokenFile {
 public:
  using TokenFile::TokenFile;

  int64_t count_up_to(int64_t enough) override {
    const std::string_view text = file_.bytes();
    while (std::ssize(lines_) < enough && scanned_ < text.size()) {
      const auto is_break = [](char c) { return c == '\n' || c == '\r'; };
      const std::string_view rest = text.substr(scanned_, limits::kTokenLineBytes + 1);
      const size_t end = scanned_ + (std::ranges::find_if(rest, is_break) - rest.begin());
      if (end - scanned_ > limits::kTokenLineBytes)
        limits::refuse_bytes(name_, concat("the length of line ", lines_scanned_ + 1),
                             limits::kTokenLineBytes);
      const std::string_view line = trimmed(text.substr(scanned_, end - scanned_));
      ++lines_scanned_;
      if (!line.empty()) lines_.push_back({line, lines_scanned_});
      note_read(end - scanned_);
      scanned_ = end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
    }
    return std::min(enough, std::ssize(lines_));
  }

  std::string locate(int64_t index) const override {
    return concat(name_, ", line ", lines_.at(index).number);
  }

 private:
  Sample read_row(int64_t index) override {
    count_up_to(index + 1);
    const Json json = parse_json(lines_.at(index).text, locate(index));
    note_read(lines_[index].text.size());
    const Fields fields(json, locate(index));
    if (fields.find("input_ids") == nullptr)
      fields.refuse("input_ids", "each line needs it; docs/data.md shows how to tokenise text");

    Sample sample{integers(fields, "input_ids")};
    const auto parallel_list = [&](const std::string& key) {
      std::vector<int64_t> values = integers(fields, key);
      if (fields.find(key) != nullptr && values.size() != sample.ids.size()) {
        refuse(index, concat(key, " has ", values.size(), " entries and input_ids has ", sample.ids.size()));
      }
      return values;
    };
    sample.labels = parallel_list("labels");
    std::vector<int64_t> mask = parallel_list("attention_mask");
    if (mask.empty()) mask.assign(sample.ids.size(), 1);
    const std::vector<int64_t> positions = parallel_list("position_ids");

    const auto first = std::ranges::find(mask, 1) - mask.begin();
    const auto end =
        std::find_if(mask.begin() + first, mask.end(), [](int64_t flag) { return flag != 1; }) - mask.begin();
    if (std::ranges::count(mask, 0) != std::ssize(mask) - (end - first)) {
      fields.refuse("attention_mask", "it must be one run of ones, with zeros only at the ends");
    }
    if (!positions.empty() && !std::is_sorted(positions.begin() + first, positions.begin() + end)) {
      fields.refuse("position_ids", "packed sequences are not supported");
    }
    for (std::vector<int64_t>* list : {&sample.ids, &sample.labels}) {
      if (!list->empty()) *list = {list->begin() + first, list->begin() + end};
    }
    return sample;
  }

  struct Line {
    std::string_view text;
    int64_t number;
  };

  std::vector<Line> lines_;
  size_t scanned_ = 0;
  int64_t lines_scanned_ = 0;
};

}  // namespace

std::unique_ptr<Dataset> open_json_lines(InputFile file, const std::string& name, const Job& job) {
  return std::make_unique<JsonLinesFile>(std::move(file), name, job);
}

}  // namespace accelbench
