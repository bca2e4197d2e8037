// A checkpoint's manifest.json: whose it is, the run so far, and the files that hold the state.
#pragma once

#include <filesystem>

#include "bench/run_record.hpp"
#include "util/json.hpp"

namespace accelbench {

inline constexpr std::string_view kManifestName = "manifest.json";

struct ShardFile {
  std::string name;
  std::string checksum;
};

struct Manifest {
  Json identity;  ///< what a run must share with it to continue it
  Json setup;     ///< what it must share as well, to continue bit for bit
  std::vector<ShardFile> files;
  History history;
};

/// A checkpoint that was once whole and no longer is.
class DamagedCheckpoint : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Of an object's values, so that it survives other white space and another order of keys.
std::string manifest_checksum(Json manifest);
std::string manifest_text(const Manifest& manifest);

/// Throws DamagedCheckpoint, or BadInput for a file that cannot be read or a format that is not known.
Manifest read_manifest(const std::filesystem::path& checkpoint);

/// Reads all of the file. Throws as above.
void verify_shard(const std::filesystem::path& checkpoint, const ShardFile& file);

}  // namespace accelbench
