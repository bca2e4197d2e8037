// A log of records, each with a step and some named figures: JSON's objects, or Python's dicts.
#pragma once

#include "analysis/logs/formats.hpp"

namespace accelbench {

class Records {
 public:
  struct Place {
    std::optional<int64_t> step;
    std::optional<double> epoch;
    bool has_loss = false;    ///< a training loss
    bool is_summary = false;  ///< the Trainer's last, of the whole run
  };

  explicit Records(TrainingLog& log) : log_(log) {}

  /// Each adds to the open record. A text may be a number, "4/40" for a step, or the name of `value`.
  void add_number(std::string_view key, double value);
  void add_text(std::string_view key, std::string_view text);
  void add_null(std::string_view key);
  void close_record();
  void discard_record() { open_ = {}; }

  /// Gives each place the step that its record names. Call it after the last record.
  void find_steps();
  /// A caller may fill in the steps that the records lack.
  std::vector<Place>& places() { return places_; }
  bool holds_a_loss() const;
  void set_total_steps(int64_t total) { total_steps_ = total; }
  /// Moves the curves into the log. Throws BadInput.
  void finish(const std::string& column);

 private:
  struct Figure {
    std::string name;
    std::optional<double> value;  ///< nothing for a null
  };
  struct OpenRecord {
    std::vector<Figure> figures;
    std::string metric;  ///< of the figure that is only called value
    std::string split;   ///< such as "val", if every figure is an evaluation's
    bool is_labelled = false;
  };
  /// What is known of a name, which is slow to work out.
  struct Name {
    Series by_record;
    bool is_loss = false;
    bool is_norm = false;
    bool is_place = false;  ///< a step or an epoch
    size_t company = 0;     ///< a digest of the other names in the last record that had this loss
    std::optional<size_t> emptied_at;
  };

  Name& known(const std::string& name);
  void number_through_epochs();

  TrainingLog& log_;
  OpenRecord open_;
  std::map<std::string, Name, std::less<>> names_;
  std::vector<Place> places_;
  std::optional<int64_t> total_steps_;
};

}  // namespace accelbench
