#include "feedbench/core/address.h"

#include "feedbench/core/error.h"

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
  const std::string_view scheme = scheme_of(text);
  std::string shown(text);
  if (scheme.empty()) return shown;
  if (scheme == "http" || scheme == "https") shown = shown.substr(0, shown.find_first_of("?#"));
  const std::size_t host = scheme.size() + 3;
  const std::size_t at = origin_of(shown).rfind('@');
  return at == std::string_view::npos ? shown : shown.erase(host, at + 1 - host);
}

void require_local_output(const std::string& path) {
  if (is_address(path)) {
    throw UsageError(without_secrets(path) +
                     ": feedbench never writes to a store: give a path on this machine");
  }
}

}  // namespace feedbench
