#include "job/hardware_table.hpp"

#include <algorithm>
#include <cmath>

#include "accelbench/error.hpp"
#include "util/embedded.hpp"
#include "util/fields.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Drivers keep some memory for themselves, and error correction takes an eighth on some cards.
constexpr double kMemoryTolerance = 0.125;

Accelerator parse_row(const Fields& fields) {
  const std::vector<std::string> keys{"name",          "family",        "description",   "reported_names",
                                      "architecture",  "compute_units", "memory_gib",    "fp32_tflops",
                                      "fp16_tflops",   "bf16_tflops",   "fp8_tflops",    "memory_tb_per_s",
                                      "link_gb_per_s", "mesh_peers",    "pcie_gb_per_s", "watts"};
  for (const auto& item : fields.json().items()) {
    if (std::ranges::find(keys, item.key()) == keys.end())
      fields.refuse(item.key(), "no such key." + suggestion(item.key(), keys));
  }
  const std::string name = lowercase(fields.required("name", fields.text("name")));
  if (name == "cpu") fields.refuse("name", "that name is reserved");
  Accelerator row{
      .name = name,
      .family = lowercase(fields.text("family").value_or(name)),
      .description = fields.text("description").value_or(name),
      .architecture = fields.text("architecture").value_or(""),
      .compute_units = fields.integer("compute_units", 1, 1 << 20),
      .memory_gib = fields.required("memory_gib", fields.positive("memory_gib")),
      .fp32_tflops = fields.positive("fp32_tflops"),
      .fp16_tflops = fields.positive("fp16_tflops"),
      .bf16_tflops = fields.positive("bf16_tflops"),
      .fp8_tflops = fields.positive("fp8_tflops"),
      .memory_tb_per_s = fields.positive("memory_tb_per_s"),
      .link_gb_per_s = fields.positive("link_gb_per_s"),
      .mesh_peers = fields.integer("mesh_peers", 1, 1024),
      .pcie_gb_per_s = fields.positive("pcie_gb_per_s"),
      .watts = fields.positive("watts"),
  };
  for (const std::string& reported : fields.texts("reported_names"))
    row.reported_names.push_back(lowercase(trimmed(reported)));
  return row;
}

void add_rows(std::vector<Accelerator>& rows, const Json& table, const std::string& source) {
  const Fields fields(table, source);
  if (fields.required("accelerators", fields.array("accelerators")).size() > limits::kChoices)
    limits::refuse_count(source, "the number of accelerators", limits::kChoices);
  for (const Fields& entry : fields.objects("accelerators")) {
    Accelerator row = parse_row(entry);
    if (std::ranges::find(rows, row.name, &Accelerator::name) == rows.end()) rows.push_back(std::move(row));
  }
}

bool matches(const Accelerator& row, const DeviceInfo& device) {
  const double memory_gib = static_cast<double>(device.total_memory_bytes) / (1 << 30);
  return std::ranges::find(row.reported_names, lowercase(trimmed(device.name))) != row.reported_names.end() &&
         (row.architecture.empty() || row.architecture == device.architecture) &&
         row.compute_units.value_or(device.compute_units) == device.compute_units &&
         std::abs(memory_gib / row.memory_gib - 1) <= kMemoryTolerance;
}

}  // namespace

HardwareTable::HardwareTable(const std::filesystem::path& user_file) {
  if (!user_file.empty()) add_rows(rows_, read_json(user_file), user_file.string());
  const std::string builtin = "the built-in hardware table";
  add_rows(rows_, parse_json(embedded_file("configs/hardware.json"), builtin), builtin);
}

const Accelerator& HardwareTable::named(const std::string& name) const {
  for (const auto key : {&Accelerator::name, &Accelerator::family}) {
    if (const auto row = std::ranges::find(rows_, lowercase(name), key); row != rows_.end()) return *row;
  }
  std::vector<std::string> names{"cpu"};
  for (const Accelerator& row : rows_) names.push_back(row.name);
  throw BadInput(fmt::format("--accelerator {} is not one of {}; --hardware FILE adds others.{}",
                             in_quotes(name), join(names), suggestion(name, names)));
}

std::optional<Accelerator> HardwareTable::identify(const DeviceInfo& device) const {
  const auto row =
      std::ranges::find_if(rows_, [&](const Accelerator& candidate) { return matches(candidate, device); });
  return row == rows_.end() ? std::nullopt : std::optional(*row);
}

void HardwareTable::require(const std::string& name, const DeviceInfo& device) const {
  const Accelerator& wanted = named(name);
  const std::optional<Accelerator> found = identify(device);
  if (found && (found->name == wanted.name || found->family == lowercase(name))) return;
  const std::string details =
      fmt::format(" ({}, {} compute units, {})", device.architecture, device.compute_units,
                  human_bytes(static_cast<double>(device.total_memory_bytes)));
  throw BadInput(fmt::format(
      "--accelerator is {}, but the device here is {}{}{}. Leave the option out to run on it.", name,
      device.is_gpu ? "" : "the CPU ", in_quotes(device.name), device.is_gpu ? details : ""));
}

std::string HardwareTable::short_name(const DeviceInfo& device) const {
  if (!device.is_gpu) return "cpu";
  if (const std::optional<Accelerator> row = identify(device)) return row->name;
  std::string name = lowercase(trimmed(device.name));
  std::ranges::replace(name, ' ', '-');
  return name.empty() ? device.architecture : name;
}

std::optional<Peak> peak_for(const std::optional<Accelerator>& accelerator, Precision precision) {
  if (!accelerator) return std::nullopt;
  const auto peak = [](const char* format, std::optional<double> tflops) {
    return tflops ? std::optional(Peak{format, *tflops}) : std::nullopt;
  };
  if (precision == Precision::fp32) return peak("fp32", accelerator->fp32_tflops);
  if (precision == Precision::fp8) return peak("fp8", accelerator->fp8_tflops);
  return peak("bf16", accelerator->bf16_tflops);
}

}  // namespace accelbench
