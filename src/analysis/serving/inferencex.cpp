// InferenceX's processed results, whose rates are for each GPU and whose times are in seconds.
#include "analysis/serving/importer.hpp"
#include "util/text.hpp"

namespace accelbench::serving {
namespace {

/// `hw` names the runner, as in h200-trt or b200-nb, and its first word is the GPU.
std::string gpu_of(const Fields& row) {
  const std::string runner = lowercase(row.text("hw").value_or(""));
  return runner.substr(0, runner.find('-'));
}

}  // namespace

void read_inferencex(const Rows& rows, Importer& importer) {
  std::set<std::string> gpus;
  for (const Fields& row : rows) gpus.insert(gpu_of(row));
  for (const Fields& row : rows) {
    if (!importer.is_chosen(gpu_of(row), gpus)) continue;
    if (row.text("engine_mode") == "offline") {
      importer.warn(
          "InferenceX's offline rows were left out, since they count decoding steps and not tokens");
      continue;
    }
    importer.note_accelerator(gpu_of(row));
    const auto count = [&](const char* key) { return row.integer(key, 0, kMostDevices).value_or(0); };
    const int64_t decoding = count("num_decode_gpu");
    int64_t devices = count("num_prefill_gpu") + decoding;
    if (devices == 0) {
      devices = row.required("tp", row.integer("tp", 1, kMostDevices)) * std::max<int64_t>(count("pp"), 1) *
                std::max<int64_t>(count("pcp_size"), 1);
    }
    Point point{.model = row.text("model").value_or(""),
                .precision = precision_name(row.text("precision").value_or("")),
                .input_len = row.not_negative("isl"),
                .output_len = row.not_negative("osl"),
                .concurrency = row.integer("conc", 1, kMostCount),
                // A disaggregated run divides its output by the decoding GPUs alone.
                .output_tokens_per_sec =
                    row.required("output_tput_per_gpu", row.not_negative("output_tput_per_gpu")) *
                    static_cast<double>(decoding > 0 ? decoding : devices),
                .total_tokens_per_sec = row.required("tput_per_gpu", row.not_negative("tput_per_gpu")) *
                                        static_cast<double>(devices),
                .ttft_ms = read_latency(row, "ttft", 1000),
                .tpot_ms = read_latency(row, "tpot", 1000),
                .itl_ms = read_latency(row, "itl", 1000),
                .e2e_ms = read_latency(row, "e2el", 1000)};
    copy_settings(
        row,
        {"framework", "spec_decoding", "tp", "pp", "ep", "dp_attention", "num_prefill_gpu", "num_decode_gpu",
         "prefill_tp", "prefill_ep", "prefill_dp_attention", "decode_tp", "decode_ep", "decode_dp_attention"},
        point);
    importer.add(std::move(point), devices);
  }
}

}  // namespace accelbench::serving
