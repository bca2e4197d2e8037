#include "cli/outputs.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "util/output_file.hpp"

namespace accelbench {
namespace {

void write_stdout(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  throw RunFailed(fmt::format("cannot write to stdout: {}", std::strerror(errno)));
}

}  // namespace

Outputs::Outputs(const Options& options, std::vector<std::filesystem::path> other_inputs)
    : inputs_(options.input_files(std::move(other_inputs))) {
  for (const Option& option : options.all()) {
    if (option.output_path != nullptr && !option.group.empty()) expect(option.name, *option.output_path);
  }
}

void Outputs::expect(const std::string& option, const std::filesystem::path& path, double bytes) {
  if (path.empty()) return;
  if (path == "-") {
    if (!option_on_stdout_.empty())
      throw BadInput(fmt::format("--{} and --{} cannot both go to stdout", option, option_on_stdout_));
    option_on_stdout_ = option;
  } else {
    const std::string subject = fmt::format("--{} would write {}", option, in_quotes(path.string()));
    for (const std::filesystem::path& input : inputs_) {
      if (same_file(path, input)) throw BadInput(subject + ", which is one of the inputs");
    }
    for (const auto& [other, taken] : paths_) {
      if (same_file(path, taken)) throw BadInput(fmt::format("{}, and so would --{}", subject, other));
    }
    check_writable(path, bytes);
  }
  paths_.emplace(option, path);
}

void Outputs::move_earlier_aside() const {
  for (const auto& [option, path] : paths_) {
    if (path != "-") move_aside(path);
  }
}

void Outputs::write(const std::string& option, const std::string& text) {
  if (!has(option)) return;
  try {
    if (option == option_on_stdout_) {
      write_stdout(text);
    } else {
      write_file(paths_.find(option)->second, text);
    }
  } catch (const RunFailed& failure) {
    std::fputs(text.c_str(), stderr);
    failures_.push_back(fmt::format("{}. It is printed above instead", failure.what()));
  }
}

void Outputs::finish(const std::string& table) {
  try {
    if (option_on_stdout_.empty()) {
      write_stdout(table);
    } else {
      std::fputs(table.c_str(), stderr);
    }
  } catch (const RunFailed& failure) {
    failures_.emplace_back(failure.what());
  }
  if (!failures_.empty()) throw RunFailed(join(failures_, "; "));
}

int print_text(const std::string& text) {
  write_stdout(text);
  return kExitOk;
}

}  // namespace accelbench
