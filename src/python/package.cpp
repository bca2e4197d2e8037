#include "python/package.hpp"

#include <cstdlib>
#include <cstring>
#include <fstream>

#include "accelbench/error.hpp"
#include "util/embedded.hpp"
#include "util/launch.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace fs = std::filesystem;

PythonPackage::PythonPackage() {
  const std::string parent = environment_variable("TMPDIR").value_or("");
  std::string name = fs::absolute(parent.empty() ? "/tmp" : parent) / "accelbench-XXXXXX";
  const auto fail = [&] {
    const std::string cause = std::strerror(errno);
    std::error_code ignored;
    if (!folder_.empty()) fs::remove_all(folder_, ignored);
    throw RunFailed(fmt::format("cannot write {}: {}. Set TMPDIR to another folder", in_quotes(name), cause));
  };
  if (mkdtemp(name.data()) == nullptr) fail();
  folder_ = name;
  for (const EmbeddedFile& file : embedded_files()) {
    if (!file.path.starts_with("python/")) continue;
    std::error_code shows_below;
    fs::create_directories((folder_ / file.path).parent_path(), shows_below);
    if (!(std::ofstream(folder_ / file.path) << file.contents << std::flush)) fail();
  }
}

PythonPackage::~PythonPackage() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string PythonPackage::search_path() const {
  const std::string own = environment_variable("PYTHONPATH").value_or("");
  return (folder_ / "python").string() + (own.empty() ? "" : ":" + own);
}

}  // namespace accelbench
