#pragma once

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace feedbench {

/// `text` as one line of valid UTF-8: control characters and stray bytes become \n or \xNN.
std::string printable(std::string_view text);

/// A name from the user's data, for a note. Saved reports hide what stands in double quotes.
std::string quoted_name(std::string_view name);
/// The first few of them, as in a sentence.
std::string quoted_names(const std::vector<std::string>& names, std::size_t most = 8);

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
/// In Unicode's composed form, NFC. What is not UTF-8 is returned as it is.
std::string composed(std::string_view text);
/// With each CR LF and each lone CR as a line feed.
std::string with_line_feeds(std::string_view text);
/// In double quotes, as RFC 4180 has it.
std::string csv_cell(std::string_view text);

/// The non-empty pieces of `text` between any of `separators`. They point into `text`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators = " \t\n");

/// "a", "a or b", "a, b or c", with `conjunction` for "or".
std::string join_words(std::span<const std::string> words, std::string_view conjunction);

/// Text that starts with a byte-order mark, as UTF-8 without it. Any other is returned as it is.
std::string to_utf8(std::string_view bytes);
/// Whether `bytes` start with the byte-order mark of UTF-16.
bool is_utf16(std::string_view bytes);

/// As `argv` is: with a null at the end. They point into `words`.
std::vector<char*> pointers_to(std::vector<std::string>& words);

/// The environment variable's value without blanks around it; empty if it is not set.
std::string variable(const char* name);

/// The number that `text` holds, and nothing else.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Figures for people: "12,345" or "4.56"; "1.23 GB"; "4.5 ms" or "2.1 h"; "37%".
std::string format_count(double value);
std::string format_bytes(double bytes);
std::string format_seconds(double seconds);
std::string format_percent(double share);

}  // namespace feedbench
