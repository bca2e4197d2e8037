#include "util/log.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "util/text.hpp"

namespace accelbench {
namespace {

std::atomic<bool> status_is_shown = false;
bool shows_info = true;
bool shows_warnings = true;

bool stderr_is_terminal() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

/// `colour` is an ANSI code. The line goes out in one write, so that those of several ranks do not mix.
void write_message(const char* level, const char* colour, std::string_view message) {
  if (status_is_shown) show_status("");
  const bool has_colour = stderr_is_terminal() && std::getenv("NO_COLOR") == nullptr;
  const std::string label = has_colour ? fmt::format("\033[{}m{}\033[m", colour, level) : level;
  const std::tm now = fmt::localtime(std::time(nullptr));
  std::fputs(fmt::format("{:%H:%M:%S} {}: {}\n", now, label, printable(message)).c_str(), stderr);
}

}  // namespace

void log_info(std::string_view message) {
  if (shows_info) write_message("info", "32", message);
}

void log_warning(std::string_view message) {
  if (shows_warnings) write_message("warning", "1;33", message);
}

void log_error(std::string_view message) { write_message("error", "1;31", message); }

void log_errors_only() { shows_info = shows_warnings = false; }
void log_warnings_only() { shows_info = false; }

bool log_is_terminal() { return shows_info && stderr_is_terminal(); }

void show_status(std::string_view line) {
  std::fputs(fmt::format("\r{}\033[K", line).c_str(), stderr);
  status_is_shown = !line.empty();
}

void Warnings::add(std::string message) {
  if (std::ranges::find(messages_, message) != messages_.end()) return;
  if (logged_ == Logged::yes) log_warning(message);
  messages_.push_back(std::move(message));
}

}  // namespace accelbench
