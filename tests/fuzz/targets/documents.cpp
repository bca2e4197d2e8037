// Our JSON documents. The first file is a word that says which kind the others are.
#include <cmath>

#include "analysis/compare/task_scores.hpp"
#include "analysis/cost/pricing.hpp"
#include "analysis/plan/plan.hpp"
#include "analysis/suite/selection.hpp"
#include "job/fitting.hpp"
#include "job/job_layout.hpp"
#include "job/memory_plan.hpp"
#include "job/model_json.hpp"
#include "tests/fuzz/harness.hpp"
#include "tests/fuzz/targets/comparing.hpp"
#include "util/text.hpp"

namespace accelbench::fuzz {
namespace {

using Paths = std::vector<std::string>;

void require_as_the_library_reads(std::string_view text) {
  Json ours;
  if (!passes([&] { ours = parse_json(text, "text"); }) || contains(text, "\\u0000NaN")) return;
  const Json theirs = Json::parse(text, nullptr, /*allow_exceptions=*/false, /*ignore_comments=*/true);
  require(theirs.is_discarded() || ours == theirs, "our tree is the library's");
}

/// A model's config, then a hardware table.
void plan_model(const Paths& paths) {
  Job job{.model = find_model(paths[0]), .topology = {16}};
  const ModelSpec& model = job.model.spec;
  require(parameter_count(model) > 0, "a model has parameters");
  require_passes("a saved config can be read", [&] {
    const ModelSpec saved = parse_model_config(parse_json(saved_config_json(job.model, "float32"), ""), "");
    require(canonical_json(saved) == canonical_json(model), "a saved config is of the same model");
  });

  const Accelerator device = HardwareTable(paths[1]).named("h100");
  const Capacity capacity{true, device.memory_gib * 0x1p30, 8};
  for (const auto& lora :
       {std::optional<Lora>(), std::optional(Lora{16, 32, {LoraTarget::q, LoraTarget::down}})}) {
    job.lora = lora;
    choose_strategy(job, capacity, std::nullopt);
    const FlopsPerToken flops = flops_per_token(model, job.seq_len, lora);
    for (const double figure : {plan_memory(job, true).total(), checkpoint_bytes(job), flops.causal})
      require(figure > 0 && std::isfinite(figure), "a plan's figures are positive");
    workload_json(job, {});
    if (const auto peak = peak_for(device, Precision::bf16))
      human_rate(ceiling_samples_per_s(*peak, flops, job.seq_len));
  }
  // These search over many plans, which is slow for a deep model.
  if (model.depth() > 8) return;
  what_would_fit(job, capacity);
  smallest_setup(job, capacity);
}

void project_slices(const Paths& paths) {
  const MeasuredSlice first = read_slice(paths[0]);
  request_of(first);
  static const ModelSource kModel = find_model("tiny");
  Job job{.model = kModel, .seq_len = 32, .topology = {4, 2}};
  job.execution.parallel = Parallel::hsdp;
  const Cluster cluster{.device = {"cpu"},
                        .fabric = {.per_node = 2, .bandwidth = 100, .shard_bandwidth = 200},
                        .slices = {first, read_slice(paths[1])}};
  human_duration(project_step({job}, cluster).time.seconds);
}

void use_results(const Paths& paths) {
  passes([&] { compare_runs(read_run_file(paths[0], ""), read_run_file(paths[1], "")); });
  passes([&] { project_slices(paths); });
  make_page(paths);
}

/// Two score files. The third is the samples of the task t of each.
void use_scores(const std::vector<std::string_view>& files) {
  write_scratch("samples_t_0.jsonl", files[3]);
  const Paths paths{write_scratch("first_0.json", files[1]), write_scratch("second_0.json", files[2])};
  const auto reference = scoring::read_scores(LogSource(paths[0]));
  const auto candidate = scoring::read_scores(LogSource(paths[1]));
  if (!reference || !candidate) throw BadInput("no score file");
  write_reports(compare_scores(*reference, *candidate, {}));
  scoring::ScoreFile copy = *reference;
  copy.path += ".copy";
  require(compare_scores(*reference, copy, {}).verdict() != Verdict::fail, "no model is worse than its copy");
  make_page(paths);
}

/// A config, which may name the two files after it as b and c.
void price_offers(const Paths& paths) {
  static const HardwareTable kHardware;
  const Json config = cost::read_config(paths[0]);
  for (const std::filesystem::path& file : cost::files_named_by(config, paths[0])) {
    const bool is_own = file.parent_path() == scratch_folder() && !file.filename().string().starts_with('.');
    if (!is_own) throw BadInput("a fuzzer reads only its own files");
  }
  const cost::CostReport report =
      cost::price(cost::read_cost_config(config, {.config_path = paths[0], .hardware = kHardware}));
  cost::cost_report_table(report);
  const std::string written = dump_json(cost::cost_report_json(report));
  passes([&] { make_page({write_scratch("cost.json", written)}); });
}

/// Nothing that a catalogue names is run.
void select_runs(const Paths& paths, std::string_view tags) {
  for (const suite::Case& run : suite::select_cases(suite::read_catalogue(paths[0]), {std::string(tags)})) {
    require(!run.stem.empty() && !contains(run.stem, "/"), "a run's files stay in their folder");
    require(suite::split_argv(suite::quote_argv(run.args)) == run.args,
            "quoted arguments read back the same");
  }
}

}  // namespace

void fuzz_documents(std::string_view input) {
  const auto files = split_files(input, 4);
  require_as_the_library_reads(files[1]);
  const Paths paths{write_scratch("a", files[1]), write_scratch("b", files[2]), write_scratch("c", files[3])};
  const std::string_view kind = trimmed(files[0]);
  if (kind == "model") return plan_model(paths);
  if (kind == "results") return use_results(paths);
  if (kind == "scores") return use_scores(files);
  if (kind == "cost") return price_offers(paths);
  if (kind == "suite") return select_runs(paths, trimmed(files[2]));
  throw BadInput("no such kind of document");
}

}  // namespace accelbench::fuzz
