#include "cli/cost_options.hpp"

#include <algorithm>

#include "analysis/cost/config.hpp"
#include "analysis/phrasing.hpp"
#include "cli/job_options.hpp"

namespace accelbench {
namespace {

constexpr std::array kServingOptions{
    "output-tokens-per-month", "max-ttft-ms", "max-tpot-ms", "input-len", "output-len", "scenario"};

template <typename Value>
Option one_for_each_offer(const char* name, const char* placeholder, std::vector<Value>& field,
                          const OptionType<Value>& type, const char* help, const char* by_default = "") {
  return {{.by_default = by_default},
          name,
          help,
          "",
          {placeholder},
          [&field, type](const std::vector<std::string>& words) {
            for (const std::string& item : comma_items(words.back())) field.push_back(type.read(item));
          }};
}

}  // namespace

CostOptions::CostOptions() {
  group("Offers");
  add("files", files, input_file(),
      "A speed for each offer: results of throughput, record or plan, or serving results",
      {.takes = Takes::positional, .placeholder = "RESULT..."});
  add(one_for_each_offer("hourly-cost", "DOLLARS", hourly_costs, positive_number(),
                         "The price of one device for an hour. With commas, one for each result"));
  add(one_for_each_offer("devices", "N", devices, whole_number(1, 100'000'000),
                         "The devices that tune. With commas, a number for each result",
                         "those of the result"));
  add("serving", serving, input_file(), "A serving result for each training result, in the same order",
      {.takes = Takes::list});
  // An option named "config" would have its file's keys read as options.
  add("offers", offers, input_file(),
      "In place of results, a JSON file that describes the work and each offer",
      {.by_default = "the example figures of the Python cost script", .alias = "config"});

  group("Work");
  add("tokens", tokens, positive_number(),
      "The tokens of one tuning run, or with only serving results, the output tokens");
  add("runs-per-month", runs_per_month, positive_number(), "Price a year with this many tuning runs a month");
  add("output-tokens-per-month", output_tokens_per_month, positive_number(),
      "Price a year with this demand for serving");
  add("model", model, text({"MODEL", ValueSyntax::Path::input_file, builtin_model_names()}),
      "The model, by which stated speeds are checked against each device's peak",
      {.by_default = "that of the offers' results"});
  add("seq-len", seq_len, whole_number(2, kLongestSequence), "Sequence length, in tokens",
      {.by_default = "that of the offers' results"});

  group("Serving point");
  add("max-ttft-ms", max_ttft_ms, positive_number(), "The limit on the median time to the first token");
  add("max-tpot-ms", max_tpot_ms, positive_number(), "The limit on the median time per output token");
  add("input-len", input_len, whole_number(1, limits::kContext),
      "Among several workloads, take this input length");
  add("output-len", output_len, whole_number(1, limits::kContext),
      "Among several workloads, take this output length");
  add("scenario", scenario, text({.placeholder = "NAME", .words = names_of<serving::Scenario>()}),
      "Among several workloads, take the online, offline or batch one");

  group("Checks and output");
  add("convergence", convergence, input_file(),
      "JSON outputs of compare, or convergence runs and score files with the reference's first. An offer "
      "is recommended only if all pass",
      {.takes = Takes::list});
  add_hardware();
  add_flag("details", details,
           "Also print each offer's bill and break-even, and the defaults that were taken");
  output = "cost_comparison.json";
  add_json_output();
}

Json CostOptions::listed_offers(bool are_serving) const {
  if (hourly_costs.empty())
    throw BadInput("results need --hourly-cost, the price of one device of each, such as 4.12,3.89");
  const std::string results = counted(files.size(), "result");
  for (const auto& [name, count] :
       {std::pair("hourly-cost", hourly_costs.size()), {"devices", devices.size()}}) {
    if (count > 1 && count != files.size())
      refuse(name, "give one for all, or one for each of the " + results);
  }
  if (!serving.empty() && serving.size() != files.size())
    refuse("serving", "give one for each of the " + results);
  Json list = Json::array();
  for (size_t i = 0; i < files.size(); ++i) {
    Json offer{{are_serving ? "serving" : "result", files[i]},
               {"pricing", {{"hourly_cost", hourly_costs[i % hourly_costs.size()]}}}};
    if (!devices.empty()) offer["devices"] = devices[i % devices.size()];
    if (!serving.empty()) offer["serving"] = serving[i];
    list.push_back(std::move(offer));
  }
  return list;
}

Json CostOptions::serving_demand(bool is_alone) const {
  if (!is_alone && !output_tokens_per_month)
    throw BadInput("--serving needs --output-tokens-per-month and --runs-per-month");
  if (is_alone && tokens && output_tokens_per_month)
    refuse("tokens", "give either it or --output-tokens-per-month");
  Json demand = Json::object();
  const auto set = [&](const char* key, const auto& value) {
    if (value) demand[key] = *value;
  };
  if (is_alone) set("output_tokens", tokens);
  set("output_tokens_per_month", output_tokens_per_month);
  set("max_ttft_ms", max_ttft_ms);
  set("max_tpot_ms", max_tpot_ms);
  set("input_len", input_len);
  set("output_len", output_len);
  set("scenario", scenario);
  return demand;
}

Json CostOptions::cost_config() const {
  const auto refuse_given = [&](const auto& names, const char* reason) {
    for (const char* name : names) {
      if (has(name)) refuse(name, reason);
    }
  };
  if (files.empty()) {
    const char* reason = "it goes with results on the command line; a config has keys of its own";
    refuse_given(std::array{"hourly-cost", "devices", "serving", "tokens", "runs-per-month"}, reason);
    refuse_given(kServingOptions, reason);
    return offers.empty() ? Json::object() : cost::read_config(offers);
  }
  refuse_given(std::array{"offers"}, "give either a config or results");
  const auto is_serving = [](const std::string& file) {
    return serving::read_serving(LogSource(file)).has_value();
  };
  const auto served = std::ranges::count_if(files, is_serving);
  if (served > 0 && served < std::ssize(files))
    throw BadInput("the results are of both training and serving; put the serving results after --serving");
  if (served > 0) {
    refuse_given(std::array{"serving", "runs-per-month", "devices", "model", "seq-len"},
                 "it is for training results");
    return {{"serving", serving_demand(true)}, {"offers", listed_offers(true)}};
  }
  Json config{{"offers", listed_offers(false)}};
  if (!tokens) throw BadInput("training results need --tokens, the size of one tuning run, such as 2e9");
  config["training_tokens"] = *tokens;
  if (runs_per_month) config["runs_per_month"] = *runs_per_month;
  if (serving.empty()) {
    refuse_given(kServingOptions, "it needs serving results, after --serving");
  } else {
    if (!runs_per_month) refuse("serving", "a year of tuning and serving needs --runs-per-month");
    config["serving"] = serving_demand(false);
  }
  return config;
}

}  // namespace accelbench
