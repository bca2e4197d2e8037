#include "result/result_file.hpp"

#include "accelbench/error.hpp"
#include "result/keys.hpp"

namespace accelbench::recorded {
namespace {

constexpr int64_t kMostRanks = 100'000'000;

void require_keys(const Fields& fields, std::initializer_list<const char*> names) {
  for (const char* key : names) {
    if (fields.find(key) == nullptr) fields.refuse(key, "it is required");
  }
}

Fields section(const Fields& fields, const char* key) { return fields.required(key, fields.object(key)); }

void require_count(const Fields& fields, const char* key) {
  fields.required(key, fields.integer(key, 1, std::numeric_limits<int32_t>::max()));
}

/// A stored interval is used only where there are no step times to make a better one from.
void check_rates(const Fields& fields, const Throughput& rates) {
  for (const Counted what : {Counted::samples, Counted::tokens}) {
    const std::optional<Interval> spread = rates.rate(what) > 0 ? rates.spread(what) : std::nullopt;
    if (spread && !(spread->low > 0 && spread->low <= 1 + 1e-9 && spread->high >= 1 - 1e-9))
      section(fields, "interval").refuse(rate_key(what), "it must be above 0 and hold the rate");
  }
}

void check_ranks(const Fields& file) { file.part("execution").integer("ranks", 1, kMostRanks); }

void require_job(const Fields& file) {
  require_keys(file, {"accelerator"});
  section(section(file, "workload"), "model");
  require_count(section(file, "workload"), "seq_len");
  section(file, "workload").object("lora");
}

void require_slice(const Fields& file) {
  require_keys(section(section(file, "throughput"), "phase_shares"),
               {"data", "forward", "backward", "optimiser"});
  require_count(section(section(file, "workload"), "model"), "layers");
  const Fields execution = section(file, "execution");
  for (const char* key : {"batch_size", "grad_accum"}) require_count(execution, key);
  if (execution.find("shard_size") != nullptr) require_count(execution, "shard_size");
  execution.text("recompute");
}

/// Strict JSON has no NaN, so beside a trajectory a null stands for one.
Result with_nan_losses(const Fields& file, Result result) {
  for (const auto& [key, loss] :
       {std::pair("final_loss", &result.final_loss), {"mean_loss", &result.mean_loss}}) {
    if (!*loss && file.json().contains(key)) *loss = NAN;
    if (result.losses.empty()) loss->reset();
  }
  return result;
}

Result read_script_file(const Fields& file) {
  Result result{.origin = Origin::script, .accelerator = file.text("accelerator").value_or("")};
  require_keys(file, {"loss_trajectory"});
  loss_keys(FieldReader(file), result);
  return with_nan_losses(file, std::move(result));
}

}  // namespace

bool is_result_json(std::string_view text) {
  const auto has = [&](std::string_view word) { return contains(text, word); };
  return trimmed(text).starts_with('{') && !has("\"log_history\"") &&
         (has("\"loss_trajectory\"") || has("\"accelbench.") || has("\"final_loss\""));
}

Result read_result(const Json& json, const std::string& source, Purpose purpose) {
  const Fields file(json, source);
  if (purpose == Purpose::learning && file.find("schema") == nullptr) return read_script_file(file);
  if (file.text("schema").value_or("").starts_with("accelbench.serving/"))
    throw BadInput(source + " holds serving results, and a training run is needed here");
  if (file.text("schema") != kResultSchema)
    file.refuse("schema", fmt::format("this version reads results of {}", kResultSchema));
  const bool is_slice = purpose == Purpose::slice || purpose == Purpose::slice_pair;
  if (!is_slice) require_keys(file, {"kind", "status"});
  Result result{.kind = Benchmark::throughput};
  keys(FieldReader(file), result);
  check_ranks(file);
  // `cost` checks that the job fits in a GPU's memory.
  if (purpose == Purpose::speed && result.accelerator != "cpu")
    file.part("environment").positive("device_memory_bytes");
  file.part("environment").not_negative("device_memory_bytes");
  if (result.throughput) {
    if (!is_slice) require_keys(section(file, "throughput"), {rate_key(Counted::tokens)});
    check_rates(section(file, "throughput"), *result.throughput);
  }
  if (purpose == Purpose::learning) {
    require_keys(file, {"loss_trajectory"});
    section(file, "workload").required("digest", section(file, "workload").text("digest"));
  } else {
    require_job(file);
    if (const std::string refusal = result.speed_refusal(); !refusal.empty())
      throw BadInput(fmt::format("{}: {}", source, refusal));
    if (is_slice) require_slice(file);
  }
  return with_nan_losses(file, std::move(result));
}

Result read_result(const std::filesystem::path& path, Purpose purpose) {
  return read_result(read_json(path), path.string(), purpose);
}

Result read_projection(const Fields& plan, const Fields& projection) {
  require_job(plan);
  check_ranks(plan);
  require_keys(projection, {rate_key(Counted::tokens)});
  Result result{.kind = Benchmark::throughput, .accelerator = *plan.text("accelerator")};
  const FieldReader reader(plan);
  reader("workload", result.workload);
  reader("execution", result.execution);
  rate_keys(FieldReader(projection), result.throughput.emplace());
  check_rates(projection, *result.throughput);
  return result;
}

Json result_json(Result result) {
  Json json{{"schema", kResultSchema}};
  keys(FieldWriter(json), result);
  return json;
}

}  // namespace accelbench::recorded
