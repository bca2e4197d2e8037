#include "analysis/serving/importer.hpp"

#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/serving/workloads.hpp"
#include "util/text.hpp"

namespace accelbench::serving {
namespace {

struct NeededFact {
  std::optional<int64_t> Facts::* fact;
  const char* option;
  const char* meaning;
};
constexpr std::array<NeededFact, 4> kNeededFacts{{{&Facts::devices, "--devices", "the number of devices"},
                                                  {&Facts::batch_size, "--batch-size", "the batch size"},
                                                  {&Facts::input_len, "--input-len", "the input length"},
                                                  {&Facts::output_len, "--output-len", "the output length"}}};

bool has_digit(std::string_view text) { return text.find_first_of("0123456789") != std::string_view::npos; }

std::vector<std::string> name_words(const std::string& name) {
  std::vector<std::string> words(1);
  for (const char c : lowercase(name)) {
    if (std::isalnum(c & 0xff) != 0) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

/// Whether some words of `whole` in a row spell `part`, as those of "GeForce RTX 4090" spell rtx4090.
bool spells(const std::string& whole, const std::string& part) {
  const std::vector<std::string> words = name_words(whole);
  const std::string sought = join(name_words(part), "");
  for (size_t first = 0; first < words.size(); ++first) {
    std::string run;
    for (size_t i = first; i < words.size() && sought.starts_with(run); ++i) {
      run += words[i];
      if (run == sought) return true;
    }
  }
  return false;
}

bool are_one_accelerator(const std::string& first, const std::string& second) {
  return spells(first, second) || spells(second, first);
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](char c) { return std::isalnum(c & 0xff) != 0 || contains("-_=+.,:/@%", {&c, 1}); };
  return std::ranges::all_of(word, is_plain) ? word : fmt::format("'{}'", replaced(word, "'", R"('\'')"));
}

void add_once(auto& list, const auto& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

}  // namespace

Importer::Importer(Facts given) : facts(std::move(given)) {}

void Importer::start_file(const std::string& name, const std::string& tool) {
  files_.push_back(name);
  if (!tool.empty()) add_once(tools_, tool);
}

void Importer::add(Point point, std::optional<int64_t> devices) {
  if (results_.points.size() == limits::kServingPoints)
    limits::refuse_count(file(), "the number of points", limits::kServingPoints);
  if (devices && facts.devices && devices != facts.devices)
    contradict("devices", std::to_string(*facts.devices), fmt::format("which ran on {}", *devices));
  point.devices = devices ? *devices : need(&Facts::devices);
  settle_names(point);
  settle_load(point);
  explains_input = explains_output = false;
  for (const std::optional<double>& figure : {point.output_tokens_per_sec, point.total_tokens_per_sec}) {
    if (figure > 0.0 && (figure < 1e-9 || figure > 1e15))
      throw BadInput(fmt::format("{}: {:g} tokens/s cannot have been measured", file(), *figure));
  }
  results_.points.push_back(std::move(point));
}

void Importer::settle_names(Point& point) const {
  if (point.model.size() > limits::kNameBytes)
    limits::refuse_bytes(file(), "the length of a model's name", limits::kNameBytes);
  if (!facts.model.empty()) {
    // A mount point such as /model_weights names no model, and a perf.csv puts its entry's name in front.
    const std::string stated = model_key(point);
    const std::string given = model_key({.model = facts.model});
    if (has_digit(stated) && stated != given && !stated.ends_with("_" + given))
      contradict("model", facts.model, "whose model is " + in_quotes(point.model));
    point.model = facts.model;
  }
  if (facts.precision.empty()) return;
  if (!point.precision.empty() && point.precision != precision_name(facts.precision))
    contradict("precision", facts.precision, "whose precision is " + in_quotes(point.precision));
  point.precision = precision_name(facts.precision);
}

void Importer::settle_load(Point& point) const {
  if (facts.batch_size && point.concurrency != facts.batch_size) {
    contradict("batch-size", std::to_string(*facts.batch_size),
               point.concurrency ? "which had " + load_text(point) : "which set no limit on concurrency");
  }
  const auto settle = [&](const char* side, std::optional<int64_t> given, std::optional<double>& stated) {
    if (!given) return;
    const auto length = static_cast<double>(*given);
    if (!stated && point.scenario != Scenario::single_stream) stated = length;
    if (stated && std::abs(*stated - length) > 1 && !are_like_lengths(*stated, length))
      contradict(fmt::format("{}-len", side), std::to_string(*given),
                 fmt::format("whose {} length is {:g}", side, *stated));
  };
  if (!explains_input) settle("input", facts.input_len, point.input_len);
  if (!explains_output) settle("output", facts.output_len, point.output_len);
}

int64_t Importer::need(std::optional<int64_t> Facts::* fact) {
  if (!(facts.*fact)) add_once(missing_, fact);
  return (facts.*fact).value_or(1);
}

void Importer::note_accelerator(const std::string& name) {
  if (name.empty()) return;
  if (!facts.accelerator.empty() && !are_one_accelerator(name, facts.accelerator))
    contradict("accelerator", facts.accelerator, "which ran on " + in_quotes(name));
  if (stated_accelerator_.empty()) stated_accelerator_ = name;
  if (facts.accelerator.empty() && !are_one_accelerator(name, stated_accelerator_)) {
    throw BadInput(
        fmt::format("{}: a result is of one accelerator, and these ran on {} and {}; import them apart",
                    file(), in_quotes(stated_accelerator_), in_quotes(name)));
  }
}

bool Importer::is_chosen(const std::string& name, const std::set<std::string>& all) const {
  if (all.size() < 2) return true;
  if (all.size() > limits::kChoices)
    limits::refuse_count(file(), "the number of accelerators", limits::kChoices);
  const auto is_named = [&](const std::string& one) {
    return !facts.accelerator.empty() && spells(one, facts.accelerator);
  };
  if (std::ranges::any_of(all, is_named)) return is_named(name);
  throw BadInput(fmt::format("{} holds the results of {}. Choose one: {} --accelerator NAME", file(),
                             join({all.begin(), all.end()}), import_line()));
}

void Importer::note_start(const std::string& time) {
  if (results_.started_at.empty() || (!time.empty() && time < results_.started_at))
    results_.started_at = time;
}

void Importer::warn(const std::string& message) { add_once(results_.warnings, message); }

void Importer::contradict(std::string_view option, const std::string& value,
                          const std::string& reason) const {
  throw BadInput(fmt::format("{}: --{} {} contradicts the file, {}", file(), option, value, reason));
}

std::string Importer::import_line() const {
  std::string line = "accelbench import";
  for (const std::string& name : files_) line += " " + shell_word(name);
  for (const auto& [option, value] : {std::pair("accelerator", &facts.accelerator),
                                      {"model", &facts.model},
                                      {"precision", &facts.precision}}) {
    if (!value->empty()) line += fmt::format(" --{} {}", option, shell_word(*value));
  }
  for (const auto& [fact, option, meaning] : kNeededFacts) {
    if (facts.*fact) line += fmt::format(" {} {}", option, *(facts.*fact));
  }
  return line;
}

Results Importer::finish() {
  std::vector<std::string> meanings;
  std::string line = import_line();
  for (const auto& [fact, option, meaning] : kNeededFacts) {
    if (std::ranges::find(missing_, fact) == missing_.end()) continue;
    meanings.emplace_back(meaning);
    line += fmt::format(" {} N", option);
  }
  if (!meanings.empty()) {
    throw BadInput(fmt::format("{}: this output of {} lacks {}. Run: {}", join(files_), join(tools_, " and "),
                               join(meanings, " and "), line));
  }
  if (results_.points.empty())
    throw BadInput(fmt::format("{}: no point is left. {}", join(files_), join(results_.warnings, "; ")));
  results_.name = join(files_);
  results_.tool = join(tools_);
  results_.accelerator = facts.accelerator.empty() ? stated_accelerator_ : lowercase(facts.accelerator);
  return std::move(results_);
}

}  // namespace accelbench::serving
