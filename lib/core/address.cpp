#include "feedbench/core/address.h"

#include "feedbench/core/error.h"
#include "feedbench/core/text.h"

namespace feedbench {

std::string_view scheme_of(std::string_view path) {
  const std::size_t end = path.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-");
  return end != std::string_view::npos && path.substr(end).starts_with("://") ? path.substr(0, end)
                                                                              : "";
}

std::string_view origin_of(std::string_view address) {
  return address.substr(0, address.find_first_of("/?#", scheme_of(address).size() + 3));
}

std::string without_secrets(std::string_view text) {
  if (text.starts_with("pipe:")) {
    const std::size_t end = text.find(' ', text.find_first_not_of(' ', sizeof "pipe:" - 1));
    return std::string(text.substr(0, end)) + (end == std::string_view::npos ? "" : " ...");
  }
  const std::size_t mark = text.find("://");
  std::string shown(text);
  if (mark == std::string_view::npos || text.find('/') < mark) return shown;
  const std::string scheme = lower_case(text.substr(0, mark));
  const std::size_t host = mark + 3;
  if (scheme.ends_with("http") || scheme.ends_with("https"))
    shown = shown.substr(0, shown.find_first_of("?#", host));
  const std::size_t at = shown.substr(0, shown.find_first_of("/?#", host)).rfind('@');
  return at == std::string::npos || at < host ? shown : shown.erase(host, at + 1 - host);
}

void require_local_output(const std::string& path) {
  if (is_address(path)) {
    throw UsageError(without_secrets(path) +
                     ": feedbench never writes to a store: give a path on this machine");
  }
}

}  // namespace feedbench
