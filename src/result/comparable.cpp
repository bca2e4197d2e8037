#include "result/comparable.hpp"

#include <cmath>

namespace accelbench::recorded {
namespace {

using Names = std::initializer_list<const char*>;

void erase_keys(Json& object, Names keys) {
  for (const char* key : keys) {
    if (object.is_object()) object.erase(key);
  }
}

void copy_keys(const Settings& from, Names keys, Json& into) {
  for (const char* key : keys) into[key] = from.at(key);
}

/// A missing key counts as null, 8.0 as 8, and the order of keys does not count.
nlohmann::json normalised(const Json& value) {
  if (value.is_number_float()) {
    const auto number = value.get<double>();
    if (std::abs(number) < 0x1p63 && number == std::trunc(number)) return static_cast<int64_t>(number);
  }
  if (value.is_array()) {
    nlohmann::json items = nlohmann::json::array();
    for (const Json& item : value) items.push_back(normalised(item));
    return items;
  }
  if (!value.is_object()) return value;
  nlohmann::json sorted = nlohmann::json::object();
  for (const auto& [key, item] : value.items()) {
    if (!item.is_null()) sorted[key] = normalised(item);
  }
  return sorted;
}

}  // namespace

std::string engine_of(const Result& result) {
  return result.execution.text("engine").empty() ? "native" : result.execution.text("engine");
}

bool is_timed(const Result& result) {
  return result.kind == Benchmark::throughput || (result.throughput && engine_of(result) != "native");
}

bool has_foreign_model(const Result& result) { return !result.workload.at("model.architecture").is_null(); }

std::string ComparableKey::text() const { return normalised(fields).dump(); }

ComparableKey comparable_key(const Result& result, Purpose purpose) {
  const Settings defining{defining_fields(result.workload.json)};
  Json key = defining.json;
  // A ModelSpec's count follows from its fields, but this may be all that tells two other models apart.
  if (has_foreign_model(result)) key["model"]["parameters"] = result.workload.at("model.parameters");
  if (purpose == Purpose::learning) {
    key["digest"] = result.workload.at("digest");
    return {key};
  }
  // These change what is learned, but not the work for each token.
  erase_keys(key, {"weights", "data", "seed", "global_batch", "micro_batch", "steps", "optimiser"});
  erase_keys(key["model"], {"router_aux_loss_coef"});
  erase_keys(key["lora"], {"alpha"});
  if (purpose == Purpose::speed) return {key};
  if (purpose == Purpose::repeat) {
    copy_keys(defining, {"global_batch", "data"}, key);
    key = {{"workload", key}};
    copy_keys(result.execution, {"precision", "kernels", "batch_size", "recompute", "ranks", "parallel"},
              key);
    key["engine"] = engine_of(result);
    key["skips_padding"] = result.execution.is_on("skips_padding");
    key["compile"] = result.execution.is_on("compile");
    return {key};
  }
  key["engine"] = engine_of(result);
  erase_keys(key["model"], {"layers", "sliding_windows"});
  key["accelerator"] = result.accelerator;
  copy_keys(result.execution, {"batch_size", "precision", "kernels"}, key);
  if (purpose == Purpose::slice) return {key};
  // Any other difference between two slices would pass for the time of their layers.
  copy_keys(result.environment, {"device"}, key);
  copy_keys(result.execution,
            {"ranks", "parallel", "shard_size", "kernel_set", "attention", "kv_heads", "expert_gemms",
             "graph", "tune", "deterministic"},
            key);
  if (result.accelerator == "cpu") copy_keys(result.execution, {"threads"}, key);
  return {key};
}

std::vector<Difference> differences(const Result& first, const Result& second, Purpose purpose,
                                    const std::string& prefix) {
  std::vector<Difference> found = accelbench::differences(comparable_key(first, purpose).fields,
                                                          comparable_key(second, purpose).fields, prefix);
  // The digest changes with every other field, so it is worth naming only when it is alone.
  const std::string digest = prefix.empty() ? "digest" : prefix + ".digest";
  if (found.size() > 1) std::erase_if(found, [&](const Difference& one) { return one.field == digest; });
  return found;
}

}  // namespace accelbench::recorded
