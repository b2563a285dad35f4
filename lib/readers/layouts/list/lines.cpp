#include "readers/layouts/list/lines.h"

#include <algorithm>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

constexpr std::string_view kSeparators = " \t,;|";
constexpr std::size_t kNone = std::string_view::npos;

std::optional<std::int64_t> label_among_separators(std::string_view text) {
  const auto fields = split(text, " \t,;|\"");
  return fields.size() == 1 ? parse_label(fields[0]) : std::nullopt;
}

// Names hold blanks and commas too, so the path ends at its last image extension if it has one.
std::size_t bare_path_length(std::string_view line) {
  for (std::size_t end = line.size(); end != kNone && end > 0;
       end = line.find_last_of(kSeparators, end - 1)) {
    if (has_image_extension(line.substr(0, end))) return end;
  }
  const std::size_t last = line.find_last_of(kSeparators);
  if (last == kNone || !label_among_separators(line.substr(last))) return line.size();
  return line.find_last_not_of(kSeparators, last) + 1;
}

// Returns what follows the path.
std::string_view take_path(std::string_view line, std::string& path) {
  if (line.starts_with('"')) {
    for (std::size_t at = 1; at < line.size(); ++at) {
      if (line[at] == '"' && !line.substr(++at).starts_with('"')) return line.substr(at);
      path += line[at];
    }
  }
  path = line.substr(0, bare_path_length(line));
  return line.substr(path.size());
}

}  // namespace

void parse_file_list(std::string_view text, const std::function<void(const ListEntry&)>& each) {
  constexpr std::string_view kFiller = " \t,;|\"\x1A";
  for (std::size_t number = 1; !text.empty(); ++number) {
    const auto end = static_cast<std::size_t>(
        std::find_if(text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r'; }) -
        text.begin());
    std::string_view line = trim(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
    if (line.find_first_not_of(kFiller) == kNone) continue;
    line.remove_prefix(line.find_first_not_of(kSeparators));

    ListEntry entry;
    entry.line = number;
    entry.may_be_comment = line.starts_with('#');
    const std::string_view rest = take_path(line, entry.path);
    const auto label = label_among_separators(rest);
    entry.label = label.value_or(kNoLabel);
    entry.unread_label = !label && rest.find_first_not_of(kFiller) != kNone;
    entry.named_as_image = has_image_extension(entry.path);
    each(entry);
  }
}

}  // namespace feedbench
