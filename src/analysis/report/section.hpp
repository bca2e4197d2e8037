// A part of the page as content alone: text, tables and charts. The templates give it a form.
#pragma once

#include "analysis/report/chart.hpp"
#include "util/names.hpp"

namespace accelbench::report {

/// From best to worst.
enum class Tone { neutral, good, caution, bad };

}  // namespace accelbench::report

template <>
inline constexpr auto accelbench::kNames<accelbench::report::Tone> =
    std::array{"neutral", "good", "caution", "bad"};

namespace accelbench::report {

struct Cell {
  std::string text;
  std::string note;  ///< small print, such as an interval
  Tone tone = Tone::neutral;
  /// The parts of a bar, end to end. A column's bars share a scale that starts at zero.
  std::vector<double> bar;
  std::optional<Interval> whisker;
  bool is_verbatim = false;  ///< the user's own text, which is not put in plain words
};

inline Cell verbatim(std::string text, std::string note = "") {
  return {.text = std::move(text), .note = std::move(note), .is_verbatim = true};
}

struct Column {
  std::string name;
  bool is_text = false;  ///< or else numbers; the first column is always text
};

inline Column text_column(std::string name) { return {std::move(name), true}; }

/// A column with nothing in it is left out, and so is a table that has only its first. A row may be short.
struct Grid {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
  std::vector<std::string> legend;  ///< names the parts of the bars

  /// Fills the last row's cell in the column of that name, which is added if it is new.
  void set(const std::string& column, Cell cell);
};

Grid text_grid(std::initializer_list<const char*> columns);

class Section {
 public:
  void heading(const std::string& text) { blocks_.push_back({{"heading", text}}); }
  void remark(const std::string& text) { blocks_.push_back({{"remark", text}}); }
  void list(const std::vector<std::string>& items);
  void callout(Tone tone, const std::string& label, const std::string& text);
  /// The page says like warnings once, where the first stands. `about` names a run or a file.
  void warning(const std::string& text, const std::string& about = "");
  /// Returns whether there was anything to show. `title` is a heading that appears only if so.
  bool table(Grid grid, const std::string& title = "");
  /// Charts that follow each other stand side by side.
  void chart(const Chart& chart);
  /// The table holds the chart's figures, and stands beside it if it is narrow.
  void chart_and_table(const Chart& chart, const Grid& grid);

  bool empty() const { return blocks_.empty(); }
  const Json& blocks() const { return blocks_; }

 private:
  Json blocks_ = Json::array();
};

}  // namespace accelbench::report
