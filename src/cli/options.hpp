// A command's settings derive from Options, and their constructor binds each option to a field. That one
// declaration serves the command line, --config files, help, the man page and the completions.
#pragma once

#include <filesystem>

#include "cli/option_types.hpp"

namespace accelbench {

enum class Takes {
  one,
  flag,
  list,      ///< several values after one name
  repeated,  ///< one value each time that it is named
  positional
};

struct OptionDetails {
  Takes takes = Takes::one;
  std::string placeholder;  ///< in place of the type's
  /// Describes a default that is settled later. Any other is the field's initial value.
  std::string by_default;
  std::string alias;
  /// An option that sets the same thing. On the command line, either overrides the other in a config file.
  std::string rival;
};

struct Option : OptionDetails {
  std::string name;  ///< without dashes
  std::string help;
  std::string group;  ///< empty for an option that help leaves out
  ValueSyntax syntax;
  /// Throws BadInput with the reason alone.
  std::function<void(const std::vector<std::string>&)> store;

  const std::string* output_path = nullptr;  ///< the field, if it names a file for Outputs to write

  std::vector<std::string> given;
  std::string origin;  ///< as messages name it: "--steps", or "job.json: steps"

  bool takes_several() const { return takes == Takes::list || takes == Takes::positional; }
};

class Options {
 public:
  static constexpr const char* kGeneralGroup = "General";

  Options();
  Options(const Options&) = delete;
  Options& operator=(const Options&) = delete;

  const std::vector<Option>& all() const { return options_; }

  /// Notes the options among a command's arguments. Throws BadInput for an unknown one.
  void read_command_line(const std::string& command, const std::vector<std::string>& arguments);
  /// Notes those of the --config file too, where the command line has not set them.
  void read_config();
  /// Sets the fields to what was noted. The error of a bad value waits for require_valid(), so that the ranks
  /// of a job can meet first and report it once.
  void store();
  void require_valid() const;

  /// Whether the option was given, and for a flag, turned on.
  bool has(const std::string& name) const;
  /// The values of the options whose type is input_file(), after `others`.
  std::vector<std::filesystem::path> input_files(std::vector<std::filesystem::path> others = {}) const;
  /// Throws BadInput that names the option, its value, and the config file that it came from.
  [[noreturn]] void refuse(const std::string& name, std::string_view reason) const;

  bool wants_help = false;
  bool quiet = false;
  /// Most commands have these two.
  std::string output;
  std::string hardware;

 protected:
  /// The heading in help of the options that follow. Groups appear in the order of their first use.
  void group(std::string title) { group_ = std::move(title); }

  /// `field` holds a Value, an optional one, or a vector of them.
  template <typename Field, typename Value>
  void add(std::string name, Field& field, const OptionType<Value>& type, std::string help,
           OptionDetails details = {}) {
    if constexpr (std::is_same_v<Field, Value>) {
      if (details.by_default.empty() && details.takes != Takes::flag) details.by_default = type.show(field);
    }
    add({std::move(details), std::move(name), std::move(help), "", type.syntax,
         [&field, type](const std::vector<std::string>& words) {
           if constexpr (requires { field.emplace_back(); }) {
             field.clear();
             for (const std::string& word : words) field.emplace_back(type.read(word));
           } else {
             if (words.back().empty()) throw BadInput("it needs a value");
             field = type.read(words.back());
           }
         }});
  }
  void add(Option option);
  void add_flag(std::string name, bool& field, std::string help);
  void add_config();
  void add_hardware();
  void add_output(std::string name, std::string& field, std::string help, OptionDetails details = {});
  void add_json_output();
  /// Leaves these options or groups out of help. They are still accepted, so that commands can share a
  /// config.
  void hide(const std::vector<std::string>& names);

 private:
  const Option& named(const std::string& name) const;
  /// " Did you mean '--lr'?", also for the names of the Transformers Trainer's arguments, or nothing.
  std::string suggest(const std::string& word, bool is_config_key) const;

  std::vector<Option> options_;
  std::string group_;
  std::string config_;
  std::string error_;
};

}  // namespace accelbench
