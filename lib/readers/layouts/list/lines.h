#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "feedbench/core/record.h"

namespace feedbench {

struct ListEntry {
  std::string path;
  std::int64_t label = kNoLabel;
  std::size_t line = 0;
  bool unread_label = false;  ///< Something follows the path, and it is not one whole number.
  bool named_as_image = false;
  bool may_be_comment = false;  ///< It starts with #, as few names do.
};

/// Calls `each` for every line that is not blank. A line is a path, bare or in double
/// quotes, and perhaps a label after blanks, a comma, a semicolon or a bar.
void parse_file_list(std::string_view text, const std::function<void(const ListEntry&)>& each);

}  // namespace feedbench
