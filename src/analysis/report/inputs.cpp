#include "analysis/report/inputs.hpp"

#include <sys/stat.h>

#include <set>

#include "accelbench/error.hpp"
#include "analysis/report/paths.hpp"
#include "util/input_file.hpp"
#include "util/limits.hpp"
#include "util/log.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

/// By device and inode, so that a link cannot make a run its own reference.
std::vector<std::string> distinct_files(const std::vector<std::string>& files) {
  std::set<std::pair<dev_t, ino_t>> seen;
  std::vector<std::string> distinct;
  for (const std::string& path : files) {
    struct stat found{};
    if (stat(path.c_str(), &found) != 0 || seen.emplace(found.st_dev, found.st_ino).second)
      distinct.push_back(path);
  }
  return distinct;
}

void add_run(Evidence& evidence, Run run, const std::string& name) {
  TrainingLog& log = run.file.log;
  log.name.replace(0, run.file.path.string().size(), name);
  for (std::string& note : log.notes) note = replaced(note, run.file.path.string(), name);
  evidence.runs.push_back(std::move(run));
}

/// Errors give the `path`, and the page the `name`.
void read_into(Evidence& evidence, const std::string& path, const std::string& name,
               const std::string& column) {
  InputFile file(path, limits::kLogBytes);
  const std::string_view text = file.decode_text().bytes();
  if (!is_result_json(text))
    return add_run(evidence, {.file = {.path = path, .log = read_training_log(text, path, column)}}, name);
  const Json json = parse_json(text, path);
  const Fields fields(json, path);
  const std::string schema = fields.text("schema").value_or("");
  if (schema.starts_with("accelbench.cost/")) {
    evidence.quotes.push_back(read_quote(fields, name));
  } else if (schema.starts_with("accelbench.compare/") && fields.text("kind") != "throughput") {
    evidence.verdicts.push_back({name, read_verdict(fields)});
  } else if (schema.starts_with("accelbench.") && !schema.starts_with("accelbench.result/")) {
    evidence.left_out.push_back(name);
    log_warning(fmt::format("left out {}: it is {}, not a run, a cost or a verdict on learning", path,
                            in_quotes(schema)));
  } else {
    add_run(evidence, read_run(fields, path), name);
  }
}

}  // namespace

void read_inputs(const std::vector<std::string>& files, const std::string& column, Evidence& evidence) {
  const std::vector<std::string> paths = distinct_files(files);
  const ShortNames names = short_names(paths);
  for (const std::string& path : paths) read_into(evidence, path, names.at(path), column);
  if (evidence.runs.empty() && evidence.quotes.empty() && evidence.verdicts.empty())
    throw BadInput(
        "none of the files is a run, a training log, or an output of cost or of compare on learning");
}

}  // namespace accelbench::report
