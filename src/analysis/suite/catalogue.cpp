#include "analysis/suite/catalogue.hpp"

#include <set>

#include "accelbench/error.hpp"
#include "util/embedded.hpp"
#include "util/fields.hpp"
#include "util/log.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace fs = std::filesystem;
namespace {

void check_keys(const Fields& fields, const std::string& where) {
  const Strings used = split_list(
      "name, description, tags, workload, scripts, args, sweep, n_gpus, timeout, env_vars, better, "
      "skip_gpu_arch, multiple_results, training_precision, data, url, log_error_pattern_scan, "
      "log_error_patterns, log_error_benign_patterns",
      ',');
  const Strings for_mad_alone{"dockerfile", "dockercontext", "cred", "owner",
                              "additional_docker_run_options"};
  for (const auto& item : fields.json().items()) {
    const std::string& key = item.key();
    if (has_item(used, key) || has_item(for_mad_alone, key) || key.starts_with('_')) continue;
    // MAD has more keys than those, so only a likely misspelling is an error.
    const std::string nearest = suggestion(key, used);
    if (!nearest.empty()) fields.refuse(key, "an entry has no such key." + nearest);
    // MAD runs no workload, so there the key can only be a setting that would be lost.
    if (fields.find("workload") != nullptr)
      fields.refuse(
          key,
          "a workload's entry has no such key; put an option in `args`, or start a comment's key with _");
    log_warning(fmt::format("{}: the key {} is ignored", where, in_quotes(key)));
  }
}

std::string scalar_text(const Fields& fields, const std::string& key, const Json& value) {
  if (value.is_structured() || value.is_null()) fields.refuse(key, "it must hold text or numbers");
  std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  if (text.find('\0') != std::string::npos) fields.refuse(key, "it must not hold a zero byte");
  return text;
}

/// From a list, or from one string with commas.
Strings list_field(const Fields& fields, const std::string& key) {
  const Json* value = fields.find(key);
  if (value == nullptr) return {};
  if (!value->is_array()) return split_list(scalar_text(fields, key, *value), ',');
  Strings items;
  for (const Json& item : *value) items.push_back(scalar_text(fields, key, item));
  if (has_item(items, "")) fields.refuse(key, "it must not hold an empty text");
  return items;
}

Strings read_args(const Fields& fields) {
  const Json* value = fields.find("args");
  if (value == nullptr) return {};
  if (value->is_array()) return list_field(fields, "args");
  const std::optional<Strings> argv = split_argv(scalar_text(fields, "args", *value));
  if (!argv) fields.refuse("args", "a quote is never closed");
  return *argv;
}

void read_objects(const Fields& fields, Entry& entry) {
  const Fields sweep = fields.part("sweep");
  for (const auto& item : sweep.json().items()) {
    entry.sweep.push_back({item.key(), list_field(sweep, item.key())});
    if (entry.sweep.back().values.empty()) sweep.refuse(item.key(), "it needs at least one value");
  }
  const Fields variables = fields.part("env_vars");
  for (const auto& [name, value] : variables.json().items()) {
    if (name.empty() || contains(name, "=")) variables.refuse(name, "that cannot be a variable's name");
    entry.variables[name] = scalar_text(variables, name, value);
  }
  const Fields better = fields.part("better");
  for (const auto& [metric, way] : better.json().items()) {
    if (way != "higher" && way != "lower") better.refuse(metric, "it must be higher or lower");
    entry.better[metric] = way == "higher" ? Better::higher : Better::lower;
  }
}

LogScan read_log_scan(const Fields& fields) {
  if (!fields.boolean("log_error_pattern_scan").value_or(true)) return {};
  LogScan scan{list_field(fields, "log_error_patterns"), list_field(fields, "log_error_benign_patterns")};
  if (!scan.errors.empty()) return scan;
  scan.errors = split_list(
      "OutOfMemoryError, HIP out of memory, CUDA out of memory, RuntimeError:, AssertionError:, ValueError:, "
      "SystemExit, failed (exitcode:, Traceback (most recent call last), FAILED, Exception:, ImportError:, "
      "ModuleNotFoundError:",
      ',');
  return scan;
}

void read_program(const Fields& fields, const fs::path& folder, Entry& entry) {
  entry.workload = fields.text("workload").value_or("");
  entry.multiple_results = fields.text("multiple_results").value_or("");
  const std::string script = fields.text("scripts").value_or("");
  if (entry.workload.empty() == script.empty())
    fields.refuse("scripts", "an entry needs either `scripts` or `workload`, and not both");
  if (script.empty()) {
    if (!has_item({"throughput", "convergence", "record"}, entry.workload) && !entry.is_serving())
      fields.refuse("workload", "it must be throughput, convergence, record, vllm or llama-bench");
    if (!entry.multiple_results.empty()) fields.refuse("multiple_results", "it is only for `scripts`");
    return;
  }
  entry.script = fs::absolute(folder / script).lexically_normal();
  std::error_code absent;
  if (fs::is_directory(entry.script, absent)) entry.script /= "run.sh";
}

Entry read_entry(const Json& json, const std::string& where, const fs::path& folder) {
  const Fields fields(json, where);
  check_keys(fields, where);
  Entry entry{.name = std::string(trimmed(fields.required("name", fields.text("name")))),
              .description = fields.text("description").value_or(""),
              .tags = list_field(fields, "tags"),
              .args = read_args(fields),
              .skipped_architectures = list_field(fields, "skip_gpu_arch"),
              .log_scan = read_log_scan(fields),
              .precision = fields.text("training_precision").value_or(""),
              .data = fields.text("data").value_or(""),
              .url = fields.text("url").value_or("")};
  if (entry.name.empty() || printable(entry.name) != entry.name || contains(entry.name, "\n"))
    fields.refuse("name", "it must be one line of text");
  read_program(fields, folder, entry);
  read_objects(fields, entry);
  const Json count = fields.json().value("n_gpus", Json(1));
  // Tools that keep every number as a double write 8.0.
  const std::optional<int64_t> devices =
      parse_devices(count.is_number_float() ? fmt::format("{}", count.get<double>())
                                            : scalar_text(fields, "n_gpus", count));
  if (!devices) fields.refuse("n_gpus", kDevicesRule);
  entry.devices = *devices;
  // As in MAD, 0 and -1 leave the default.
  const int64_t timeout_s = fields.integer("timeout", -1, kLongestTimeoutS).value_or(0);
  if (timeout_s > 0) entry.timeout_s = timeout_s;
  return entry;
}

void add_entries(const Json& json, const fs::path& file, const std::string& prefix, Catalogue& catalogue) {
  if (!json.is_array())
    throw BadInput(fmt::format("{}: expected a list of entries, found {}", file.string(), brief(json)));
  int number = 0;
  std::set<std::string> names;
  for (const Entry& earlier : catalogue.entries) {
    if (earlier.name.starts_with(prefix)) names.insert(earlier.name);
  }
  for (const Json& item : json) {
    const std::string where = fmt::format("{}, entry {}", file.string(), ++number);
    Entry entry = read_entry(item, where, file.parent_path());
    entry.name.insert(0, prefix);
    if (!names.insert(entry.name).second)
      throw BadInput(fmt::format("{}: an earlier entry is also named {}", where, in_quotes(entry.name)));
    catalogue.entries.push_back(std::move(entry));
  }
}

}  // namespace

std::optional<int64_t> parse_devices(std::string_view text) {
  const int64_t count = parse_integer(trimmed(text)).value_or(0);
  return count == kAllDevices || (count >= 1 && count <= 1024) ? std::optional(count) : std::nullopt;
}

Catalogue read_catalogue(const fs::path& path) {
  Catalogue catalogue{.files = {path}};
  add_entries(read_json(path), path, "", catalogue);
  std::set<fs::path> nested;
  std::error_code absent;
  for (const auto& folder : fs::directory_iterator(path.parent_path() / "scripts", absent)) {
    if (fs::exists(folder.path() / "models.json", absent)) nested.insert(folder.path());
    if (fs::exists(folder.path() / "get_models_json.py", absent))
      log_warning(folder.path().string() + ": entries made by get_models_json.py are left out");
  }
  for (const fs::path& folder : nested) {
    const fs::path& file = catalogue.files.emplace_back(folder / "models.json");
    add_entries(read_json(file), file, folder.filename().string() + "/", catalogue);
  }
  if (catalogue.entries.empty()) throw BadInput(path.string() + " has no entries");
  return catalogue;
}

Catalogue builtin_catalogue() {
  Catalogue catalogue;
  add_entries(parse_json(embedded_file("configs/suites/builtin.json"), catalogue.source()),
              catalogue.source(), "", catalogue);
  for (Entry& entry : catalogue.entries) entry.is_in_all = !entry.is_serving();
  return catalogue;
}

}  // namespace accelbench::suite
