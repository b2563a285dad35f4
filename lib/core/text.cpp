#include "feedbench/core/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "feedbench/core/address.h"

namespace feedbench {
namespace {

// Length of the printable UTF-8 character that `text` starts with, or 0.
std::size_t printable_length(std::string_view text) {
  const char* end = text.data();
  const auto code = boost::locale::utf::utf_traits<char>::decode(end, text.data() + text.size());
  const bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);
  const bool reorders_text =
      (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  if (!boost::locale::utf::is_valid_codepoint(code) || is_control || reorders_text) return 0;
  return static_cast<std::size_t>(end - text.data());
}

}  // namespace

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length > 0) {
      out += text.substr(0, length);
    } else if (text[0] == '\n') {
      out += "\\n";
    } else {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(length > 0 ? length : 1);
  }
  return out;
}

std::string quoted_name(std::string_view name) {
  std::string text = printable(without_secrets(name).substr(0, 80));
  std::replace(text.begin(), text.end(), '"', '\'');
  return '"' + text + '"';
}

std::string quoted_names(const std::vector<std::string>& names, std::size_t most) {
  std::vector<std::string> words(std::min(names.size(), most));
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = quoted_name(names[i]);
  if (names.size() > most) words.push_back(fmt::format("{} more", names.size() - most));
  return join_words(words, "and");
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return out;
}

std::string composed(std::string_view text) {
  utf8proc_uint8_t* made = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &made,
                   static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(made, std::free);
  return size < 0 ? std::string(text) : std::string(made, made + size);
}

std::string with_line_feeds(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!text.substr(at).starts_with("\r\n")) out += text[at] == '\r' ? '\n' : text[at];
  }
  return out;
}

std::string csv_cell(std::string_view text) {
  std::string cell = "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  std::size_t begin = text.find_first_not_of(separators);
  while (begin != std::string_view::npos) {
    const std::size_t end = text.find_first_of(separators, begin);
    pieces.push_back(text.substr(begin, end - begin));
    begin = text.find_first_not_of(separators, end);
  }
  return pieces;
}

std::string join_words(std::span<const std::string> words, std::string_view conjunction) {
  if (words.size() < 2) return words.empty() ? "" : words[0];
  return fmt::format("{} {} {}", fmt::join(words.first(words.size() - 1), ", "), conjunction,
                     words.back());
}

std::string to_utf8(std::string_view bytes) {
  if (!is_utf16(bytes)) return std::string(bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  // Not iconv, which a static binary lacks the modules for.
  std::u16string units(bytes.size() / 2, 0);
  std::memcpy(units.data(), bytes.data(), 2 * units.size());
  if (units[0] != u'\uFEFF') swab(bytes.data(), units.data(), std::ssize(bytes));
  return boost::locale::conv::utf_to_utf<char>(units.data() + 1, units.data() + units.size());
}

bool is_utf16(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::transform(words.begin(), words.end(), pointers.begin(),
                 [](std::string& text) { return text.data(); });
  return pointers;
}

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? std::string(trim(value)) : "";
}

std::string format_count(double value) {
  if (value < 0) return "-" + format_count(-value);
  if (value < 99.95) return fmt::format("{:.3g}", value < 0.001 ? 0 : value);
  std::string digits = fmt::format("{:.0f}", value);
  for (std::size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

std::string format_bytes(double bytes) {
  constexpr std::array kUnits = {"B", "kB", "MB", "GB", "TB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1000;
  return fmt::format("{} {}", format_count(bytes), kUnits[unit]);
}

std::string format_seconds(double seconds) {
  if (seconds < 0.9995) return format_count(seconds * 1e3) + " ms";
  if (seconds < 120) return format_count(seconds) + " s";
  if (seconds < 7200) return format_count(seconds / 60) + " min";
  return format_count(seconds / 3600) + " h";
}

std::string format_percent(double share) { return format_count(std::round(share * 100)) + "%"; }

}  // namespace feedbench
