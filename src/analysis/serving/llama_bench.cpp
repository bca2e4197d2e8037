// llama.cpp's llama-bench, which times a prompt and a generation in rows of their own.
#include <ranges>

#include "analysis/serving/importer.hpp"
#include "util/text.hpp"

namespace accelbench::serving {
namespace {

std::vector<std::string> parts_of(std::string_view text, std::string_view separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, separator)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

/// From model_type, such as "llama 8B Q4_K - Medium" or "gpt-oss 20B F16".
std::string file_type(const Fields& row) {
  const std::string type = lowercase(row.text("model_type").value_or(""));
  for (const std::string& word : parts_of(type, " ") | std::views::drop(2)) {
    constexpr std::array kStarts{"q", "iq", "tq", "f16", "f32", "bf16", "mxfp", "nvfp"};
    if (std::ranges::none_of(kStarts, [&](const char* start) { return word.starts_with(start); })) continue;
    for (const char* size : {"small", "medium", "large"}) {
      if (contains(type, fmt::format(" - {}", size))) return fmt::format("{}_{}", word, size[0]);
    }
    return precision_name(word);
  }
  return "";
}

/// gpu_info lists the GPUs that were visible, whether or not they held a layer.
std::vector<std::string> visible_gpus(const Fields& row) {
  if (row.number("n_gpu_layers") == 0.0 || row.text("devices") == "none") return {};
  return parts_of(row.text("gpu_info").value_or(""), row.find("backends") == nullptr ? "/" : ", ");
}

bool are_alike(const std::vector<std::string>& gpus) {
  return std::ranges::adjacent_find(gpus, std::not_equal_to()) == gpus.end();
}

std::optional<int64_t> devices_used(const Fields& row) {
  if (row.find("gpu_info") == nullptr) return std::nullopt;
  const std::vector<std::string> gpus = visible_gpus(row);
  if (gpus.empty() || row.text("split_mode") == "none") return 1;
  const auto shares =
      std::ranges::count_if(parts_of(row.text("tensor_split").value_or(""), "/"),
                            [](const std::string& share) { return parse_double(share) > 0.0; });
  const std::string named = row.text("devices").value_or("auto");
  const int64_t offered = named == "auto" ? std::ssize(gpus) : std::ranges::count(named, '/') + 1;
  if (shares > 0) return std::min<int64_t>(shares, offered);
  // Of unlike GPUs, llama.cpp may pass over an integrated one.
  return named != "auto" || are_alike(gpus) ? std::optional(offered) : std::nullopt;
}

/// What the rows of one point share. Any key that is no measurement is a setting, so a new one counts too.
Point setup_of(const Fields& row) {
  const std::set<std::string> others{
      "build_commit",   "cpu_info", "gpu_info",  "model_filename", "model_type", "model_size",
      "model_n_params", "n_prompt", "n_gen",     "n_depth",        "test_time",  "avg_ns",
      "stddev_ns",      "avg_ts",   "stddev_ts", "samples_ns",     "samples_ts"};
  Point point{.scenario = Scenario::single_stream,
              .model = row.text("model_filename").value_or(""),
              .precision = file_type(row),
              .depth = row.integer("n_depth", 0, kMostCount).value_or(0),
              .concurrency = 1};
  std::vector<std::string> keys;
  for (const auto& item : row.json().items()) {
    if (!others.contains(item.key())) keys.push_back(item.key());
  }
  copy_settings(row, keys, point);
  return point;
}

/// The rows of one setup, by their lengths.
struct Tests {
  Point setup;
  std::optional<int64_t> devices;
  std::map<std::pair<int64_t, int64_t>, const Fields*> rows;
};

double rate_of(const Fields& row) { return row.required("avg_ts", row.positive("avg_ts")); }

void add_tests(const Tests& tests, Importer& importer) {
  std::vector<Point> prompts;
  for (const auto& [lengths, row] : tests.rows) {
    if (lengths.second > 0) continue;
    prompts.push_back(tests.setup);
    prompts.back().input_len = lengths.first;
    prompts.back().prefill_tokens_per_sec = rate_of(*row);
  }
  const std::vector alone{tests.setup};
  bool are_prompts_used = false;
  for (const auto& [lengths, row] : tests.rows) {
    const auto [input, output] = lengths;
    if (output == 0) continue;
    are_prompts_used |= input == 0;
    for (Point point : input > 0 || prompts.empty() ? alone : prompts) {
      point.output_len = output;
      point.output_tokens_per_sec =
          rate_of(*row) * static_cast<double>(output) / static_cast<double>(input + output);
      point.output_interval = repeats_interval(*point.output_tokens_per_sec, *row, "samples_ts");
      if (input > 0) {  // -pg times the prompt with the generation, as a batch of one
        point.scenario = Scenario::batch;
        point.input_len = input;
        point.total_tokens_per_sec = rate_of(*row);
      }
      importer.add(std::move(point), tests.devices);
    }
  }
  if (are_prompts_used) return;
  for (const Point& point : prompts) importer.add(point, tests.devices);
}

}  // namespace

void read_llama_bench(const Rows& rows, Importer& importer) {
  if (rows.size() > 2 * limits::kServingPoints)
    limits::refuse_count(importer.file(), "the number of points", limits::kServingPoints);
  std::vector<Tests> all;
  std::map<std::string, size_t> latest;
  bool is_on_cpu = true;
  for (const Fields& row : rows) {
    const auto length = [&](const char* key) { return row.required(key, row.integer(key, 0, kMostCount)); };
    const std::pair lengths(length("n_prompt"), length("n_gen"));
    if (lengths.first + lengths.second == 0) row.refuse("n_gen", "n_prompt is 0 too, so nothing was timed");
    const Point setup = setup_of(row);
    const auto [found, is_new] =
        latest.emplace(Json::array({setup.model, setup.precision, *setup.depth, setup.settings}).dump(), 0);
    // A test that comes again belongs to a later run, appended to the same file.
    if (is_new || all[found->second].rows.contains(lengths)) {
      found->second = all.size();
      all.push_back({setup, devices_used(row)});
    }
    all[found->second].rows[lengths] = &row;
    const std::vector<std::string> gpus = visible_gpus(row);
    is_on_cpu &= gpus.empty() && row.find("gpu_info") != nullptr;
    if (!gpus.empty() && are_alike(gpus))
      importer.note_accelerator(replaced(lowercase(gpus.front()), " ", "-"));
    importer.note_start(row.text("test_time").value_or(""));
  }
  if (is_on_cpu) importer.note_accelerator("cpu");
  for (const Tests& tests : all) add_tests(tests, importer);
}

}  // namespace accelbench::serving
