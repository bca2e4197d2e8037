#include "tests/gpu_host/runtime/signatures.hpp"

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>

#include "tests/gpu_host/runtime/calls.hpp"

namespace null_cuda {
namespace {

struct Signatures {
  Signatures() {
    std::error_code no_folder;
    for (const auto& entry : std::filesystem::directory_iterator(variable("NULL_CUDA_PTX"), no_folder)) {
      if (entry.path().extension() == ".ptx") read(std::ifstream(entry.path()));
    }
  }

  void read(std::ifstream ptx) {
    constexpr std::string_view kEntry = ".entry ";
    Signature* open = nullptr;
    for (std::string line; std::getline(ptx, line);) {
      if (const size_t at = line.find(kEntry); at != std::string::npos)
        open = &by_kernel[line.substr(at + kEntry.size(), line.find('(') - at - kEntry.size())];
      if (line.starts_with("}")) open = nullptr;
      if (open == nullptr) continue;
      std::sscanf(line.c_str(), ".maxntid %u", &open->most_threads);
      const size_t parameter = line.rfind("_param_");
      const bool loads_word = line.starts_with("\tld.param.u64") || line.starts_with("\tld.param.b64");
      if (!loads_word || parameter == std::string::npos) continue;
      std::pair<size_t, size_t> word;
      std::sscanf(&line[parameter], "_param_%zu+%zu", &word.first, &word.second);
      open->words.insert(word);
    }
  }

  std::map<std::string, Signature> by_kernel;
};

}  // namespace

const Signature* signature_of(const std::string& kernel) {
  const auto& all = lasting<Signatures>().by_kernel;
  const auto found = all.find(kernel);
  return found == all.end() ? nullptr : &found->second;
}

}  // namespace null_cuda
