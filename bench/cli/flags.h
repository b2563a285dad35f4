#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "feedbench/loader/loader.h"
#include "feedbench/readers/shard_reader.h"

namespace feedbench {

/// One command's flags. Only flags.cpp includes the parser, which is slow to compile.
class Flags {
 public:
  /// `example` ends the help.
  Flags(const std::string& command, const std::string& description, const std::string& example);
  ~Flags();

  /// A flag's value is checked and stored by `take`, which throws UsageError.
  using Take = std::function<void(const std::string& value)>;
  void option(const std::string& name, const std::string& value_name, const std::string& help,
              Take take, bool repeats = false);

  void flag(const std::string& name, const std::string& help, std::function<void()> set);
  void text(const std::string& name, const std::string& value_name, std::string& value,
            const std::string& help);
  /// Its value is a name that saved reports replace.
  void path(const std::string& name, const std::string& value_name, std::string& value,
            const std::string& help);
  /// Saved reports replace the value of that flag, unless it is one of the `public_values`.
  void hide_value(const std::string& name, const std::string& placeholder,
                  const std::vector<std::string>& public_values);
  void paths(const std::string& name, std::vector<std::string>& values, const std::string& help);
  void positionals(const std::string& name, std::vector<std::string>& values, int fewest, int most,
                   const std::string& help);

  template <class Number>
  void number(const std::string& name, Number& value, double lowest, double highest,
              const std::string& help) {
    option(name, "N", help, [&value, lowest, highest](const std::string& text) {
      value = static_cast<Number>(to_number(text, lowest, highest, std::is_integral_v<Number>));
    });
  }

  /// The flags that follow are listed under this heading.
  void group(const std::string& heading);

  /// False if the help was asked for, and has been printed. Throws UsageError.
  bool parse(const std::vector<std::string>& arguments);

  /// The command line that was parsed, quoted for a shell; with `hide_names`, paths become
  /// placeholders.
  std::string command_line(bool hide_names, const std::vector<std::string>& more = {}) const;

  static double to_number(const std::string& text, double lowest, double highest, bool whole);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

/// --size, --fit, --crop-share, --no-orient and --bits. `size_given`, if any, is set by --size.
void add_size_flags(Flags& flags, Transform& transform, bool* size_given = nullptr);
/// --no-sign-request.
void add_signing_flag(Flags& flags);
/// --threads, --engine, --depth, the choice of samples and the limits.
void add_loading_flags(Flags& flags, LoaderOptions& loader, ShardOptions& shards);

}  // namespace feedbench
