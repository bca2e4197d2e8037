// Models by their names on the Hugging Face Hub, through its cache. Python runs only to download.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "bench/ranks/ranks.hpp"

namespace accelbench {

struct HubName {
  std::string repository;  ///< ORG/NAME
  std::string revision;    ///< empty if none was given
};

/// Nothing if `text` is not ORG/NAME[@REVISION], or is or looks like a path on this machine.
std::optional<HubName> hub_name(const std::string& text);

enum class HubPart { config, tokeniser, model };

struct HubRequest {
  HubName name;
  HubPart part;
  std::string python;
  std::string option;  ///< that named it, such as "--model"
};

/// A folder with all of that part, at one commit for all ranks, each of which must call. Throws BadInput.
std::filesystem::path hub_snapshot(const HubRequest& request, Ranks& ranks);

}  // namespace accelbench
