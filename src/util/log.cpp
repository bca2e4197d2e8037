#include "util/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/ansicolor_sink.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "util/text.hpp"

namespace accelbench {
namespace {

std::atomic<bool> status_is_shown = false;
spdlog::level::level_enum least_level = spdlog::level::info;

void write(spdlog::level::level_enum level, std::string_view message) {
  if (level < least_level) return;
  static spdlog::logger logger = [] {
    const auto colour =
        std::getenv("NO_COLOR") == nullptr ? spdlog::color_mode::automatic : spdlog::color_mode::never;
    spdlog::logger made("accelbench", std::make_shared<spdlog::sinks::ansicolor_stderr_sink_mt>(colour));
    made.set_pattern("%H:%M:%S %^%l%$: %v");
    return made;
  }();
  if (status_is_shown) show_status("");
  const std::string text = printable(message);
  logger.log(level, spdlog::string_view_t(text));
}

}  // namespace

void log_info(std::string_view message) { write(spdlog::level::info, message); }
void log_warning(std::string_view message) { write(spdlog::level::warn, message); }
void log_error(std::string_view message) { write(spdlog::level::err, message); }

void log_errors_only() { least_level = spdlog::level::err; }
void log_warnings_only() { least_level = std::max(least_level, spdlog::level::warn); }

bool log_is_terminal() {
  const char* terminal = std::getenv("TERM");
  return least_level == spdlog::level::info && isatty(STDERR_FILENO) != 0 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

void show_status(std::string_view line) {
  std::fputs(fmt::format("\r{}\033[K", line).c_str(), stderr);
  status_is_shown = !line.empty();
}

void Warnings::add(std::string message) {
  if (std::ranges::find(messages_, message) != messages_.end()) return;
  log_warning(message);
  messages_.push_back(std::move(message));
}

}  // namespace accelbench
