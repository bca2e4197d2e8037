// Which tool wrote a file.
#include <deque>

#include "accelbench/error.hpp"
#include "analysis/logs/formats.hpp"
#include "analysis/serving/importer.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench::serving {
namespace {

struct JsonTool {
  const char* name;
  std::array<const char*, 3> keys;  ///< which its every object has
  void (*read)(const Rows&, Importer&);
};

constexpr std::array<JsonTool, 6> kJsonTools{{
    {"SGLang", {"output_throughput", "completed", "total_output_tokens_retokenized"}, read_served},
    {"vLLM serve", {"output_throughput", "completed", "total_output_tokens"}, read_served},
    {"vLLM throughput", {"total_num_tokens", "num_requests", "elapsed_time"}, read_vllm_throughput},
    {"vLLM latency", {"avg_latency", "latencies", "percentiles"}, read_vllm_latency},
    {"llama-bench", {"avg_ts", "n_prompt", "n_gen"}, read_llama_bench},
    {"InferenceX", {"tput_per_gpu", "hw", "conc"}, read_inferencex},
}};

/// A log may be gigabytes, and each tool shows its keys well within this.
std::string_view head_of(std::string_view text) { return trimmed(text.substr(0, size_t{1} << 20)); }

bool starts_with_object(std::string_view head) {
  return (head.starts_with('[') ? trimmed(head.substr(1)) : head).starts_with('{');
}

/// Calls `take` with each object of a list, of JSON Lines or of a document, and the words that place it in
/// messages, until it returns false.
void for_each_object(std::string_view text, const std::string& name,
                     const std::function<bool(Json, std::string)>& take) {
  if (!starts_as_json_lines(text)) {
    Json json = parse_json(text, name);
    if (!json.is_array()) return void(take(std::move(json), name));
    for (size_t i = 0; i < json.size() && take(std::move(json[i]), fmt::format("{}, item {}", name, i + 1));)
      ++i;
    return;
  }
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(
        std::min(line.size() + (text.substr(line.size()).starts_with("\r\n") ? 2 : 1), text.size()));
    const std::string place = fmt::format("{}, line {}", name, number);
    if (!trimmed(line).empty() && !take(parse_json(line, place), place)) return;
  }
}

const JsonTool* json_tool(std::string_view text, const std::string& name) {
  const std::string_view head = head_of(text);
  const auto tool_with = [](const auto& has_key) -> const JsonTool* {
    const auto found = std::ranges::find_if(
        kJsonTools, [&](const JsonTool& tool) { return std::ranges::all_of(tool.keys, has_key); });
    return found == kJsonTools.end() ? nullptr : &*found;
  };
  if (!starts_with_object(head) ||
      tool_with([&](const char* key) { return contains(head, fmt::format("\"{}\"", key)); }) == nullptr)
    return nullptr;
  const JsonTool* tool = nullptr;
  for_each_object(text, name, [&](const Json& first, const std::string&) {
    if (!first.contains("loss")) tool = tool_with([&](const char* key) { return first.contains(key); });
    return false;
  });
  return tool;
}

std::optional<Json> own_json(std::string_view text, const std::string& name) {
  constexpr std::string_view kFamily = "accelbench.serving/";
  const std::string_view head = head_of(text);
  if (!head.starts_with('{') || !contains(head, kFamily) || starts_as_json_lines(text)) return std::nullopt;
  Json json = parse_json(text, name);
  if (!Fields(json, name).text("schema").value_or("").starts_with(kFamily)) return std::nullopt;
  return json;
}

/// False if no tool wrote it.
bool read_tool(const LogSource& source, Importer& importer) {
  const std::string name = source.path().string();
  if (const JsonTool* tool = json_tool(source.text(), name)) {
    if (source.text().size() > limits::kJsonBytes) limits::refuse_bytes(name, "its size", limits::kJsonBytes);
    importer.start_file(name, tool->name);
    std::deque<Json> objects;
    Rows rows;
    for_each_object(source.text(), name, [&](Json object, const std::string& place) {
      // A file of several accelerators has more rows than points.
      if (rows.size() == limits::kSuiteRuns)
        limits::refuse_count(name, "the number of rows", limits::kSuiteRuns);
      rows.emplace_back(objects.emplace_back(std::move(object)), place);
      return true;
    });
    tool->read(rows, importer);
    return true;
  }
  if (!has_mad_rows(source.text(), name)) return false;
  importer.start_file(name, "MAD");
  read_mad(source.text(), importer);
  return true;
}

/// One of our own results may be joined with others, or be given the facts that it left null.
void import_source(const LogSource& source, Importer& importer) {
  const std::string name = source.path().string();
  if (const std::optional<Json> json = own_json(source.text(), name)) {
    const Results own = read_own_serving(Fields(*json, name), name);
    importer.start_file(name, own.tool);
    importer.note_accelerator(own.accelerator);
    importer.note_start(own.started_at);
    for (const std::string& warning : own.warnings) importer.warn(warning);
    for (const Point& point : own.points) importer.add(point, point.devices);
  } else if (!read_tool(source, importer)) {
    throw BadInput(
        name +
        ": it holds no serving results. import reads the JSON of vLLM (throughput, latency and serve), "
        "SGLang, InferenceX and llama-bench (-o json or -o jsonl), MAD's CSV with its benchmark column, and "
        "the result files of a suite's serving runs");
  }
}

}  // namespace

std::optional<Results> read_serving(const LogSource& source) {
  const std::string name = source.path().string();
  if (const std::optional<Json> json = own_json(source.text(), name))
    return read_own_serving(Fields(*json, name), name);
  Importer importer({});
  if (!read_tool(source, importer)) return std::nullopt;
  return importer.finish();
}

void refuse_serving(std::string_view text, const std::string& name) {
  if (own_json(text, name) || json_tool(text, name) != nullptr || has_mad_rows(text, name))
    throw BadInput(name + " holds serving results, and a training run is needed here");
}

Results import_serving(const LogSource& source, const Facts& facts) {
  Importer importer(facts);
  import_source(source, importer);
  return importer.finish();
}

Results import_serving(const std::vector<std::string>& files, const Facts& facts) {
  Importer importer(facts);
  for (auto file = files.begin(); file != files.end(); ++file) {
    if (std::any_of(files.begin(), file,
                    [&](const std::string& earlier) { return same_file(earlier, *file); }))
      throw BadInput(*file + " is given twice, and a copy would count as a repeat");
    import_source(LogSource(*file), importer);
  }
  return importer.finish();
}

}  // namespace accelbench::serving
