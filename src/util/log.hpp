// Messages on stderr.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace accelbench {

void log_info(std::string_view message);
void log_warning(std::string_view message);
void log_error(std::string_view message);

/// For every rank but the first: only errors are shown from now on.
void log_errors_only();
/// For --quiet: neither progress nor info lines are shown from now on.
void log_warnings_only();

bool log_is_terminal();
/// Shows a line on the terminal until the next call or message replaces it.
void show_status(std::string_view line);

/// Warnings that are logged at once and also kept for the result file.
class Warnings {
 public:
  enum class Logged { yes, no };
  Warnings() = default;
  explicit Warnings(Logged logged) : logged_(logged) {}

  void add(std::string message);
  const std::vector<std::string>& all() const { return messages_; }

 private:
  Logged logged_ = Logged::yes;
  std::vector<std::string> messages_;
};

}  // namespace accelbench
