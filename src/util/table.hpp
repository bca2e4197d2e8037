// Text in aligned columns, for stdout.
#pragma once

#include <string>
#include <vector>

namespace accelbench {

class Table {
 public:
  /// No cells makes a blank line. A row's last cell never widens its column.
  void add(std::vector<std::string> cells = {});
  void append(const Table& other) { rows_.insert(rows_.end(), other.rows_.begin(), other.rows_.end()); }
  std::string text() const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace accelbench
