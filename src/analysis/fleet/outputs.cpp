// A fleet's verdict, and its forms: a table, JSON, Markdown and JUnit.
#include "analysis/compare/forms.hpp"
#include "analysis/fleet/fleet.hpp"
#include "analysis/phrasing.hpp"
#include "util/mustache.hpp"
#include "util/table.hpp"

namespace accelbench::fleet {
namespace {

std::vector<std::string> all_of_files(const Node& node, std::vector<std::string> Standing::* texts) {
  std::vector<std::string> all;
  for (const Standing& file : node.files) {
    for (const std::string& text : file.*texts) {
      if (std::ranges::count(all, text) == 0) all.push_back(text);
    }
  }
  return all;
}

std::string file_names(const Node& node) {
  std::vector<std::string> names(node.files.size());
  std::ranges::transform(node.files, names.begin(), &Standing::file);
  return join(names);
}

/// Its name, files, speed, relative speed, outcome and findings.
std::vector<std::string> cells_of(const Node& node) {
  return {node.name(),
          file_names(node),
          node.tokens_per_s ? human_rate(*node.tokens_per_s) : "",
          node.relative_speed_text(),
          node.outcome() == Outcome::fail ? "FAIL" : name_of(node.outcome()),
          node.findings()};
}

std::string speed_rule(const Fleet& fleet) {
  if (!fleet.median_tokens_per_s || !fleet.slowdown_limit) return "";
  return fmt::format("the median is {} tokens/s per accelerator, and a node is slow from {} below it",
                     human_rate(*fleet.median_tokens_per_s), percent(*fleet.slowdown_limit, 1));
}

}  // namespace

std::string Node::name() const {
  if (!label.empty()) return label;
  if (host.empty()) return files.front().file;
  return gpu.empty() ? host : fmt::format("{} {}", host, gpu);
}

Outcome Node::outcome() const {
  if (!all_of_files(*this, &Standing::reasons).empty()) return Outcome::fail;
  return all_of_files(*this, &Standing::doubts).empty() ? Outcome::pass : Outcome::inconclusive;
}

std::string Node::relative_speed_text() const {
  return relative_speed ? fmt::format("{:+.1f}%", 100 * (*relative_speed - 1)) : "";
}

std::string Node::findings() const {
  return join(all_of_files(*this, outcome() == Outcome::fail ? &Standing::reasons : &Standing::doubts), "; ");
}

Verdict Fleet::verdict() const {
  if (!refusal.empty()) return Verdict::not_comparable;
  if (std::ranges::count(nodes, Outcome::fail, &Node::outcome) > 0) return Verdict::fail;
  const bool is_open =
      !doubts.empty() || std::ranges::count(nodes, Outcome::inconclusive, &Node::outcome) > 0;
  return is_open ? Verdict::inconclusive : Verdict::pass;
}

std::string Fleet::summary() const {
  if (!refusal.empty()) return refusal;
  const std::string all = grouped(std::ssize(nodes));
  if (const auto failed = std::ranges::count(nodes, Outcome::fail, &Node::outcome); failed > 0)
    return fmt::format("{} of {} nodes {} out", grouped(failed), all, failed == 1 ? "stands" : "stand");
  if (const auto open = std::ranges::count(nodes, Outcome::inconclusive, &Node::outcome); open > 0)
    return fmt::format("{} of {} nodes could not be cleared", grouped(open), all);
  return doubts.empty() ? fmt::format("none of {} nodes stands out", all) : doubts.front();
}

std::string as_table(const Fleet& fleet) {
  Table rows;
  if (!fleet.nodes.empty())
    rows.add({"Node", "File", "Tokens/s", "Against the median", "Outcome", "Findings"});
  for (const Node& node : fleet.nodes) rows.add(cells_of(node));
  if (!fleet.nodes.empty()) rows.add();
  Table ending;
  if (const std::string rule = speed_rule(fleet); !rule.empty()) ending.add({"Speed", rule});
  for (const std::string& doubt : fleet.doubts) ending.add({"Warning", doubt});
  ending.add({"Verdict", fmt::format("{}: {}", verdict_text(fleet.verdict()), fleet.summary())});
  return rows.text() + ending.text();
}

Json as_json(const Fleet& fleet) {
  Json outliers = Json::array();
  Json nodes = Json::array();
  for (const Node& node : fleet.nodes) {
    Json files = Json::array();
    for (const auto& [file, reasons, doubts] : node.files) {
      files.push_back({{"file", file}, {"reasons", reasons}, {"doubts", doubts}});
      if (!reasons.empty()) outliers.push_back({{"file", file}, {"node", node.name()}, {"reasons", reasons}});
    }
    nodes.push_back({{"label", text_or_null(node.label)},
                     {"host", text_or_null(node.host)},
                     {"pci_address", text_or_null(node.gpu)},
                     {"outcome", name_of(node.outcome())},
                     {"tokens_per_sec_per_accelerator", or_null(node.tokens_per_s)},
                     {"relative_speed", or_null(node.relative_speed)},
                     {"files", std::move(files)}});
  }
  return {{"schema", kCompareSchema},
          {"kind", "fleet"},
          {"verdict", name_of(fleet.verdict())},
          {"reason", fleet.summary()},
          {"outliers", std::move(outliers)},
          {"median_tokens_per_sec_per_accelerator", or_null(fleet.median_tokens_per_s)},
          {"slowdown_limit", or_null(fleet.slowdown_limit)},
          {"warnings", fleet.doubts},
          {"nodes", std::move(nodes)}};
}

Fleet read_fleet(const Fields& fields) {
  Fleet fleet{.doubts = fields.texts("warnings"),
              .median_tokens_per_s = fields.positive("median_tokens_per_sec_per_accelerator"),
              .slowdown_limit = fields.not_negative("slowdown_limit")};
  for (const Fields& item : fields.objects("nodes")) {
    Node& node = fleet.nodes.emplace_back(Node{item.text("label").value_or(""),
                                               item.text("host").value_or(""),
                                               item.text("pci_address").value_or(""),
                                               {},
                                               item.positive("tokens_per_sec_per_accelerator"),
                                               item.positive("relative_speed")});
    for (const Fields& file : item.objects("files"))
      node.files.push_back(
          {file.required("file", file.text("file")), file.texts("reasons"), file.texts("doubts")});
    if (node.files.empty()) item.refuse("files", "a node has at least one");
  }
  if (fleet.nodes.empty()) fleet.refusal = fields.required("reason", fields.text("reason"));
  return fleet;
}

std::string as_markdown(const Fleet& fleet) {
  Json rows = Json::array();
  for (const Node& node : fleet.nodes) rows.push_back({{"cells", cells_of(node)}});
  return render_template("src/analysis/fleet/templates/fleet.md",
                         {{"verdict", verdict_text(fleet.verdict())},
                          {"reason", fleet.summary()},
                          {"speed", speed_rule(fleet)},
                          {"warnings", fleet.doubts},
                          {"has_rows", !rows.empty()},
                          {"rows", rows}},
                         markdown_text);
}

std::string as_junit(const Fleet& fleet) {
  std::vector<Check> checks;
  checks.reserve(fleet.nodes.size());
  for (const Node& node : fleet.nodes) {
    checks.push_back({fmt::format("{} ({})", node.name(), file_names(node)), node.outcome(),
                      node.outcome() == Outcome::pass ? "like the others" : node.findings()});
  }
  if (!fleet.refusal.empty() || !fleet.doubts.empty())
    checks.push_back({"Comparable", Outcome::inconclusive, fleet.refusal + join(fleet.doubts, "; ")});
  return junit_xml("compare", "fleet", checks, as_table(fleet));
}

}  // namespace accelbench::fleet
