// What the readers of the tools share.
#pragma once

#include <set>

#include "analysis/serving/import.hpp"

namespace accelbench::serving {

/// Keeps products of counts inside 64 bits.
inline constexpr int64_t kMostDevices = 1'000'000;
inline constexpr int64_t kMostCount = 1'000'000'000;

/// Gathers the points of files, and holds each against the facts. Its functions throw BadInput.
class Importer {
 public:
  explicit Importer(Facts given);

  void start_file(const std::string& name, const std::string& tool);
  /// Takes a point as the file has it, and fills in the facts. `devices` is nothing if the file does not say.
  void add(Point point, std::optional<int64_t> devices);
  /// The value of a fact that the file lacks. If it is missing, 1 stands in until finish() asks for it.
  int64_t need(std::optional<int64_t> Facts::* fact);
  void note_accelerator(const std::string& name);
  /// Whether the rows of `name` count, in a file that has those of `all`.
  bool is_chosen(const std::string& name, const std::set<std::string>& all) const;
  void note_start(const std::string& time);
  void warn(const std::string& message);
  /// Throws "FILE: --OPTION VALUE contradicts the file, REASON".
  [[noreturn]] void contradict(std::string_view option, const std::string& value,
                               const std::string& reason) const;
  const std::string& file() const { return files_.back(); }
  Results finish();

  const Facts facts;
  /// Whether the lengths of the facts were asked of the tool, and so may differ from those that it measured.
  bool explains_input = false, explains_output = false;

 private:
  void settle_names(Point& point) const;
  void settle_load(Point& point) const;
  std::string import_line() const;

  Results results_;
  std::vector<std::string> files_, tools_;
  std::vector<std::optional<int64_t> Facts::*> missing_;
  std::string stated_accelerator_;
};

using Rows = std::vector<Fields>;

void read_vllm_throughput(const Rows& rows, Importer& importer);
void read_vllm_latency(const Rows& rows, Importer& importer);
/// Of vLLM or SGLang, whose client began as a copy of vLLM's.
void read_served(const Rows& rows, Importer& importer);
void read_llama_bench(const Rows& rows, Importer& importer);
void read_inferencex(const Rows& rows, Importer& importer);
/// Whether it is a table of MAD's with at least one serving figure.
bool has_mad_rows(std::string_view text, const std::string& name);
void read_mad(std::string_view text, Importer& importer);

/// From the keys mean_NAME, median_NAME and so on, whose unit is `unit_ms`.
Latency read_latency(const Fields& row, std::string_view name, double unit_ms = 1);
/// Copies those of `keys` that the row has.
void copy_settings(const Fields& row, const std::vector<std::string>& keys, Point& point);
/// The 95% interval of a rate, from the rates or the times of its repeats under `key`.
std::optional<Interval> repeats_interval(double rate, const Fields& row, const std::string& key);
/// Sets the rates of a batch of the point's size and lengths that took `seconds`.
void set_batch_rates(double seconds, Point& point, Importer& importer);
/// Our spelling, such as bf16 for bfloat16.
std::string precision_name(std::string_view word);

}  // namespace accelbench::serving
