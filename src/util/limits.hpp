// The most that accelbench takes from a file. docs/limits.md lists these.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace accelbench::limits {

/// In bytes. Weights and token files are read in parts, so only these bound them.
inline constexpr size_t kPipeBytes = size_t{1} << 30;
inline constexpr size_t kTensorHeaderBytes = 100'000'000;
inline constexpr size_t kNpyHeaderBytes = size_t{1} << 20;
inline constexpr size_t kTokenLineBytes = size_t{256} << 20;
/// Of a file that --epochs, --shuffle or --pack reads whole.
inline constexpr int64_t kOrderedRows = 20'000'000;

inline constexpr size_t kLogBytes = size_t{64} << 30;
inline constexpr size_t kUtf16Bytes = size_t{4} << 30;
inline constexpr size_t kJsonBytes = size_t{1} << 30;
inline constexpr size_t kPerfCsvBytes = size_t{256} << 20;
inline constexpr size_t kTableLineBytes = size_t{16} << 20;
/// Of a JSON key, and of a column of a perf.csv.
inline constexpr size_t kNameBytes = 1024;

inline constexpr size_t kNesting = 100;
/// In one JSON object, where a look-up takes time in proportion.
inline constexpr size_t kKeys = 4096;
inline constexpr size_t kTensors = 1'000'000;
inline constexpr size_t kLogColumns = 100'000;
/// The folders below a given one in which its log is sought.
inline constexpr int kLogFolderDepth = 4;
inline constexpr size_t kPerfCsvColumns = 1000;
/// Offers in a cost config, platforms in a comparison, and rows in a hardware table.
inline constexpr size_t kChoices = 1000;
/// In one serving result. Each is held against every other to find its workload.
inline constexpr size_t kServingPoints = 1000;
inline constexpr size_t kSweepAxes = 32;
inline constexpr size_t kSweepPoints = 10'000;
inline constexpr size_t kSuiteRuns = 100'000;

inline constexpr int64_t kLayers = 4096;
inline constexpr int64_t kHeads = 4096;
inline constexpr int64_t kHeadDim = 4096;
inline constexpr int64_t kHiddenSize = int64_t{1} << 20;
inline constexpr int64_t kVocab = int64_t{1} << 24;
inline constexpr int64_t kExperts = 1024;
inline constexpr int64_t kContext = int64_t{1} << 30;
/// Keeps every count of elements or bytes far inside 64 bits.
inline constexpr size_t kParameters = 100'000'000'000'000;

/// Each throws BadInput: "SOURCE: WHAT is past the limit of MOST".
[[noreturn]] void refuse_count(const std::string& source, std::string_view what, size_t most);
[[noreturn]] void refuse_bytes(const std::string& source, std::string_view what, size_t most);

/// Refuses `text` if a line is longer than kTableLineBytes.
void require_table_lines(std::string_view text, const std::string& source);

}  // namespace accelbench::limits
