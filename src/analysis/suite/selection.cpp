#include "analysis/suite/selection.hpp"

#include <cctype>
#include <set>
#include <utility>

#include "accelbench/error.hpp"
#include "analysis/suite/secrets.hpp"
#include "util/digest.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

bool is_selected(const Entry& entry, std::string tag) {
  if (entry.name == tag || has_item(entry.tags, tag)) return true;
  const size_t slash = tag.find('/');
  if (slash != std::string::npos && entry.name.starts_with(tag.substr(0, slash + 1))) tag.erase(0, slash + 1);
  return (tag == "all" && entry.is_in_all) || has_item(entry.tags, tag);
}

/// A script gets keys as they were typed. Our own options may be spelt with underscores too.
std::string option_key(const Entry& entry, std::string key) {
  key.erase(0, key.find_first_not_of('-'));
  if (key.empty()) throw BadInput(entry.name + ": an override or a sweep has an empty key");
  if (entry.is_script()) return key;
  // After a dot come the keys of one of vLLM's JSON options.
  std::replace(key.begin(), std::ranges::find(key, '.'), '_', '-');
  if (key == "n-gpus") return "ranks";
  return entry.is_serving() ? serving_key(entry, key) : key;
}

/// An empty value makes it a flag.
void set_option(Case& run, const std::string& key, const std::string& value) {
  if (key == (run.is_script() ? "n_gpus" : "ranks")) {
    const std::optional<int64_t> devices = parse_devices(value);
    if (!devices)
      throw BadInput(fmt::format("{}: {} is {}: {}", run.entry_name, key, in_quotes(value), kDevicesRule));
    run.devices = *devices;
  } else if (run.is_training() && (value == "true" || value == "false")) {
    run.args.push_back(fmt::format("--{}={}", key, value));
  } else {
    run.args.push_back("--" + key);
    if (!value.empty()) run.args.push_back(value);
  }
  if (key == "precision") run.precision = value;
}

/// "bf16" speaks for itself; a number needs its key. A secret is named by its place in the sweep.
std::string name_suffix(const SweepAxis& axis, const std::string& value) {
  const std::string& key = axis.key;
  if (masked_argv({"--" + key, value}).back() != value)
    return fmt::format("_{}-{}", key, std::ranges::find(axis.values, value) - axis.values.begin() + 1);
  const bool needs_key = parse_double(value) || has_item({"true", "false", "none", "full", "auto"}, value);
  return needs_key ? fmt::format("_{}-{}", key, value) : "_" + value;
}

std::vector<Case> expand(const Entry& entry, const Strings& overrides) {
  Case first{entry, entry.name};
  for (SweepAxis& axis : first.sweep) axis.key = option_key(entry, axis.key);
  std::string changes;
  for (const std::string& change : overrides) {
    const size_t equals = std::min(change.find('='), change.size());
    const std::string key = option_key(entry, change.substr(0, equals));
    const std::string value = change.substr(std::min(equals + 1, change.size()));
    const auto axis = std::ranges::find(first.sweep, key, &SweepAxis::key);
    if (value.empty() && (equals < change.size() || axis != first.sweep.end()))
      throw BadInput(fmt::format("{}: the override {} needs a value", entry.name, in_quotes(change)));
    if (axis != first.sweep.end()) {
      axis->values = {value};
    } else {
      set_option(first, key, value);
      changes += ":" + masked_argv({change}).front();
    }
  }
  const std::vector<SweepAxis> sweep = std::exchange(first.sweep, {});  // or every point would hold a copy
  if (sweep.size() > limits::kSweepAxes)
    limits::refuse_count(entry.name, "the number of keys in its sweep", limits::kSweepAxes);
  std::vector<Case> cases{first};
  for (const SweepAxis& axis : sweep) {
    if (cases.size() * axis.values.size() > limits::kSweepPoints)
      limits::refuse_count(entry.name, "the number of points in its sweep", limits::kSweepPoints);
    std::vector<Case> wider;
    for (const Case& partial : cases) {
      for (const std::string& value : axis.values) {
        Case& run = wider.emplace_back(partial);
        set_option(run, axis.key, value);
        run.name += name_suffix(axis, value);
      }
    }
    cases = std::move(wider);
  }
  for (Case& run : cases) run.label = run.name + changes;
  return cases;
}

std::vector<Case> cases_of(const Catalogue& catalogue, const std::string& selector) {
  const Strings parts = split_list(selector, ':');
  if (selector.starts_with(':'))
    throw BadInput(fmt::format("--tags: {} lacks a name or tag", in_quotes(selector)));
  const Strings overrides(parts.begin() + 1, parts.end());
  std::vector<Case> cases;
  Strings known{"all"};
  for (const Entry& entry : catalogue.entries) {
    const bool is_whole = is_selected(entry, parts[0]);
    known.push_back(entry.name);
    known.insert(known.end(), entry.tags.begin(), entry.tags.end());
    if (!is_whole && !parts[0].starts_with(entry.name + "_")) continue;
    for (Case& run : expand(entry, overrides)) {
      if (is_whole || run.name == parts[0]) cases.push_back(std::move(run));
    }
    if (cases.size() > limits::kSuiteRuns)
      limits::refuse_count("--tags " + in_quotes(selector), "the number of runs", limits::kSuiteRuns);
  }
  if (cases.empty()) {
    throw BadInput(fmt::format("--tags: nothing in {} has the name or tag {}.{}", catalogue.source(),
                               in_quotes(parts[0]), suggestion(parts[0], known)));
  }
  return cases;
}

std::string identity(const Case& run) {
  return fmt::format("{}\n{}\n{}\n{}", run.entry_name, run.name, run.devices, quote_argv(run.args));
}

void assign_stems(std::vector<Case>& cases) {
  std::map<std::string, int> uses;
  std::map<std::string, std::set<std::string>> entries;
  for (Case& run : cases) {
    run.stem = plain_stem(run.name);
    run.entry_stem = plain_stem(run.entry_name);
    ++uses[lowercase(run.stem)];
    entries[lowercase(run.entry_stem)].insert(run.entry_name);
  }
  for (Case& run : cases) {
    if (uses[lowercase(run.stem)] > 1) run.stem += "_" + Digest().add(identity(run)).hex().substr(0, 8);
    if (entries[lowercase(run.entry_stem)].size() > 1)
      run.entry_stem += "_" + Digest().add(run.entry_name).hex().substr(0, 8);
  }
}

}  // namespace

std::string plain_stem(const std::string& name) {
  constexpr size_t kLongestStem = 160;
  std::string stem = name.substr(0, kLongestStem);
  std::ranges::replace_if(
      stem, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  if (stem[0] == '.' || stem[0] == '-') stem[0] = '_';
  return stem;
}

std::vector<Case> select_cases(const Catalogue& catalogue, const Strings& selectors) {
  std::vector<Case> cases;
  std::set<std::string> taken;
  for (const std::string& group : selectors) {
    const Strings each = split_list(group, ',');
    if (each.empty()) throw BadInput("--tags needs a name or a tag");
    for (const std::string& selector : each) {
      for (Case& run : cases_of(catalogue, selector)) {
        if (taken.insert(identity(run)).second) cases.push_back(std::move(run));
      }
    }
  }
  assign_stems(cases);
  return cases;
}

}  // namespace accelbench::suite
