// Fuzz targets. Each takes any bytes through one family of readers, and on through all that uses what they
// read. It may succeed or throw one of our own errors; anything else is a fault.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "accelbench/error.hpp"

namespace accelbench::fuzz {

void fuzz_weights(std::string_view input);
void fuzz_npy(std::string_view input);
void fuzz_json_lines(std::string_view input);
void fuzz_bin(std::string_view input);
void fuzz_tokenised(std::string_view input);
void fuzz_logs(std::string_view input);
void fuzz_csv(std::string_view input);
void fuzz_manifest(std::string_view input);
void fuzz_documents(std::string_view input);

struct Target {
  const char* name;  ///< also of its folder of seeds and its dictionary
  void (*read)(std::string_view input);

  /// Whether the input was accepted. Throws on a fault.
  bool accepts(std::string_view input) const;
};

inline constexpr std::array<Target, 9> kTargets{{{"weights", fuzz_weights},
                                                 {"npy", fuzz_npy},
                                                 {"json_lines", fuzz_json_lines},
                                                 {"bin", fuzz_bin},
                                                 {"tokenised", fuzz_tokenised},
                                                 {"logs", fuzz_logs},
                                                 {"csv", fuzz_csv},
                                                 {"manifest", fuzz_manifest},
                                                 {"documents", fuzz_documents}}};

/// An input holds several files, with a line of %% between them. Those that it lacks repeat its last.
std::vector<std::string_view> split_files(std::string_view input, size_t count);

/// This process's own temporary folder.
const std::filesystem::path& scratch_folder();
std::filesystem::path write_scratch(const std::string& name, std::string_view contents);

/// Reports a fault unless `property` holds.
void require(bool holds, const char* property);

/// For a step whose refusal must not hide the later ones.
template <typename Step>
bool passes(Step step) {
  try {
    step();
    return true;
  } catch (const BadInput&) {
    return false;
  }
}

/// For reading back what we wrote, where a refusal is a fault.
template <typename Step>
void require_passes(const char* property, Step step) {
  require(passes(step), property);
}

}  // namespace accelbench::fuzz
