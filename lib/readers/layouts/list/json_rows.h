#pragma once

#include <optional>
#include <string>

/// Tables that are stored as JSON, as CSV with a heading. A list or an object stays JSON text.
namespace feedbench {

/// One object on each line. Throws UsageError, with `path` and the line, for anything else.
std::string csv_of_json_lines(const std::string& path, std::string_view text);

/// {"labels": [[FILE, LABEL], ...]}. Empty if "labels" is null, and unset for any other JSON.
std::optional<std::string> csv_of_label_pairs(const std::string& text);

}  // namespace feedbench
