#include "cli/plan_options.hpp"

#include <cmath>

namespace accelbench {
namespace {

/// Without repeats. Throws BadInput with the reason alone.
std::vector<std::string> list_items(std::string_view text) {
  constexpr int64_t kMostItems = 16;
  if (std::ranges::count(text, ',') >= kMostItems)
    throw BadInput(fmt::format("a list may have at most {} items", kMostItems));
  std::vector<std::string> items;
  for (const std::string& item : comma_items(text)) {
    if (std::ranges::count(items, item) == 0) items.push_back(item);
  }
  return items;
}

std::map<std::string, double> read_mfus(const std::vector<std::string>& items) {
  std::map<std::string, double> mfus;
  for (const std::string& item : items) {
    const size_t equals = item.find('=');
    const bool is_named = equals != std::string::npos;
    const std::string value = is_named ? item.substr(equals + 1) : item;
    const bool is_percent = value.ends_with('%');
    const double mfu = parse_double(value.substr(0, value.size() - (is_percent ? 1 : 0))).value_or(0) /
                       (is_percent ? 100 : 1);
    if (std::isnan(mfu) || mfu < 1e-4 || mfu > 1)
      throw BadInput("it must be a share of the peak above 0 and up to 1, such as 0.45 or 45%");
    if (!mfus.emplace(is_named ? lowercase(item.substr(0, equals)) : "", mfu).second)
      throw BadInput("give each accelerator one, as in h100=0.45,mi300x=0.35");
  }
  return mfus;
}

}  // namespace

PlanOptions::PlanOptions() : TrainingOptions(Benchmark::throughput, "") {
  hide_run_options();
  group(kCommonGroup);
  add_list(
      {{.by_default = "1, or what the layout needs; in a search, up to 8 nodes"},
       "devices",
       "The number of accelerators in the job. With commas, here or in --accelerator, plan searches each "
       "and ranks them",
       "",
       {"N"}},
      [this](const std::vector<std::string>& items) {
        devices.clear();
        for (const std::string& item : items) devices.push_back(whole_number(1, kLargestCount).read(item));
      });
  add("devices-per-node", devices_per_node, whole_number(1, 1024), "The number of accelerators in one node");
  add_flag("search", search, "Rank the layouts that fit by projected time, varying what no option sets");
  add("claim", claim, positive_number(),
      "Check a claimed speed, in samples per second per accelerator, and exit with 1 if it is beyond the "
      "peak");
  add_projection_options();
  add_layout_options();
}

void PlanOptions::add_projection_options() {
  group("Projection from assumptions");
  add_list(
      {{.by_default = fmt::format("{:g} in a search or with --network", kDefaultMfu)},
       "mfu",
       "Project the speed from the MFU of one device that neither waits nor recomputes, such as 0.45, or "
       "h100=0.45,mi300x=0.35",
       "",
       {"SHARE"}},
      [this](const std::vector<std::string>& items) { mfu = read_mfus(items); });
  add_list({{.by_default = "400 Gb/s for each device"},
            "network",
            "The adapters of one node, such as 8x400Gbps, or several such with commas",
            "",
            {"ADAPTERS"}},
           [this](const std::vector<std::string>& items) {
             networks.clear();
             for (const std::string& item : items) {
               const std::optional<Network> network = parse_network(item);
               if (!network)
                 throw BadInput("it must be a node's adapters in bits a second, such as 8x400Gbps");
               if (std::ranges::count(networks, *network) == 0) networks.push_back(*network);
             }
           });
  add("latency", latency_us, number_between(0, 1e6), "The latency of a hop between nodes, in microseconds",
      {.placeholder = "US", .by_default = "9.6, but none with --bandwidth"});

  group("Projection from measurements");
  add("slices", slices, input_file(),
      "In place of --mfu, two throughput results of each accelerator that differ in --layers",
      {.takes = Takes::list});
  add("probe", probes, input_file(),
      "In place of the links of a node or of --network, outputs of probe on one node or on several",
      {.takes = Takes::list});
  add("bandwidth", bandwidth, positive_number(),
      "For a projection, the bus bandwidth across all devices, as probe measures it",
      {.placeholder = "GB_PER_S"});
  add("shard-bandwidth", shard_bandwidth, positive_number(),
      "For a projection, the bus bandwidth within a shard group of hsdp",
      {.placeholder = "GB_PER_S", .by_default = "--bandwidth"});
}

void PlanOptions::add_layout_options() {
  group("Other stacks' layouts, by arithmetic");
  const OptionType<int64_t> size = whole_number(1, 4096);
  add("tensor-parallel", degrees.tensor, size, "Ranks that split each GEMM, with sequence parallelism",
      {.alias = "tp"});
  add("pipeline-parallel", degrees.pipeline, size, "Ranks that split the layers, under the 1F1B schedule",
      {.alias = "pp"});
  add("virtual-stages", degrees.virtual_stages, size, "Interleaved stages on each pipeline rank");
  add("context-parallel", degrees.context, size, "Ranks that split each sequence", {.alias = "cp"});
  add("expert-parallel", degrees.expert, size, "Data-parallel ranks that split the experts", {.alias = "ep"});
  add_flag("distributed-optimiser", distributed_optimiser,
           "Shard the master weights and moments among the data-parallel ranks, as ZeRO-1 does");
  add_flag("adam-8bit", adam_8bit, "Keep AdamW's moments in 8 bits, as bitsandbytes does");
  add_flag("qlora", qlora, "With --lora-rank, keep the frozen layers in 4-bit NF4");
  add_flag("fp8-base", fp8_base, "With --lora-rank, keep the frozen layers in fp8");
}

void PlanOptions::add_list(Option option, const std::function<void(const std::vector<std::string>&)>& store) {
  option.store = [store](const std::vector<std::string>& words) { store(list_items(words.back())); };
  add(std::move(option));
}

std::vector<std::string> PlanOptions::accelerators() const {
  try {
    return list_items(lowercase(accelerator.value_or("cpu")));
  } catch (const BadInput& reason) {
    refuse("accelerator", reason.what());
  }
}

bool PlanOptions::is_search() const {
  return search || accelerators().size() > 1 || devices.size() > 1 || networks.size() > 1;
}

bool PlanOptions::is_projected() const {
  return is_search() || !mfu.empty() || !networks.empty() || !slices.empty() || !probes.empty();
}

ParallelLayout PlanOptions::layout() const {
  if (qlora && fp8_base) refuse("fp8-base", "--qlora already says how the frozen layers are kept");
  return {.tensor = degrees.tensor.value_or(1),
          .pipeline = degrees.pipeline.value_or(1),
          .virtual_stages = degrees.virtual_stages.value_or(1),
          .context = degrees.context.value_or(1),
          .expert = degrees.expert.value_or(1),
          .distributed_optimiser = distributed_optimiser,
          .adam_8bit = adam_8bit,
          .base = qlora      ? BaseWeights::nf4
                  : fp8_base ? BaseWeights::fp8
                             : BaseWeights::unquantised};
}

}  // namespace accelbench
