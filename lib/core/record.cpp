#include "feedbench/core/record.h"

#include <cmath>

#include "feedbench/core/text.h"

namespace feedbench {

std::optional<std::int64_t> parse_label(std::string_view text) {
  const auto words = split(text, " \t\r\n\"");
  if (words.size() != 1) return std::nullopt;
  std::string_view number = words[0].substr(words[0].starts_with('+') ? 1 : 0);
  if (number.find_first_of("eE") != std::string_view::npos) {  // As NumPy's savetxt writes one.
    const double real = parse_number<double>(number).value_or(NAN);
    if (real != std::round(real) || std::abs(real) >= 1e15) return std::nullopt;
    return std::llround(real);
  }
  const std::size_t point = number.find_first_of(".,");
  // 1,000 may be a thousand.
  if (point != std::string_view::npos &&
      number.find_first_not_of('0', point + 1) == std::string_view::npos &&
      number.substr(point) != ",000")
    number = number.substr(0, point);
  return parse_number<std::int64_t>(number);
}

}  // namespace feedbench
