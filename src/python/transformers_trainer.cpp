#include <unistd.h>

#include <cmath>

#include "bench/ranks/rendezvous.hpp"
#include "bench/ranks/sockets.hpp"
#include "kernels/element.hpp"
#include "python/probes.hpp"
#include "python/transformers.hpp"
#include "util/clock.hpp"
#include "util/digest.hpp"
#include "util/host.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// The workers meet in the store that the ranks already share, under keys that no earlier attempt used.
Json meeting_json(Ranks& ranks) {
  if (ranks.count() == 1) return {};
  const auto [host, port] = ranks.store().address();
  return {{"host", host},
          {"port", port},
          {"prefix",
           ranks.on_first([] { return fmt::format("transformers/{}/{}", getpid(), monotonic_seconds()); })},
          {"interface", interface_at(own_address(ranks))},
          {"timeout_s", ranks.timeout_s()}};
}

/// Transformers takes the grouped GEMM even at sizes that it refuses.
ExpertGemms expert_gemms(const Job& job) {
  const ExpertGemms asked = job.execution.expert_gemms;
  const bool must_loop =
      asked == ExpertGemms::automatic && job.model.spec.mixture() && !grouped_gemm_obstacle(job).empty();
  return must_loop ? ExpertGemms::loop : asked;
}

Json job_json(const Job& job, const DeviceInfo& device, Ranks& ranks) {
  const Execution& execution = job.execution;
  const OptimiserSettings& optimiser = job.optimiser;
  const int64_t own_cores = std::max<int64_t>(host_cpu().compute_units / execution.ranks_on_these_cores, 1);
  return {{"config", parse_json(job.model.config_json, job.model.name)},
          {"weights", text_or_null(job.model.weights_folder)},
          {"is_foreign", job.model.foreign.has_value()},
          {"layers", job.model.spec.depth()},
          {"init_stddev", job.model.spec.init_stddev},
          {"lora", job.lora ? Json{{"rank", job.lora->rank},
                                   {"alpha", job.lora->alpha},
                                   {"targets", job.lora->peft_targets(job.model.spec)}}
                            : Json()},
          {"seed", job.seed},
          {"seq_len", job.seq_len},
          {"batch_size", job.batch_size},
          {"total_steps", job.total_steps},
          {"lr", optimiser.lr},
          {"lr_warmup", optimiser.lr_warmup},
          {"schedule", name_of(optimiser.schedule)},
          {"weight_decay", optimiser.weight_decay},
          {"betas", {optimiser.adam.beta1, optimiser.adam.beta2}},
          {"epsilon", optimiser.adam.epsilon},
          {"clip_grad", optimiser.clip_grad},
          {"precision", name_of(execution.precision)},
          {"device", device.is_gpu ? fmt::format("cuda:{}", device.index) : "cpu"},
          {"threads", execution.threads > 0 ? execution.threads : own_cores},
          {"compile", execution.compile},
          {"expert_gemms", name_of(expert_gemms(job))},
          {"aux_loss_weight",
           job.model.spec.mixture() ? Json(job.model.spec.mixture()->aux_loss_weight) : Json()},
          {"liger", execution.liger},
          {"recompute", execution.recompute > 0},
          {"deterministic", execution.deterministic},
          {"fingerprint", execution.fingerprint},
          {"reduces_in_bf16", execution.reduces_in_bf16},
          {"rank", ranks.rank()},
          {"ranks", ranks.count()},
          {"shard_size", job.topology.shard_size},
          {"meeting", meeting_json(ranks)}};
}

class TransformersTrainer final : public Trainer {
 public:
  TransformersTrainer(PythonWorker& worker, const Job& job, const SampleRange& samples,
                      const DeviceInfo& device, Ranks& ranks)
      : worker_(worker), job_(job), samples_(samples), ranks_(ranks) {
    const Json settings = job_json(job, device, ranks);
    Json keys = Json::object();
    ranks.together([&] {
      keys = worker_.call("build", {{"settings", settings}});
      for (Json& key : keys) key = kernels::random_bits(hash_text(key.get<std::string>()), job.seed);
    });
    call("start", {{"keys", keys}});
    refresh_facts();
  }

  void submit_step(const StopRequest& is_stop_asked) override {
    const BatchCounts counts = read_next_batch();
    collect(call("step",
                 {{"counts",
                   {counts.targets, counts.real_tokens, counts.causal_flops, counts.full_flops,
                    int{is_stop_asked()}}}},
                 batch_bytes()));
    ++submitted_;
  }

  void synchronize() override {
    collect(call("synchronize"));
    refresh_facts();
  }

  std::vector<StepRecord> take_finished() override { return std::exchange(finished_, {}); }

  double evaluate(const SampleRange& samples) override {
    double sum = 0;
    double targets = 0;
    // Sharded weights need every rank in every round, with a batch or without.
    for (int64_t round = 0; round < samples.count; round += job_.batch_size * ranks_.count()) {
      read_rows(samples, round + ranks_.rank() * job_.batch_size, job_.batch_size);
      const Json totals = call("evaluate", Json::object(), batch_bytes());
      sum += totals[0].get<double>();
      targets += totals[1].get<double>();
    }
    return sum / targets;
  }

  recorded::Fingerprint fingerprint() override {
    return module_fingerprint(call("fingerprint"), kProjections);
  }

  recorded::Fingerprint isolated_fingerprint() override {
    if (!job_.execution.fingerprint) return {};
    read_next_batch();
    return module_fingerprint(call("isolate", Json::object(), batch_bytes()), kIsolatedProjections);
  }

  std::optional<recorded::Audit> audit(const AuditRequest&) override {
    read_next_batch();
    const std::vector<Json> reports = ranks_.exchange(call("audit", Json::object(), batch_bytes()));
    if (job_.execution.compile && facts_.unseen.empty())
      facts_.unseen.emplace_back("the inside of compiled regions; the audit ran their operators uncompiled");
    return operator_audit(reports, submitted_, facts_.unseen);
  }

  EngineFacts facts() const override { return facts_; }
  std::vector<OperationSpan> profiled_spans() override { return {}; }

  // The options that would lead to these are refused.
  void save_weights(const std::filesystem::path&) override { unreachable(); }
  std::string save_state(const std::filesystem::path&) override { unreachable(); }
  void load_state(const std::vector<std::filesystem::path>&, int64_t) override { unreachable(); }
  std::string state_digest() override { unreachable(); }

 private:
  [[noreturn]] static void unreachable() {
    throw std::logic_error("Transformers' state stays in its process");
  }

  Json call(const std::string& method, const Json& arguments = Json::object(), std::string_view bytes = {}) {
    const auto guard = ranks_.waiting();
    return worker_.call(method, arguments, bytes);
  }

  BatchCounts read_rows(const SampleRange& samples, int64_t first, int64_t rows) {
    Batch batch = read_batch(job_, samples, first, rows);
    tokens_ = std::move(batch.ids);
    for (const std::vector<int64_t>* list : {&batch.targets, &batch.positions})
      tokens_.insert(tokens_.end(), list->begin(), list->end());
    for (const int64_t place : batch.places) tokens_.push_back(place != kNoPlace ? 1 : 0);
    return batch.counts;
  }

  BatchCounts read_next_batch() {
    return read_rows(samples_, job_.first_sample(submitted_, ranks_.rank()), job_.rank_batch());
  }

  std::string_view batch_bytes() const { return bytes_of<int64_t>(tokens_); }

  void collect(const Json& steps) {
    for (const Json& step : steps) {
      const std::vector<double> counts = step.at("counts");
      finished_.push_back({.loss = step.at("loss"),
                           .grad_norm = step.at("grad_norm"),
                           .seconds = step.at("seconds"),
                           .counts = {std::llround(counts[0]), std::llround(counts[1]), counts[2], counts[3]},
                           .is_stop_asked = counts[4] > 0});
    }
  }

  void refresh_facts() {
    const recorded::Settings found{call("facts")};
    facts_.kernel_set = "aten";
    facts_.attention = found.text("attention");
    facts_.expert_gemms = found.text("expert_gemms");
    facts_.library_settings = found.at("library_settings");
    facts_.threads = found.at("threads");
    facts_.peak_bytes = found.at("peak_bytes");
    facts_.model_state_bytes = found.at("model_state_bytes");
    facts_.versions = found.at("versions");
    facts_.has_dropout = found.is_on("dropout");
    if (const auto direction = value_named<Direction>(found.text("nan.direction")))
      facts_.first_nan = {found.at("nan.step"), found.text("nan.module"), *direction, ranks_.rank()};
  }

  PythonWorker& worker_;
  const Job& job_;
  const SampleRange& samples_;
  Ranks& ranks_;
  EngineFacts facts_;
  std::vector<int64_t>
      tokens_;  ///< the ids, the targets, the positions, and 1 for each token that is no padding
  std::vector<StepRecord> finished_;
  int64_t submitted_ = 0;
};

}  // namespace

std::unique_ptr<Trainer> transformers_trainer(PythonWorker& worker, const Job& job,
                                              const SampleRange& samples, const DeviceInfo& device,
                                              Ranks& ranks) {
  return std::make_unique<TransformersTrainer>(worker, job, samples, device, ranks);
}

}  // namespace accelbench
