#include "readers/layouts/list/file_list.h"

#include <fmt/format.h>

#include "feedbench/core/address.h"
#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "readers/layouts/list/json_rows.h"
#include "readers/layouts/list/lines.h"
#include "readers/layouts/list/table.h"

namespace feedbench {
namespace {

constexpr std::size_t kEntriesTried = 1000;
// Whether a list's files are there as it names them shows in this many of them, as a rule.
constexpr std::size_t kEntriesTriedFirst = 16;

// What a first pass over the lines shows.
struct ListSurvey {
  explicit ListSurvey(std::string_view text) {
    parse_file_list(text, [&](const ListEntry& entry) {
      if (entry.may_be_comment && !entry.named_as_image) return;
      const bool may_be_heading = entries.empty() && !entry.named_as_image;
      if (quoted.empty() || (entries.size() == 1 && !first_is_image))
        quoted = fmt::format("line {} names '{}'", entry.line,
                             without_secrets(entry.path).substr(0, 200));
      if (entries.empty()) first_is_image = entry.named_as_image;
      if (entries.size() < kEntriesTried) entries.push_back(entry.path);
      has_more_columns = has_more_columns || (entry.unread_label && !may_be_heading);
    });
  }

  std::vector<std::string> first(std::size_t count) const {
    return {entries.begin(),
            entries.begin() + static_cast<std::ptrdiff_t>(std::min(count, entries.size()))};
  }

  std::vector<std::string> entries;
  std::string quoted;  // A data row, for a refusal.
  bool first_is_image = false;
  bool has_more_columns = false;
};

// By how a JPEG and a PNG start in it.
void refuse_if_base64(const std::string& path, std::string_view text) {
  constexpr std::size_t kBytesSearched = 1 << 16;
  for (const std::string_view start : {"/9j/4A", "/9j/2w", "/9j/4Q", "iVBORw0KGgo"}) {
    if (text.substr(0, kBytesSearched).find(start) == std::string_view::npos) continue;
    throw UsageError(
        path +
        ": it holds its images as base64 text, which is not supported: write them out as files");
  }
}

void add_lines(std::string_view text, const ImagePlace& place, const PlaceFinder& places,
               const std::string& only_below, Findings& findings) {
  ListedImages images(place, findings);
  bool is_at_start = true;
  std::size_t unread_labels = 0;
  parse_file_list(text, [&](const ListEntry& entry) {
    if (entry.may_be_comment && !places.exists(place, entry.path)) return;
    if (is_at_start && !entry.named_as_image && !places.exists(place, entry.path))
      return findings.ignore("heading");
    is_at_start = false;
    if (!entry.path.starts_with(only_below)) return;
    unread_labels += entry.unread_label ? 1 : 0;
    images.add(entry.path, entry.label);
  });
  images.finish();
  if (unread_labels > 0) {
    findings.note(
        fmt::format("{} lines of the list have something other than one whole number after the "
                    "path; their label is -1.",
                    unread_labels));
  }
}

}  // namespace

void add_file_list(const std::string& path, Findings& findings, const std::string& only_below) {
  const auto bytes = read_whole(findings.store, path);
  if (!bytes) throw_errno(path, "read");
  const bool is_json = extension_of(path) == "jsonl";
  const std::string text = is_json ? csv_of_json_lines(path, to_utf8(*bytes)) : to_utf8(*bytes);
  const ShardOptions& options = findings.options;
  const ListSurvey survey(text);
  PlaceFinder places(path, findings);

  // In a plain list, names may hold commas and blanks without quotes.
  std::optional<ImagePlace> place = places.as_written(survey.first(kEntriesTriedFirst));
  const bool names_columns = !options.image_key.empty() || !options.label_key.empty();
  if ((!place || survey.has_more_columns || names_columns || is_json) &&
      add_table(path, text, places, {!place || place->takes_addresses, !is_json}, findings))
    return;
  if (!place) place = places.by_search(survey.entries);
  if (!place) place = places.as_written(survey.entries);
  if (!place) {
    refuse_if_base64(path, text);
    throw UsageError(fmt::format(
        "{}: read as a list of images, but {}", path,
        survey.entries.empty() ? "it has no entries"
                               : fmt::format("its files are not there: {}; {} says where they are",
                                             survey.quoted, option_name("images", "--images"))));
  }
  if (!options.label_key.empty())
    throw UsageError(fmt::format("{}: it has no column {}", path, quoted_name(options.label_key)));
  add_lines(text, *place, places, only_below, findings);
}

}  // namespace feedbench
