// `vllm bench throughput`, `latency` and `serve`, the scripts before them, and SGLang's bench_serving.
#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/serving/importer.hpp"
#include "analysis/serving/workloads.hpp"
#include "util/text.hpp"

namespace accelbench::serving {
namespace {

/// The file has only the sum of the two lengths. A BOS token may or may not be counted in --input-len.
double output_length(double both, Importer& importer) {
  const std::optional<int64_t> input = importer.facts.input_len;
  const std::optional<int64_t> output = importer.facts.output_len;
  if (!input && !output) return static_cast<double>(importer.need(&Facts::output_len));
  const double rest = both - static_cast<double>(input.value_or(0) + output.value_or(0));
  if (input && output ? std::abs(rest) > 1 : rest < 1) {
    importer.contradict(
        input ? "input-len" : "output-len",
        input && output ? fmt::format("{} with --output-len {}", *input, *output)
                        : std::to_string(input ? *input : *output),
        fmt::format("whose total_num_tokens makes {:g} a request, input and output together", both));
  }
  return output ? static_cast<double>(*output) : rest;
}

/// Nothing for "inf" or a bare Infinity, which set no limit.
std::optional<double> request_rate(const Fields& row) {
  const Json* rate = row.find("request_rate");
  if (rate == nullptr || *rate == "trace") return std::nullopt;
  const std::optional<double> value = rate->is_string()   ? parse_double(rate->get<std::string>())
                                      : rate->is_number() ? std::optional(rate->get<double>())
                                                          : std::nullopt;
  if (!value || *value <= 0) row.refuse("request_rate", "it must be inf or greater than 0");
  return std::isfinite(*value) ? value : std::nullopt;
}

std::optional<int64_t> failed_requests(const Fields& row, int64_t completed) {
  if (const auto failed = row.integer("failed", 0, kMostCount)) return failed;
  if (const auto sent = row.integer("num_prompts", 0, kMostCount))
    return std::max<int64_t>(*sent - completed, 0);
  const Json* errors = row.array("errors");
  if (errors == nullptr) return std::nullopt;
  return std::ranges::count_if(
      *errors, [](const Json& error) { return error.is_string() && !error.get<std::string>().empty(); });
}

/// SGLang's server_info also holds api_key, so only named keys are taken from it.
std::optional<int64_t> read_server(const Fields& server, Point& point) {
  if (point.model.empty()) point.model = server.text("model_path").value_or("");
  point.precision = precision_name(server.text("quantization").value_or(""));
  copy_settings(
      server,
      {"tp_size", "dp_size", "pp_size", "kv_cache_dtype", "attention_backend", "speculative_algorithm"},
      point);
  const auto size = [&](const char* key) { return server.integer(key, 1, kMostDevices).value_or(1); };
  // A disaggregated server describes only its own half.
  if (server.find("tp_size") == nullptr || server.text("disaggregation_mode").value_or("null") != "null")
    return std::nullopt;
  // Data-parallel attention divides the tensor-parallel GPUs, and adds none.
  return size("tp_size") * size("pp_size") *
         (server.boolean("enable_dp_attention") == true ? 1 : size("dp_size"));
}

/// vLLM's 20260428-105748 is in the machine's own time zone, which it does not name.
std::string iso_time(const std::string& date) {
  std::tm time{};
  if (strptime(date.c_str(), "%Y%m%d-%H%M%S", &time) == nullptr) return "";
  return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}", time.tm_year + 1900, time.tm_mon + 1, time.tm_mday,
                     time.tm_hour, time.tm_min, time.tm_sec);
}

void explain_lengths(const Fields& row, const Point& point, Importer& importer) {
  const Facts& facts = importer.facts;
  const bool is_random = row.text("dataset_name").value_or("").starts_with("random");
  importer.explains_input = is_random && row.integer("random_input_len", 0, kMostCount) == facts.input_len;
  importer.explains_output = is_random && row.integer("random_output_len", 0, kMostCount) == facts.output_len;
  if (is_random || !facts.output_len || !point.output_len) return;
  const auto asked = static_cast<double>(*facts.output_len);
  if (*point.output_len > asked || are_like_lengths(*point.output_len, asked)) return;
  importer.explains_output = true;
  importer.warn(
      fmt::format("outputs stopped short of --output-len {}, so their measured length counts", asked));
}

}  // namespace

void read_vllm_throughput(const Rows& rows, Importer& importer) {
  for (const Fields& row : rows) {
    const double seconds = row.required("elapsed_time", row.positive("elapsed_time"));
    const double tokens = row.required("total_num_tokens", row.positive("total_num_tokens"));
    const int64_t requests = row.required("num_requests", row.integer("num_requests", 1, kMostCount));
    const double both = tokens / static_cast<double>(requests);
    const double output = output_length(both, importer);
    importer.add({.scenario = Scenario::offline,
                  .input_len = both - output,
                  .output_len = output,
                  .concurrency = requests,
                  .completed_requests = requests,
                  .output_tokens_per_sec = static_cast<double>(requests) * output / seconds,
                  .total_tokens_per_sec = tokens / seconds},
                 std::nullopt);
  }
}

void read_vllm_latency(const Rows& rows, Importer& importer) {
  for (const Fields& row : rows) {
    Point point{.scenario = Scenario::batch};
    set_batch_rates(row.required("avg_latency", row.positive("avg_latency")), point, importer);
    point.output_interval = repeats_interval(*point.output_tokens_per_sec, row, "latencies");
    const auto percentile_ms = [&](const char* key) {
      const std::optional<double> seconds = row.part("percentiles").positive(key);
      return seconds ? std::optional(1000 * *seconds) : std::nullopt;
    };
    point.e2e_ms = {point.e2e_ms.mean, percentile_ms("50"), percentile_ms("90"), percentile_ms("99")};
    importer.add(std::move(point), std::nullopt);
  }
}

void read_served(const Rows& rows, Importer& importer) {
  for (const Fields& row : rows) {
    const int64_t completed = row.required("completed", row.integer("completed", 0, kMostCount));
    const bool is_sglang = row.find("total_output_tokens_retokenized") != nullptr;
    Point point{
        .model = row.text("model_id").value_or(""),
        .concurrency = row.integer("max_concurrency", 1, kMostCount),
        .request_rate = request_rate(row),
        .completed_requests = completed,
        .failed_requests = failed_requests(row, completed),
        .output_tokens_per_sec = row.required("output_throughput", row.not_negative("output_throughput")),
        .total_tokens_per_sec = row.not_negative(is_sglang ? "total_throughput" : "total_token_throughput"),
        .ttft_ms = read_latency(row, "ttft_ms"),
        .tpot_ms = read_latency(row, "tpot_ms"),
        .itl_ms = read_latency(row, "itl_ms"),
        .e2e_ms = read_latency(row, is_sglang ? "e2e_latency_ms" : "e2el_ms")};
    const std::optional<double> input = row.not_negative("total_input_tokens");
    const std::optional<double> output = row.not_negative("total_output_tokens");
    if (input && completed > 0) point.input_len = *input / static_cast<double>(completed);
    if (output && completed > 0) point.output_len = *output / static_cast<double>(completed);
    if (const auto seconds = row.not_negative("duration");
        !point.total_tokens_per_sec && input && output && seconds > 0.0)
      point.total_tokens_per_sec = (*input + *output) / *seconds;
    copy_settings(row, {"dataset_name", "burstiness", "ramp_up_strategy"}, point);
    const std::optional<int64_t> devices = read_server(row.part("server_info"), point);
    importer.note_start(iso_time(row.text("date").value_or("")));
    explain_lengths(row, point, importer);
    importer.add(std::move(point), devices);
  }
}

}  // namespace accelbench::serving
