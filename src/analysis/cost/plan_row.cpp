#include "analysis/cost/plan_row.hpp"

#include <set>

#include "analysis/plan/fabric.hpp"
#include "job/request.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

/// Empty for the network of a row on one node, which serves whichever is named.
std::string value_in(const PlanRow& row, const std::string& key) {
  if (key == "network") return row.fields.part("projection").part("network").text("name").value_or("");
  if (key == "devices") return std::to_string(row.fields.integer(key, 1, kLargestCount).value_or(1));
  return lowercase(row.fields.text(key).value_or(""));
}

std::vector<std::string> values_in(const std::vector<PlanRow>& rows, const std::string& key) {
  std::set<std::string> values;
  for (const PlanRow& row : rows) values.insert(value_in(row, key));
  values.erase("");
  return {values.begin(), values.end()};
}

void keep_rows(std::vector<PlanRow>& rows, const ConfigObject& offer, const std::string& key,
               const std::optional<std::string>& wanted, const std::string& path) {
  const std::vector<std::string> values = values_in(rows, key);
  if (!wanted && values.size() > 1)
    offer.refuse(key, fmt::format("{} has rows for {}, so give one of those, or a row", path, join(values)));
  if (!wanted || values.empty()) return;
  std::erase_if(rows, [&](const PlanRow& row) { return value_in(row, key) != *wanted; });
  if (rows.empty()) offer.refuse(key, fmt::format("what fits in {} is for {}", path, join(values)));
}

}  // namespace

PlanRow choose_plan_row(const ConfigObject& offer, const std::string& name, const Fields& plan,
                        const std::string& path) {
  std::vector<PlanRow> rows;
  for (const Fields& row : plan.objects("candidates")) rows.push_back({row, std::ssize(rows) + 1});
  const bool is_searched = !rows.empty();
  if (!is_searched) rows.push_back({plan});
  if (const std::optional<int64_t> row = offer.integer("row", 1, kLargestCount)) {
    if (!is_searched || *row > std::ssize(rows)) {
      offer.refuse(
          "row", fmt::format("{} has {} candidates. To price an alternative, plan it with its options", path,
                             is_searched ? rows.size() : 0));
    }
    rows = {rows[*row - 1]};
  }
  if (is_searched) {
    std::optional<std::string> accelerator = offer.text("accelerator");
    if (!accelerator && std::ranges::count(values_in(rows, "accelerator"), lowercase(name)) > 0)
      accelerator = name;
    keep_rows(rows, offer, "accelerator", accelerator ? std::optional(lowercase(*accelerator)) : std::nullopt,
              path);
    const std::optional<int64_t> devices = offer.integer("devices", 1, kLargestCount);
    keep_rows(rows, offer, "devices", devices ? std::optional(std::to_string(*devices)) : std::nullopt, path);
  }
  const std::optional<std::string> text = offer.text("network");
  const std::optional<Network> network = text ? parse_network(*text) : std::nullopt;
  if (text && !network) offer.refuse("network", "it must be a node's adapters, such as 8x400Gbps");
  keep_rows(rows, offer, "network", network ? std::optional(network->name()) : std::nullopt, path);
  return rows.front();
}

}  // namespace accelbench::cost
