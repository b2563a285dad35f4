#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "feedbench/core/clock.h"

namespace feedbench::http {

/// A GET. Its address and its headers may be secret, and never go into a message.
struct Request {
  std::string url;
  std::vector<std::string> headers;
  std::string ca_file;  ///< Empty: the system's.
};

struct Reply {
  /// Empty if there is none. `name` is in lower case.
  std::string_view header(std::string_view name) const {
    const auto found = headers.find(name);
    return found != headers.end() ? found->second : std::string_view();
  }
  bool is_success() const { return status / 100 == 2; }

  int status = 0;
  std::map<std::string, std::string, std::less<>> headers;
  std::string text;      ///< The start of the body, unless it is a success.
  std::string location;  ///< Where a redirect leads, as a whole address.
  Instant first_byte;
};

struct ContentRange {
  std::uint64_t first = 0;
  std::uint64_t end = 0;  ///< Past the last byte.
  std::optional<std::uint64_t> total;
};

/// Of "bytes 0-9/100". Unset if it is anything else, or contradicts itself.
std::optional<ContentRange> parse_content_range(std::string_view text);

/// With %XX for all but letters, digits, "-._~" and `kept`.
std::string percent_encoded(std::string_view text, std::string_view kept = "");
/// A % without two hexadecimal digits stays.
std::string percent_decoded(std::string_view text);

}  // namespace feedbench::http
