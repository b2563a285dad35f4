#include "store/http/message.h"

#include <fmt/format.h>

#include <cstdlib>

#include "feedbench/core/text.h"

namespace feedbench::http {

std::optional<ContentRange> parse_content_range(std::string_view text) {
  const auto parts = split(text, " -/");
  if (parts.size() != 4 || parts[0] != "bytes") return std::nullopt;
  const auto first = parse_number<std::uint64_t>(parts[1]);
  const auto last = parse_number<std::uint64_t>(parts[2]);
  const auto total = parse_number<std::uint64_t>(parts[3]);
  if (!first || !last || *last < *first || *last >= total.value_or(UINT64_MAX)) return std::nullopt;
  return ContentRange{*first, *last + 1, total};
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    const bool is_plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
                          (c >= '0' && c <= '9') || c == '-' || c == '.' || c == '_' || c == '~';
    if (is_plain || kept.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<std::uint8_t>(c));
    }
  }
  return encoded;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<std::uint8_t>(text[i]);
    if (byte == '%' && i + 2 < text.size()) {
      const char* const digits = text.data() + i + 1;
      std::uint8_t escaped = 0;
      if (std::from_chars(digits, digits + 2, escaped, 16).ptr == digits + 2)
        byte = escaped, i += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

}  // namespace feedbench::http
