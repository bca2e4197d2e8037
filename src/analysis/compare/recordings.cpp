#include "analysis/compare/recordings.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "util/text.hpp"

namespace accelbench {
namespace {

using recorded::Fingerprint;
using recorded::Result;
using recorded::TensorName;

bool have_other_weights(const Result& first, const Result& second) {
  return first.workload.at("weights") != second.workload.at("weights");
}

bool drew_weights_on_devices(const Result& first, const Result& second) {
  return first.execution.is_on("device_init") && second.execution.is_on("device_init");
}

/// One run may be longer than the other.
std::optional<size_t> first_mismatch(const Result& first, const Result& second, const char* list) {
  const Json& one = first.workload.at(list);
  const Json& other = second.workload.at(list);
  for (size_t i = 0; one.is_array() && other.is_array() && i < std::min(one.size(), other.size()); ++i) {
    if (one[i] != other[i] && !one[i].is_null() && !other[i].is_null()) return i;
  }
  return std::nullopt;
}

bool is_between_modules(const TensorName& tensor) { return contains(tensor.operation, ":"); }

std::set<std::string> modules_run(const Fingerprint& fingerprint) {
  std::set<std::string> names;
  for (const auto& [tensor, sketch] : fingerprint) {
    if (tensor.direction == Direction::forward) names.insert(module_of(tensor).operation);
  }
  return names;
}

void keep_where(Fingerprint& first, Fingerprint& second,
                const std::function<bool(const TensorName&)>& is_kept) {
  for (Fingerprint* one : {&first, &second})
    std::erase_if(*one, [&](const auto& entry) { return !is_kept(entry.first); });
}

/// Both get the order of the longer. What overflows in both says nothing.
void match_tensors(Fingerprint& first, Fingerprint& second, bool may_overflow) {
  const std::array sketches{std::map(first.begin(), first.end()), std::map(second.begin(), second.end())};
  Fingerprint order = first.size() >= second.size() ? first : second;
  add_sketches(order, first.size() >= second.size() ? second : first);
  first.clear();
  second.clear();
  for (const auto& [tensor, known] : order) {
    const bool is_gradient =
        tensor.direction == Direction::backward || tensor.direction == Direction::weight_gradient;
    if (!is_gradient && !(sketches[0].contains(tensor) && sketches[1].contains(tensor))) continue;
    const auto sketch_in = [&](const std::map<TensorName, Sketch>& all) {
      return all.contains(tensor) ? all.at(tensor) : Sketch{0, std::vector<double>(known.projections.size())};
    };
    const std::array pair{sketch_in(sketches[0]), sketch_in(sketches[1])};
    const auto overflows =
        std::ranges::count_if(pair, [](const Sketch& one) { return !std::isfinite(one.norm); });
    if (may_overflow && tensor.direction == Direction::update) continue;  // one of them may have skipped it
    if (overflows == 2 || (overflows == 1 && may_overflow && is_gradient)) continue;
    first.emplace_back(tensor, pair[0]);
    second.emplace_back(tensor, pair[1]);
  }
}

/// A rank's activations are those of its own micro-batch, and under sharding its weights are its own part.
void allow_for_layouts(Result& first, Result& second, Comparison& comparison) {
  const auto differ_in = [&](std::initializer_list<const char*> keys) {
    return std::ranges::any_of(
        keys, [&](const char* key) { return first.execution.at(key) != second.execution.at(key); });
  };
  const auto differ_under = [&](const char* strategy) {
    return differ_in({"ranks", "parallel", "shard_size"}) &&
           contains(first.execution.text("parallel") + " " + second.execution.text("parallel"), strategy);
  };
  const bool split_layers_differently = differ_under("tp") || differ_under("pp");
  const bool split_weights_differently = split_layers_differently || differ_under("sdp");  // fsdp or hsdp
  const bool ran_other_rows = split_layers_differently || differ_in({"first_micro_batch", "batch_size"});
  const bool isolated_other_rows = split_layers_differently || differ_in({"isolated_batch"});
  keep_where(first.fingerprint, second.fingerprint, [&](const TensorName& one) {
    if (one.direction == Direction::forward) return !ran_other_rows;
    return one.direction != Direction::update || !split_weights_differently;
  });
  if (first.isolated_fingerprint.empty() || second.isolated_fingerprint.empty()) return;
  keep_where(first.isolated_fingerprint, second.isolated_fingerprint, [&](const TensorName& one) {
    if (one.direction == Direction::update) return true;
    return !isolated_other_rows &&
           (one.direction != Direction::weight_gradient || !split_weights_differently);
  });
  if (isolated_other_rows)
    comparison.warn(
        "the runs divide the batch or the model differently, so of each module only its weights' gradient is "
        "compared");
}

}  // namespace

std::string recordings_refusal(const RunFile& first_run, const RunFile& second_run, bool may_differ_in_seed) {
  const Result& first = first_run.result;
  const Result& second = second_run.result;
  std::vector<std::string> found;
  if (!may_differ_in_seed && have_other_weights(first, second) && !drew_weights_on_devices(first, second))
    found.emplace_back("the initial weights differ");
  if (const auto step = first_mismatch(first, second, "data.first_batches"); step && !may_differ_in_seed)
    found.push_back(fmt::format("the data differ from step {}", *step));
  const std::string remedy = found.empty() ? "" : ". Give both runs the same checkpoint, data and seed";
  std::vector<Difference> others = differences(first, second, recorded::Purpose::learning, "workload");
  std::erase_if(others, [](const Difference& one) {
    constexpr std::array kJudgedElsewhere{"weights", "data",   "steps",
                                          "seq_len", "digest", "optimiser.first_lrs"};
    return std::ranges::any_of(
        kJudgedElsewhere, [&](const std::string& key) { return one.field.starts_with("workload." + key); });
  });
  if (!others.empty()) found.push_back("the workloads differ in " + describe(others));
  if (const auto step = first_mismatch(first, second, "optimiser.first_lrs"); step && others.empty())
    found.push_back(fmt::format("the learning rates differ from step {}", *step));
  return join(found, "; ") + remedy;
}

bool have_same_start(const Result& first, const Result& second) {
  return !have_other_weights(first, second) && !first_mismatch(first, second, "data.first_batches");
}

Check check_weights_and_data(const Runs& runs) {
  const std::string name = "Weights and data";
  const Result& first = runs.front()->result;
  size_t batches = first.workload.at("data.first_batches").size();
  for (const RunFile* run : runs) {
    const Result& own = run->result;
    if (own.workload.at("weights.digest").is_null() || own.workload.at("data.digest").is_null())
      return {name, Outcome::skipped, "the recorder could not read both in " + run->log.name};
    if (first_mismatch(first, own, "data.first_batches"))
      return {name, Outcome::skipped, "the data differ between the runs, as they do between seeds"};
    if (have_other_weights(first, own))
      return {name, Outcome::skipped, "the data are the same, but each run drew its own initial weights"};
    batches = std::min(batches, own.workload.at("data.first_batches").size());
  }
  return {name, Outcome::pass,
          fmt::format("the initial weights and the first {} batches are the same", batches)};
}

std::string device_randomness(const Runs& runs) {
  for (const RunFile* run : runs) {
    const Result& first = runs.front()->result;
    if (drew_weights_on_devices(first, run->result) && have_other_weights(first, run->result))
      return "the weights were initialised on the device, which differs between healthy GPUs";
  }
  const bool has_dropout =
      std::ranges::any_of(runs, [](const RunFile* run) { return run->result.execution.is_on("dropout"); });
  return has_dropout ? "the model uses dropout or other random numbers, which differ between healthy GPUs"
                     : "";
}

std::pair<RunFile, RunFile> with_matching_modules(RunFile reference, RunFile candidate,
                                                  Comparison& comparison) {
  Result& first = reference.result;
  Result& second = candidate.result;
  allow_for_layouts(first, second, comparison);
  if (first.isolated_fingerprint.empty() || second.isolated_fingerprint.empty()) {
    first.isolated_fingerprint.clear();
    second.isolated_fingerprint.clear();
  }
  // A fused kernel takes the place of several modules, and of the code between them.
  const std::array run{modules_run(first.isolated_fingerprint), modules_run(second.isolated_fingerprint)};
  if (run[0] != run[1]) {
    comparison.warn(
        "the runs call different modules, so only those that both call are compared in isolation");
    keep_where(first.isolated_fingerprint, second.isolated_fingerprint, [&](const TensorName& one) {
      return one.direction == Direction::update ||
             (!is_between_modules(one) && run[0].contains(one.operation) && run[1].contains(one.operation));
    });
  }
  match_tensors(first.isolated_fingerprint, second.isolated_fingerprint, false);
  match_tensors(first.fingerprint, second.fingerprint,
                first.precision() == "fp16" || second.precision() == "fp16");
  return {std::move(reference), std::move(candidate)};
}

TensorName module_of(TensorName tensor) {
  tensor.operation.resize(std::min(tensor.operation.find(':'), tensor.operation.size()));
  return tensor;
}

Culprit culprit_of(const TensorName& tensor) {
  TensorName place = module_of(tensor);
  const std::string name = place.operation;
  if (!is_between_modules(tensor)) return {place, ""};
  if (tensor.operation.ends_with(":loss")) return {place, ", in its loss"};
  const size_t dot = name.rfind('.');
  if (dot != std::string::npos) place.operation = name.substr(0, dot);
  return {place, fmt::format(", in what it passes {}to {}",
                             tensor.direction == Direction::forward ? "" : "back ", name.substr(dot + 1))};
}

}  // namespace accelbench
