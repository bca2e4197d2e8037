#include "tests/fuzz/harness.hpp"

#include <cstdlib>
#include <fstream>

#include "bench/checkpoints/manifest.hpp"
#include "util/log.hpp"
#include "util/text.hpp"

namespace accelbench::fuzz {
namespace fs = std::filesystem;
namespace {

struct ScratchFolder {
  ScratchFolder() {
    std::string name = fs::temp_directory_path() / "accelbench-fuzz-XXXXXX";
    require(mkdtemp(name.data()) != nullptr, "a temporary folder can be made");
    path = name;
  }
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

}  // namespace

bool Target::accepts(std::string_view input) const {
  log_errors_only();
  try {
    return passes([&] { read(input); });
  } catch (const DamagedCheckpoint&) {
    return false;
  }
}

std::vector<std::string_view> split_files(std::string_view input, size_t count) {
  constexpr std::string_view kSeparator = "\n%%\n";
  std::vector<std::string_view> files;
  while (files.size() < count) {
    const size_t end = input.find(kSeparator);
    files.push_back(input.substr(0, end == std::string_view::npos ? end : end + 1));
    if (end != std::string_view::npos) input.remove_prefix(end + kSeparator.size());
  }
  return files;
}

const fs::path& scratch_folder() {
  static const ScratchFolder kFolder;
  return kFolder.path;
}

fs::path write_scratch(const std::string& name, std::string_view contents) {
  fs::path path = scratch_folder() / name;
  fs::remove(path);  // an earlier one may still be mapped
  require(!(std::ofstream(path, std::ios::binary) << contents << std::flush).fail(), "a file can be written");
  return path;
}

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(fmt::format("this does not hold: {}", property));
}

}  // namespace accelbench::fuzz
