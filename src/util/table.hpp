// Text in aligned columns, for stdout.
#pragma once

#include <string>
#include <vector>

namespace accelbench {

class Table {
 public:
  /// No cells makes a blank line. A row's last cell never widens its column.
  void add(std::vector<std::string> cells = {});
  std::string text() const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace accelbench
