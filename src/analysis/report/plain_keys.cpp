// The keys of our files, in words.
#include "analysis/report/plain_words.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "util/text.hpp"

namespace accelbench::report {
namespace {

const std::map<std::string_view, std::string_view>& key_words() {
  static const std::map<std::string_view, std::string_view> kWords{
      {"batch_size", "batch size"},
      {"blas", "BLAS"},
      {"clip_grad", "gradient clipping"},
      {"cpu", "CPU"},
      {"device_memory_bytes", "device memory"},
      {"eval_loss", "evaluation loss"},
      {"expert_gemms", "expert GEMMs"},
      {"final_loss", "final loss"},
      {"first_lrs", "first learning rates"},
      {"global_batch", "global batch"},
      {"grad_accum", "gradient accumulation"},
      {"grad_norm", "gradient norm"},
      {"head_dim", "head size"},
      {"injected_fault", "injected fault"},
      {"kv_heads", "K/V heads"},
      {"libtorch", "LibTorch"},
      {"library_settings", "library setting"},
      {"lora", "LoRA"},
      {"lr", "learning rate"},
      {"lr_warmup", "learning rate's warm-up"},
      {"mean_loss", "mean loss"},
      {"mfu", "MFU"},
      {"model_tflops_per_accelerator", "TFLOP/s per accelerator"},
      {"model_type", "model type"},
      {"os", "operating system"},
      {"parallel", "parallelism"},
      {"peak_bytes", "peak memory in bytes"},
      {"reduce_in", "precision of reductions"},
      {"rms_norm_eps", "RMSNorm epsilon"},
      {"rope", "RoPE"},
      {"samples_per_sec_per_accelerator", "samples/s per accelerator"},
      {"seq_len", "sequence length"},
      {"tokens_per_sec_per_accelerator", "tokens/s per accelerator"},
      {"variables", "variable"}};
  return kWords;
}

std::string_view without_section(std::string_view key) {
  for (const std::string_view section : {"workload.", "execution.", "environment."}) {
    if (key.starts_with(section)) return key.substr(section.size());
  }
  return key;
}

}  // namespace

bool is_our_key(std::string_view word) {
  const std::string_view rest = without_section(word);
  if (rest == word) return contains(word, "_") && key_words().contains(word);
  // A file may be called workload.json.
  return !std::ranges::any_of(std::array{".json", ".jsonl", ".csv", ".log", ".txt"},
                              [&](const char* ending) { return has_extension(word, ending); });
}

std::string plain_key(std::string_view key) {
  std::vector<std::string> words;
  for (key = without_section(key); !key.empty();) {
    const std::string_view part = key.substr(0, key.find('.'));
    key.remove_prefix(std::min(part.size() + 1, key.size()));
    const auto known = key_words().find(part);
    const bool is_variable = std::ranges::any_of(part, [](unsigned char c) { return std::isupper(c) != 0; });
    words.push_back(known != key_words().end() ? std::string(known->second)
                    : is_variable              ? std::string(part)
                                               : replaced(part, "_", " "));
  }
  return join(words, " ");
}

}  // namespace accelbench::report
