#pragma once

#include <functional>
#include <string>
#include <vector>

namespace feedbench {

using CsvRow = std::vector<std::string>;

/// Calls `each` with the cells of every row that has any text, until it returns false. Quoting is
/// RFC 4180's, and blanks around a cell are dropped. Debian and conda-forge share no CSV library.
void parse_csv(std::string_view text, char delimiter,
               const std::function<bool(const CsvRow&)>& each);

}  // namespace feedbench
