#include "analysis/plan/ranking.hpp"

#include <set>

#include "util/text.hpp"

namespace accelbench {
namespace {

/// After the last text that starts with the same word, so that like sentences stand together.
void add_once(std::vector<std::string>& all, const std::string& text) {
  if (std::ranges::find(all, text) != all.end()) return;
  const std::string word = text.substr(0, text.find(' ') + 1);
  const auto like = std::find_if(all.rbegin(), all.rend(),
                                 [&](const std::string& other) { return other.starts_with(word); });
  all.insert(like == all.rend() ? all.end() : like.base(), text);
}

std::vector<std::string> cells_of(const PlannedJob& planned, const Json& plan) {
  const Json& projection = plan.at("projection");
  const double tokens_per_s = projection.at("tokens_per_sec");
  const double hours = 1e9 / tokens_per_s / 3600;
  const Json& network = projection.at("network");
  return {plan.at("rank").dump(),
          fmt::format("{} x {}", planned.devices(), plan.at("accelerator").get<std::string>()),
          network.is_null() ? "-" : network.at("name").get<std::string>(),
          human_rate(tokens_per_s),
          human_rate(hours),
          human_rate(hours * static_cast<double>(planned.devices())),
          percent(projection.at("communication_share"), 0),
          human_bytes(plan.at("memory").at("peak_bytes")),
          planned.runs_on_our_engine() ? "accelbench" : "another",
          (planned.job.lora && planned.layout.base != BaseWeights::nf4 ? "LoRA, " : "") + planned.label()};
}

}  // namespace

Ranking::Ranking(PlannedJob asked, const HeldChoices& held, const std::vector<Cluster>& clusters)
    : asked_(std::move(asked)), held_(held) {
  std::set<std::string> assumed;
  std::set<double> mfus;
  for (const Cluster& cluster : clusters) {
    const std::vector<PlannedJob> found = fastest_layouts(asked_, held, cluster);
    for (const PlannedJob& planned : found) candidates_.push_back(row_of(planned, cluster));
    if (cluster.slices.empty()) {
      assumed.insert(cluster.device.name);
      mfus.insert(cluster.mfu.value_or(kDefaultMfu));
    }
    if (!found.empty()) continue;
    add_once(too_small_, fmt::format("{} x {}", cluster.devices, cluster.device.name));
    for (const PlannedJob& planned : lighter_layouts(asked_, held, cluster))
      alternatives_.push_back(row_of(planned, cluster));
  }
  int64_t rank = 0;
  for (Rows* rows : {&candidates_, &alternatives_}) {
    std::ranges::stable_sort(*rows, std::ranges::greater(), &Row::tokens_per_s);
    for (Row& row : *rows) row.plan["rank"] = ++rank;
  }
  if (assumed.size() > 1 && mfus.size() == 1) {
    warnings_.emplace_back(
        "one MFU for all favours the higher peak, and accelerators differ in the share that they reach; give "
        "each its own, as in --mfu NAME=0.45,NAME=0.35, or its --slices");
  }
  if (!candidates_.empty()) return;
  // No layout need divide these devices, so this one is plain.
  PlannedJob plain{asked_.job};
  plain.job.topology = {clusters.front().devices, clusters.front().devices};
  plain.job.execution.parallel = Parallel::fsdp;
  unfitting_ = Plan(clusters.front().device, plain).json();
  unfitting_["fits"] = false;
}

Ranking::Row Ranking::row_of(const PlannedJob& planned, const Cluster& cluster) const {
  Plan plan(cluster.device, planned);
  const ProjectedStep step = project_step(planned, cluster);
  plan.add_projection(step);
  const Job& job = planned.job;
  std::string options = fmt::format("--accelerator {} --devices {}", cluster.device.name, cluster.devices);
  if (step.assumed_mfu) options += fmt::format(" --mfu {}", *step.assumed_mfu);
  if (cluster.fabric.network && (step.network || !cluster.fabric.is_default_network))
    options += " --network " + cluster.fabric.network->name();
  if (held_.global_batch) options += fmt::format(" --global-batch {}", job.global_batch());
  if (job.lora && !asked_.job.lora) options += fmt::format(" --lora-rank {}", job.lora->rank);
  Json json = plan.json();
  json["options"] = options + " " + planned.options();
  const double tokens_per_s = json["projection"]["tokens_per_sec"];
  return {planned, std::move(json), tokens_per_s};
}

Json Ranking::json() const {
  Json json = candidates_.empty() ? unfitting_ : candidates_.front().plan;
  json["candidates"] = Json::array();
  json["alternatives"] = Json::array();
  for (const Row& row : candidates_) json["candidates"].push_back(row.plan);
  for (const Row& row : alternatives_) json["alternatives"].push_back(row.plan);
  json["too_small"] = too_small_;
  json["warnings"] = warnings_;
  return json;
}

Json Ranking::advice_json() const {
  Json all = Json::array();
  for (const Rows* rows : {&candidates_, &alternatives_}) {
    for (const Row& row : *rows) all.push_back(row.plan);
  }
  return all;
}

std::string Ranking::text() const {
  const Job& job = asked_.job;
  Table table;
  table.add({"Model", job.model.label()});
  for (const std::string& note : notes_on(job.model.spec)) table.add({"  Note", note});
  table.add(
      {"Job", fmt::format("{} in {}, on {}samples of {} tokens{}",
                          job.lora ? fmt::format("LoRA of rank {}", job.lora->rank) : "full fine-tuning",
                          name_of(job.execution.precision),
                          held_.global_batch ? fmt::format("{} ", *held_.global_batch) : "", job.seq_len,
                          held_.global_batch ? " a step" : "")});
  if (!too_small_.empty()) table.add({"No layout fits", join(too_small_)});
  const bool is_empty = candidates_.empty() && alternatives_.empty();
  if (is_empty)
    table.add({"Try",
               "more --devices, a shorter --seq-len, another --global-batch, or fewer options that hold the "
               "layout"});
  return table.text() + (is_empty ? "" : "\n" + rows_text());
}

std::string Ranking::advice_text() const {
  return candidates_.empty() && alternatives_.empty() ? "" : "\nWhat fits these devices\n" + rows_text();
}

std::string Ranking::rows_text() const {
  Table ranked;
  ranked.add({"PROJECTED, not measured. Hours are for a billion tokens."});
  ranked.add({"Row", "Devices", "Network", "Tokens/s", "Hours", "Device-hours", "Waiting", "Memory", "Stack",
              "Layout"});
  Table options;
  options.add({"To plan one row, add its options to this command, without --search:"});
  std::vector<std::string> assumptions;
  std::vector<std::string> warnings = warnings_;
  bool has_other_stack = false;
  for (const Rows* rows : {&candidates_, &alternatives_}) {
    if (rows == &alternatives_ && !rows->empty())
      ranked.add({"Where no layout of this job fits, these do, but they train differently:"});
    for (const auto& [planned, plan, tokens_per_s] : *rows) {
      ranked.add(cells_of(planned, plan));
      options.add({plan.at("rank").dump(), plan.at("options").get<std::string>()});
      for (const Json& text : plan.at("projection").at("assumptions")) add_once(assumptions, text);
      for (const Json& text : plan.at("projection").at("warnings")) add_once(warnings, text);
      has_other_stack |= !planned.runs_on_our_engine();
    }
  }
  Table notes;
  if (has_other_stack) notes.add({"Stack: another", std::string(kOtherStackNote)});
  for (const std::string& text : assumptions) notes.add({"Assumes that", text});
  for (const std::string& text : warnings) notes.add({"Warning", text});
  return join({ranked.text(), options.text(), notes.text()}, "\n");
}

}  // namespace accelbench
