#include "cli/flags.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <map>
#include <set>

#include "cli/console.h"
#include "feedbench/core/address.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

std::string for_shell(const std::string& word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:=,+";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) return word;
  std::string out = "'";
  for (const char c : word) out += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return out + "'";
}

}  // namespace

struct Flags::Parser {
  struct Described {
    std::string heading;
    std::string usage;
    std::string help;
  };

  std::string help_text() const {
    std::string out = fmt::format("Usage: feedbench {} [FLAGS]{}\n\n{}\n", command,
                                  positional_usage, description);
    std::string last_heading;
    for (const Described& flag : described) {
      if (std::exchange(last_heading, flag.heading) != flag.heading)
        out += "\n" + flag.heading + ":\n";
      out += fmt::format("  {:<23} {}\n", flag.usage, flag.help);
    }
    return out + "\nExample:\n  " + example + "\n";
  }

  CLI::App app;
  std::string command;
  std::string description;
  std::string example;
  std::string heading = "Flags";
  std::string positional_usage;
  std::vector<Described> described;
  std::vector<std::string> arguments;
  std::map<std::string, std::string> placeholders;  // By the flag, or "" for positionals.
  std::set<std::pair<std::string, std::string>> public_values;
};

Flags::Flags(const std::string& command, const std::string& description, const std::string& example)
    : parser_(std::make_unique<Parser>()) {
  parser_->command = command;
  parser_->description = description;
  parser_->example = example;
  parser_->app.allow_extras();
}

Flags::~Flags() = default;

void Flags::group(const std::string& heading) { parser_->heading = heading; }

void Flags::option(const std::string& name, const std::string& value_name, const std::string& help,
                   Take take, bool repeats) {
  parser_->described.push_back({parser_->heading, name + " " + value_name, help});
  const auto take_each = [name, take = std::move(take), repeats](const CLI::results_t& values) {
    try {
      for (std::size_t i = repeats ? 0 : values.size() - 1; i < values.size(); ++i) take(values[i]);
    } catch (const UsageError& error) {
      throw UsageError(name + ": " + error.what());
    }
    return true;
  };
  parser_->app.add_option(name, take_each)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void Flags::flag(const std::string& name, const std::string& help, std::function<void()> set) {
  parser_->described.push_back({parser_->heading, name, help});
  parser_->app.add_flag_callback(name, std::move(set));
}

void Flags::text(const std::string& name, const std::string& value_name, std::string& value,
                 const std::string& help) {
  option(name, value_name, help, [&value](const std::string& text) { value = text; });
}

void Flags::path(const std::string& name, const std::string& value_name, std::string& value,
                 const std::string& help) {
  parser_->placeholders[name] = value_name == "FILE" ? "result." + name.substr(2) : value_name;
  text(name, value_name, value, help);
}

void Flags::hide_value(const std::string& name, const std::string& placeholder,
                       const std::vector<std::string>& public_values) {
  parser_->placeholders[name] = placeholder;
  for (const std::string& value : public_values) parser_->public_values.emplace(name, value);
}

void Flags::paths(const std::string& name, std::vector<std::string>& values,
                  const std::string& help) {
  parser_->placeholders[name] = "DIR";
  option(
      name, "DIR", help, [&values](const std::string& text) { values.push_back(text); }, true);
}

void Flags::positionals(const std::string& name, std::vector<std::string>& values, int fewest,
                        int most, const std::string& help) {
  const std::string usage = name + (most > 2 ? "..." : "");
  parser_->positional_usage = fewest == 0 ? " [" + usage + "]" : " " + usage;
  parser_->described.push_back({"Arguments", usage, help});
  parser_->placeholders[""] = name.substr(0, name.find(' '));
  parser_->app.add_option("arguments", values);
  parser_->app.final_callback([this, &values, fewest, most] {
    if (std::ssize(values) >= fewest && std::ssize(values) <= most) return;
    throw UsageError(fmt::format("usage: feedbench {0} [FLAGS]{1}; see 'feedbench {0} --help'",
                                 parser_->command, parser_->positional_usage));
  });
}

bool Flags::parse(const std::vector<std::string>& arguments) {
  parser_->arguments = arguments;
  parser_->app.parse_complete_callback([this] {
    for (const std::string& extra : parser_->app.remaining()) {
      if (extra != "--")
        throw UsageError(fmt::format("unknown {} {}; see 'feedbench {} --help'",
                                     extra.starts_with('-') ? "flag" : "argument",
                                     without_secrets(extra), parser_->command));
    }
  });
  try {
    parser_->app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    console::print(parser_->help_text());
    return false;
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}; see 'feedbench {} --help'", error.what(), parser_->command));
  }
  return true;
}

std::string Flags::command_line(bool hide_names, const std::vector<std::string>& more) const {
  std::string line = "feedbench " + parser_->command;
  const auto shown = [&](const std::string& flag, const std::string& value) {
    const auto placeholder = parser_->placeholders.find(flag);
    return hide_names && placeholder != parser_->placeholders.end() &&
                   !parser_->public_values.contains({flag, value})
               ? placeholder->second
               : for_shell(without_secrets(value));
  };
  const std::vector<std::string>& words = parser_->arguments;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t equals = words[i].find('=');
    const std::string flag = words[i].substr(0, equals);
    const CLI::Option* known =
        flag.starts_with("--") ? parser_->app.get_option_no_throw(flag) : nullptr;
    if (known == nullptr) {
      const std::string word = " " + shown("", words[i]);
      if (!hide_names || !line.ends_with(word)) line += word;  // A thousand shards are one DATA.
    } else if (known->get_items_expected_max() == 0) {
      line += " " + flag;
    } else {
      line +=
          " " + flag + " " +
          shown(flag, equals != std::string::npos ? words[i].substr(equals + 1) : words.at(++i));
    }
  }
  for (const std::string& word : more) {
    // The context is the user's own text, a filter may name a mount, and the output is a path.
    const std::string flag = word.substr(0, word.find('=') + 1);
    const bool is_private = flag == "--benchmark_context=" || flag == "--benchmark_filter=" ||
                            flag == "--benchmark_out=";
    line += " " + (hide_names && is_private ? flag + "VALUE" : for_shell(word));
  }
  return line;
}

double Flags::to_number(const std::string& text, double lowest, double highest, bool whole) {
  const auto number = parse_number<double>(text);
  if (!number || !(*number >= lowest && *number <= highest) ||
      (whole && *number != std::floor(*number))) {
    throw UsageError(fmt::format("'{}' is not a {}number from {:.16g} to {:.16g}", text,
                                 whole ? "whole " : "", lowest, highest));
  }
  return *number;
}

void add_size_flags(Flags& flags, Transform& transform, bool* size_given) {
  flags.option(
      "--size", "N|WxH", "output size (256)", [&transform, size_given](const std::string& text) {
        const std::size_t cross = text.find_first_of("xX");
        transform.width = static_cast<int>(Flags::to_number(text.substr(0, cross), 1, 16384, true));
        transform.height =
            static_cast<int>(Flags::to_number(text.substr(cross + 1), 1, 16384, true));
        if (size_given != nullptr) *size_given = true;
      });
  flags.option(
      "--fit", "NAME", "stretch, crop, pad or random-crop (stretch)",
      [&transform](const std::string& name) { transform.fit = parse_named<Fit>("fit", name); });
  flags.number("--crop-share", transform.crop_share, Transform::kLeastCropShare, 1,
               "share of the shorter side that a crop keeps (1)");
  flags.flag("--no-orient", "ignore the EXIF orientation",
             [&transform] { transform.upright = false; });
  flags.number("--bits", transform.bits, 8, 16, "significant bits in 16-bit images (16)");
}

void add_signing_flag(Flags& flags) {
  flags.flag("--no-sign-request", "read a public bucket without credentials",
             [] { setenv("AWS_NO_SIGN_REQUEST", "true", 1); });
}

void add_loading_flags(Flags& flags, LoaderOptions& loader, ShardOptions& shards) {
  flags.group("Loading");
  flags.number("--threads", loader.threads, 1, 4096, "decode threads (this rank's CPUs)");
  flags.text("--engine", "NAME", loader.engine, "auto, uring, asio, sync or curl (auto)");
  flags.number("--depth", loader.depth, 1, 4096, "reads in flight (chosen per mount)");
  flags.path("--image-key", "KEY", shards.image_key,
             "the field, column or array with the image (found)");
  flags.path("--label-key", "KEY", shards.label_key, "likewise, with the label (found)");
  flags.path("--mask-key", "KEY", shards.mask_key, "likewise, with the mask (found)");
  flags.path("--masks", "DIR", shards.masks, "where the masks of image files lie (found)");
  flags.option("--array-sample", "NAME", "a row of an array, or a whole file (auto)",
               [&shards](const std::string& name) {
                 shards.array_sample = parse_named<ArraySample>("array sample", name);
               });
  flags.flag("--as-stored", "do not take arrays of bytes for images",
             [&shards] { shards.as_stored = true; });
  flags.path("--split", "NAME", shards.split, "that split, or all (train, if there are splits)");
  flags.path("--config", "NAME", shards.config, "of a Hugging Face repository (its default)");
  flags.path("--images", "DIR", shards.images,
             "where a table's or a COCO file's images lie (found)");
  flags.path("--indexes", "DIR", shards.indexes, "where DALI's indexes of the shards lie (found)");
  flags.number("--frame-step", shards.frame_step, 1, 65536, "of videos, take every Nth frame (1)");
  flags.number("--clip", shards.clip, 1, 65536, "keep N of those in a row together (1)");
  add_signing_flag(flags);
  flags.number("--max-pixels", loader.limits.max_pixels, 1, 1e12, "largest image (268,435,456)");
  flags.number("--max-scans", loader.limits.max_scans, 1, 1e6, "most scans in a JPEG (256)");
  flags.number("--max-record-bytes", loader.limits.max_record_bytes, 1, 2e9,
               "largest file or record (256 MiB)");
  flags.number("--max-inflate-bytes", loader.limits.max_inflate_bytes, 1, 1e15,
               "most inflated without a sample (512 MiB)");
}

}  // namespace feedbench
