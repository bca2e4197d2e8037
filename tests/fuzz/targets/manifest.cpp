// A checkpoint's manifest, and its one shard.
#include "bench/checkpoints/manifest.hpp"

#include "tests/fuzz/harness.hpp"

namespace accelbench::fuzz {
namespace {

/// No mutation would get past the checksum, so a manifest without one is given the right one.
std::string with_checksum(std::string_view text) {
  Json json;
  passes([&] { json = parse_json(text, "manifest"); });
  if (!json.is_object() || json.contains("checksum")) return std::string(text);
  json["checksum"] = manifest_checksum(json);
  return dump_json(json);
}

Manifest read_manifest_text(std::string_view text) {
  return read_manifest(write_scratch(std::string(kManifestName), text).parent_path());
}

}  // namespace

void fuzz_manifest(std::string_view input) {
  const auto files = split_files(input, 2);
  const Manifest manifest = read_manifest_text(with_checksum(files[0]));
  try {
    const Manifest again = read_manifest_text(manifest_text(manifest));
    const auto kept = [](const Manifest& of) {
      return dump_json({of.identity, of.setup, of.files.size(), of.history.each_step(&StepRecord::loss),
                        of.history.each_step(&StepRecord::grad_norm), of.history.evaluations.size(),
                        of.history.fingerprint.size()});
    };
    require(kept(again) == kept(manifest), "a manifest reads back the same");
  } catch (const std::runtime_error& refusal) {
    throw std::logic_error(std::string("a manifest that we wrote was refused: ") + refusal.what());
  }
  write_scratch("shard", files[1]);
  for (const ShardFile& file : manifest.files) verify_shard(scratch_folder(), file);
}

}  // namespace accelbench::fuzz
