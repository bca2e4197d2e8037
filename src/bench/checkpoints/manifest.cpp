#include "bench/checkpoints/manifest.hpp"

#include "accelbench/error.hpp"
#include "util/digest.hpp"
#include "util/fields.hpp"
#include "util/input_file.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

constexpr std::string_view kCheckpointSchema = "accelbench.checkpoint/1";

/// A file that is there but cannot be read is no sign of damage, and throws BadInput.
InputFile open_part(const std::filesystem::path& path, size_t most_bytes = SIZE_MAX) {
  std::error_code unreadable;
  if (!std::filesystem::exists(path, unreadable) && !unreadable)
    throw DamagedCheckpoint(path.filename().string() + " is missing");
  return InputFile(path, most_bytes);
}

History parse_history(const Fields& fields) {
  History history;
  const std::vector<double> losses = fields.numbers("loss_trajectory");
  const std::vector<double> norms = fields.numbers("grad_norm_trajectory");
  if (norms.size() != losses.size())
    fields.refuse("grad_norm_trajectory", "it must be as long as the losses");
  for (size_t step = 0; step < losses.size(); ++step) history.steps.push_back({losses[step], norms[step]});
  for (const Fields& entry : fields.objects("evaluations")) {
    history.evaluations.push_back({entry.required("step", entry.integer("step", 0, std::ssize(losses))),
                                   entry.required("loss", entry.number("loss"))});
  }
  if (const auto fingerprint = fields.object("fingerprint"))
    history.fingerprint = recorded::read_fingerprint(*fingerprint);
  if (const auto audit = fields.object("audit")) history.audit = recorded::read_audit(*audit);
  return history;
}

Manifest parse_manifest(const Fields& fields) {
  Manifest manifest{fields.required("identity", fields.object("identity")).json(),
                    fields.required("setup", fields.object("setup")).json(),
                    {},
                    parse_history(fields)};
  for (const Fields& file : fields.objects("files")) {
    const std::string name = file.required("name", file.text("name"));
    if (contains(name, "/")) file.refuse("name", "it must be in the same folder");
    manifest.files.push_back({name, file.required("xxh3", file.text("xxh3"))});
  }
  return manifest;
}

}  // namespace

std::string manifest_checksum(Json manifest) {
  manifest.erase("checksum");
  return Digest().add(nlohmann::json(manifest).dump(-1, ' ', false, Json::error_handler_t::replace)).hex();
}

std::string manifest_text(const Manifest& manifest) {
  const History& history = manifest.history;
  Json json{{"schema", kCheckpointSchema},
            {"step", history.steps.size()},
            {"identity", manifest.identity},
            {"setup", manifest.setup}};
  for (const ShardFile& file : manifest.files)
    json["files"].push_back({{"name", file.name}, {"xxh3", file.checksum}});
  json["loss_trajectory"] = history.each_step(&StepRecord::loss);
  json["grad_norm_trajectory"] = history.each_step(&StepRecord::grad_norm);
  for (const Evaluation& evaluation : history.evaluations)
    json["evaluations"].push_back({{"step", evaluation.steps_done}, {"loss", evaluation.loss}});
  json["fingerprint"] = fingerprint_json(history.fingerprint);
  if (history.audit) json["audit"] = audit_json(*history.audit);
  json["checksum"] = manifest_checksum(json);
  return dump_json(json);
}

Manifest read_manifest(const std::filesystem::path& checkpoint) {
  const std::filesystem::path path = checkpoint / kManifestName;
  InputFile file = open_part(path, limits::kJsonBytes);
  std::string schema;
  try {
    const Json json = parse_json(file.decode_text().bytes(), path.string());
    const Fields fields(json, path.string());
    if (fields.text("checksum") != manifest_checksum(json))
      fields.refuse("checksum", "it does not match the contents");
    schema = fields.text("schema").value_or("");
    if (schema == kCheckpointSchema) return parse_manifest(fields);
  } catch (const BadInput& error) {
    throw DamagedCheckpoint(error.what());
  }
  throw BadInput(fmt::format("{} is {}, and this version reads {}", path.string(), in_quotes(schema),
                             kCheckpointSchema));
}

void verify_shard(const std::filesystem::path& checkpoint, const ShardFile& file) {
  constexpr size_t kBytesAtOnce = size_t{1} << 24;
  Digest digest;
  const InputFile input = open_part(checkpoint / file.name);
  for (size_t first = 0; first < input.bytes().size(); first += kBytesAtOnce) {
    digest.add(input.bytes().substr(first, kBytesAtOnce));
    input.release_pages();
  }
  if (digest.hex() != file.checksum) throw DamagedCheckpoint(file.name + " does not match its checksum");
}

}  // namespace accelbench
